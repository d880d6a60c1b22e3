"""Commands that move through history, or send it for review. Only `revise` needs a model."""

from typing import TYPE_CHECKING, Annotated

import typer

from pilot.cli.invocation import Invocation
from pilot.cli.options import command

if TYPE_CHECKING:
    from pilot.store.tables import Move

Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]


@command()
def mark(call: Invocation, name: Name) -> None:
    """Name the present, to come back to it."""
    step = call.open().mark(name)
    call.report({"type": "marked", "name": name, "step": step}, lambda: f"Step {step} is marked as {name}.")


@command(asks=True)
def rewind(
    call: Invocation,
    target: Annotated[str | None, typer.Argument(metavar="TARGET", help="A step, marker or branch.")] = None,
    keep_mine: Annotated[bool, typer.Option("--keep-mine", help="Carry your hand edits across.")] = False,
) -> None:
    """Go back; the present stays as a branch."""
    _report(call, call.open().rewind(target, keep_mine=keep_mine))


@command(asks=True, models=True)
def revise(
    call: Invocation,
    marker: Annotated[str | None, typer.Argument(metavar="MARKER", help="An answer, a choice or a fix.")] = None,
    to: Annotated[str, typer.Option(metavar="TEXT", help="What to take instead.", show_default=False)] = "",
    drop: Annotated[
        str,
        typer.Option(metavar="TASK", help="Take this task out: its marker, or part of its title.", show_default=False),
    ] = "",
) -> None:
    """Change an old decision, and keep all the work since."""
    call.open().revise(marker, to.strip(), drop=drop.strip())


@command(asks=True)
def undo(call: Invocation) -> None:
    """Reverse the last task, chat turn, revision or move."""
    _report(call, call.open().undo())


@command()
def branches(call: Invocation) -> None:
    """List the lines of history."""
    from pilot.cli.console import columns

    with call.reading() as project:
        history = project.record.history
        current = history.branch.name
        heads = {branch.name: history.step(branch.step_id) for branch in history.branches()}
    listed = [{"name": name, "step": step.id, "current": name == current} for name, step in heads.items()]
    rows = [("*" * (name == current), name, str(s.id), f"{s.name} {s.title}") for name, s in heads.items()]
    call.report({"type": "branches", "branches": listed}, lambda: columns(rows, "green", "cyan", "dim", ""))


@command(asks=True)
def switch(call: Invocation, name: Name) -> None:
    """Go to another line of history."""
    _report(call, call.open().switch(name))


@command()
def pr(
    call: Invocation,
    base: Annotated[
        str | None,
        typer.Option("--base", metavar="REF", help="What it is to be merged into; else the remote's default branch."),
    ] = None,
    branch: Annotated[str | None, typer.Option("--branch", metavar="NAME", help="The new git branch's name.")] = None,
) -> None:
    """Make a git branch and a description to send for review."""
    from rich.text import Text

    from pilot.cli.screens.pull_request import overview

    made = call.open().pull_request(base, branch)
    call.report(made.model_dump(mode="json"), lambda: overview(made))
    for words in () if call.as_json else (call.from_here(made.next[0]), *made.next[1:]):
        call.console.print(Text(f"  {words}", "cyan"), soft_wrap=True)


def _report(call: Invocation, made: "Move | None") -> None:
    if made:
        branch, left = made.to_branch, made.from_branch
        stays = f" Where you were stays as “{left}”." if left != branch else ""
        way_on = f" To go on: {call.way_on}" if call.way_on else ""
        moved = {"type": "moved", "step": made.to_id, "branch": branch, "from_step": made.from_id, "from_branch": left}
        call.report(moved, lambda: f"Now on Pilot's line of history “{branch}”.{stays}{way_on}")
