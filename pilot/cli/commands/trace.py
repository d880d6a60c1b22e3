"""Commands that trace a line, or a failure, to its decision."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command


@command(shows_files=True)
def why(
    call: Invocation,
    place: Annotated[str, typer.Argument(metavar="FILE:LINE", show_default=False)],
    at: Annotated[str | None, typer.Option(metavar="STEP", help="The file as it was there, not as it is now.")] = None,
) -> None:
    """Trace a line to the decisions behind it."""
    from pilot.cli.screens.trace import why_screen
    from pilot.timeline.targets import resolve
    from pilot.timeline.views.why import explain, explain_on_disk

    match = re.fullmatch(r"(.+?):([0-9]{1,9})(?::[0-9]+)?:?", place, re.DOTALL)
    if match is None:
        raise UsageError(f"{place!r} names no line. Write it like src/app.py:12.")
    path, line = _project_path(call, match[1]), int(match[2])
    with call.reading() as project:
        record = project.record
        found = explain(record, resolve(record.history, at), path, line) if at else explain_on_disk(project, path, line)
    call.report({"type": "why", **dict(found)}, lambda: why_screen(found, lambda words: call.pilot(words, call.root)))


@command(shows_files=True)
def bisect(
    call: Invocation,
    check: Annotated[str, typer.Option(metavar="CMD", help="A command that fails now.", show_default=False)],
    keep: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Use this file as it is now at every step: a new test.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="STEP", help="Look no further back.")] = None,
    timeout: Annotated[float | None, typer.Option(metavar="S", help="The time limit of each run.")] = None,
) -> int:
    """Find the step that broke a check, in a scratch copy."""
    from pilot.cli.bisecting import find_breakage

    if not check.strip():
        raise UsageError("--check needs a command.")
    call.flags["command_timeout"] = timeout
    return find_breakage(call, check, [_project_path(call, file) for file in keep or ()], since)


def _project_path(call: Invocation, typed: str) -> str:
    """From where the user stands, or else from the project's root. A link at its end is not followed."""
    bases = (call.start, Path.cwd(), call.root)
    typed_places = [Path(os.path.normpath(base / Path(typed).expanduser())) for base in bases]
    places = [place.parent.resolve() / place.name for place in typed_places]
    inside = [place for place in places if call.root in place.parents]
    if not inside:
        raise UsageError(f"{typed} is not a file in the project {call.root}.")
    return next(filter(os.path.lexists, inside), inside[0]).relative_to(call.root).as_posix()
