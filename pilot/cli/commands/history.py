"""Commands that move through history. None needs a model."""

from typing import TYPE_CHECKING, Annotated

import typer

from pilot.cli.invocation import Invocation
from pilot.cli.options import command

if TYPE_CHECKING:
    from pilot.project.project import Project
    from pilot.timeline.moves.plan import MovePlan

Name = Annotated[str, typer.Argument(metavar="NAME", show_default=False)]


@command()
def mark(call: Invocation, name: Name) -> None:
    """Name the present, to come back to it."""
    from pilot.timeline.moves import moves

    with call.session() as session:
        step = moves.mark(session, name).step_id
    call.report({"type": "marked", "name": name, "step": step}, lambda: f"Step {step} is marked as {name}.")


@command(asks=True)
def rewind(
    call: Invocation,
    target: Annotated[str | None, typer.Argument(metavar="TARGET", help="A step, marker or branch.")] = None,
    keep_mine: Annotated[bool, typer.Option("--keep-mine", help="Carry your hand edits across.")] = False,
) -> None:
    """Go back; the present stays as a branch."""
    from pilot.cli.screens.preview import move, pick_target
    from pilot.timeline.moves.plan import to_target

    def route_in(project: "Project") -> "MovePlan":
        return to_target(project, target or pick_target(call, project), keep_mine=keep_mine)

    move(call, "rewind", target, route_in)


@command(asks=True)
def undo(call: Invocation) -> None:
    """Reverse the last task, chat turn, rewind or switch."""
    from pilot.cli.screens.preview import move
    from pilot.timeline.moves.plan import to_undo

    move(call, "undo", None, to_undo)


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
    from pilot.cli.screens.preview import move
    from pilot.timeline.moves.plan import to_branch

    move(call, "switch", name, lambda project: to_branch(project, name))
