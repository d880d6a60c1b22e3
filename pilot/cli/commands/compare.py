"""The command that sets two branches side by side."""

from pathlib import Path
from typing import Annotated

import typer

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command


@command(asks=True, shows_files=True)
def compare(
    call: Invocation,
    first: Annotated[
        str | None, typer.Argument(metavar="[A]", help="A branch, marker or step; else the branch that you left last.")
    ] = None,
    second: Annotated[str | None, typer.Argument(metavar="[B]", help="Another; else the present.")] = None,
    no_run: Annotated[bool, typer.Option("--no-run", help="Run nothing: show only what is on record.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show the whole diff, and not only its files.")] = False,
    screenshots: Annotated[Path | None, typer.Option(metavar="DIR", help="Picture both sides' pages here.")] = None,
) -> None:
    """Set two branches side by side, checks and all."""
    from pilot.cli.comparing import show_comparison

    if no_run and screenshots:
        raise UsageError("--screenshots has to start both apps, so it cannot go with --no-run.")
    show_comparison(call, first, second, runs=not no_run, with_diff=diff, folder=screenshots)
