"""`pilot compare`: it asks for what may run, and reports all that it found at once."""

import re
from collections.abc import Mapping
from pathlib import Path

from pilot.base.errors import UsageError
from pilot.cli.console import coloured_diff
from pilot.cli.invocation import Invocation
from pilot.cli.screens.comparison import comparison_screen
from pilot.comparison.overview import overview_of
from pilot.comparison.sides import Both, Side, sides_of
from pilot.comparison.trials import Evidence, Trials
from pilot.context.commands import grant_commands
from pilot.context.session import Session
from pilot.project.project import reading
from pilot.schema.questions import choose
from pilot.shell.destructive.analysis import why_destructive


def show_comparison(
    call: Invocation, first: str | None, second: str | None, *, runs: bool, with_diff: bool, folder: Path | None
) -> None:
    with call.reading() as project:
        sides = sides_of(project.record, first, second)
        overview = overview_of(project.record, sides)
        evidence, saved, hints = _tried(call, sides, folder) if runs else (None, [], [])
        found = {
            **dict(overview),
            "diff": overview.diff if with_diff else "",
            "checks": evidence and evidence.checks,
            "pages": {"a": evidence.a, "b": evidence.b} if evidence and folder else None,
            "saved": list(map(str, saved)),
            "sandbox": evidence.sandbox if evidence else "",
        }
        call.report({"type": "comparison", **found}, lambda: comparison_screen(overview, evidence, saved, hints))
        if with_diff and overview.diff and not call.as_json:
            call.console.print(coloured_diff(f"\n{overview.diff}"), soft_wrap=True)


def _tried(call: Invocation, sides: Both[Side], folder: Path | None) -> tuple[Evidence, list[Path], list[str]]:
    """The evidence, the pictures that were saved, and what else the user could do."""
    # A reader of its own, since the apps must run on their files and not on the masked ones.
    with reading(call.root) as project:
        session = Session(project, call.settings(project.root), call.frontend)
        trials, hints = Trials(session, sides), []
        has_pages = any(map(trials.has_pages, sides))
        if folder and not has_pages:
            raise UsageError("Neither side is a web app with pages, so there is nothing for --screenshots to picture.")
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        elif has_pages:
            hints.append("To see the pages, add --screenshots DIR. `pilot ui` runs both apps next to each other.")
        commands = trials.commands_to_allow(with_servers=bool(folder))
        if call.yes or call.frontend.present:
            for command in commands:
                _ask_to_run(call, session, command, trials.redactor.text(command))
        elif commands:
            hints.append("Nobody is here to allow the commands that were not run. Add --yes.")
        evidence = trials.run(with_pages=bool(folder))
    call.frontend.busy("")
    return evidence, _saved(evidence, trials.images, folder) if folder else [], hints


def _ask_to_run(call: Invocation, session: Session, command: str, shown: str) -> None:
    caution = why_destructive(command, session.project.root)
    question = choose(
        f"The comparison needs this command. Run it, on a copy? {caution or ''}".strip(),
        detail=shown,
        takes_text=False,
        once="Run it once",
        always="Always allow it in this project",
        decline="Do not run it",
    )
    choice = call.open().user.ask(question.but(recommended="decline") if caution else question).choice
    if choice in ("once", "always"):
        session.allowed.add(command)
    grant_commands(session, [command] if choice == "always" else [])


def _saved(evidence: Evidence, images: Mapping[str, bytes], folder: Path) -> list[Path]:
    """Named so that the two pictures of a page sort next to each other."""
    saved: dict[Path, bytes] = {}
    for letter, seen in (("a", evidence.a), ("b", evidence.b)):
        for page in seen.pages:
            stem = "-".join(re.findall(r"[A-Za-z0-9]+", page.path))[:60] or "home"
            names = (folder / f"{stem}-{number}-{page.width}-{letter}.png" for number in range(1, len(seen.pages) + 1))
            saved[next(name for name in names if name not in saved)] = images[page.image]
    for file, image in saved.items():
        file.write_bytes(image)
    return sorted(saved)
