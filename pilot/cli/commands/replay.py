"""Commands that hand a build to someone else, and play one back."""

from pathlib import Path
from typing import Annotated

import typer

from pilot.base.errors import PilotError, UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command

DEMO = Path(__file__).parents[1].with_name("demo.db")


@command()
def export(call: Invocation, file: Annotated[Path, typer.Argument(metavar="FILE", show_default=False)]) -> None:
    """Write the whole record as one file."""
    from pilot.cli.player import exported_screen
    from pilot.context.redaction import secrets_of, survey
    from pilot.store import export
    from pilot.timeline import leaks

    with call.reading() as project:
        secrets = secrets_of(project.root, survey(project.root), call.settings(project.root))
        export.export(project.record, file)
    with export.opened(file) as record:
        steps, found = len(record.history.steps()), leaks.leaks_in(record, secrets)
    size, is_inside = file.stat().st_size, file.resolve().is_relative_to(call.root)
    call.report(
        {"type": "exported", "file": str(file), "bytes": size, "steps": steps, "secrets": found},
        lambda: exported_screen(file, size, steps, found, in_project=is_inside),
    )


@command(shows_files=True)
def replay(
    call: Invocation,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="An exported record.")] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Play the build that comes with Pilot.")] = False,
    speed: Annotated[float | None, typer.Option(metavar="N", help="N times as fast; 0 makes no pauses.")] = None,
    stepwise: Annotated[bool, typer.Option("--step", help="Wait for Enter after each step.")] = False,
    into: Annotated[Path | None, typer.Option(metavar="DIR", help="Play nothing; write the files here.")] = None,
    at: Annotated[str | None, typer.Option(metavar="STEP", help="The step to write, or to play up to.")] = None,
) -> None:
    """Play a build back, or rebuild a step's files. Runs nothing."""
    from pilot.cli import player
    from pilot.timeline.targets import resolve

    if demo and file:
        raise UsageError("Name a FILE or --demo, not both.")
    if demo and not (DEMO.is_file() and DEMO.with_suffix(".txt").is_file()):
        raise PilotError(
            "This copy of Pilot lacks its demo. Install it again, or name a file that `pilot export` wrote."
        )
    if into and (stepwise or speed is not None):
        raise UsageError("--into plays nothing, so it takes no --step or --speed. To name its step, use --at STEP.")
    if speed is not None and not (speed == 0 or speed >= player.SLOWEST):
        raise UsageError(f"--speed must be 0, or {player.SLOWEST} or more.")
    with call.record(DEMO if demo else file) as record:
        step = resolve(record.history, at) if at else None
        if into:
            player.write_files(call, record, step or record.history.head, into)
        else:
            label = " ".join(DEMO.with_suffix(".txt").read_text("utf-8").split()) if demo else ""
            player.play(call, record, step, label, speed=speed, stepwise=stepwise)
