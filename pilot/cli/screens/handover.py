"""The last lines of a build: whether the README was proved, and how to start the app."""

from collections.abc import Callable

from rich.text import Text

from pilot.base.text import one_line
from pilot.schema.checks import ReadmeTrial
from pilot.schema.events import Finished


def readme_line(trial: ReadmeTrial) -> Text:
    if trial.status == "passed":
        return Text.assemble(("✓ ", "green"), "The README's steps work in a fresh clone.")
    if trial.status == "failed":
        return Text(f"✗ The README's steps fail in a fresh clone. {trial.why}", "red")
    return Text(f"– The README's steps were not tried in a fresh clone. {trial.why}", "yellow")


def way_in(event: Finished, from_here: Callable[[str], str]) -> Text:
    """To be printed without wrapping, so that the command can be copied."""
    rows = {"Start it": from_here(event.start), "Then open": event.address, "Sign in": one_line(event.sign_in, 500)}
    lines = (Text.assemble((f"\n{label:<11}", "cyan"), (value, "bold")) for label, value in rows.items() if value)
    return Text().join(lines)
