"""Shows what a move through history would change, and makes it once the user agrees."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from pilot.base.errors import PilotError, UsageError
from pilot.base.text import counted, one_line, well_formed
from pilot.cli.console import columns
from pilot.cli.invocation import Invocation
from pilot.context.session import Session
from pilot.project.project import Project
from pilot.schema.questions import Option, Question, choose
from pilot.store.tables import Move
from pilot.timeline.moves import moves
from pilot.timeline.moves.plan import MovePlan
from pilot.timeline.snapshot import record_present

_MOST_SHOWN = 20
_SIGNS = {"create": "green", "delete": "red", "change": "yellow"}


def move(call: Invocation, kind: str, target: str | None, route_in: Callable[[Project], MovePlan]) -> None:
    with call.session() as session:
        project = session.project
        made = moves.finish_interrupted(session)
        # Whoever repeats the command that was interrupted wants that move finished, and no second one.
        if not (made and _is_asked_for(project, made, kind, target)):
            route = _agreed_route(call, session, route_in)
            if route is None:
                return
            made = moves.begin(session, route)
            moves.finish(session, made)
        step, branch, left = project.record.history.step(made.to_id), made.to_branch, made.from_branch
    stays = f" Where you were stays as {left}." if left != branch else ""
    way_on = f" To go on: {call.pilot('resume', project.root)}" if step.next else ""
    moved = {"type": "moved", "step": step.id, "branch": branch, "from_step": made.from_id, "from_branch": left}
    call.report(moved, lambda: f"Now on the branch {branch}.{stays}{way_on}")


def _is_asked_for(project: Project, made: Move, kind: str, target: str | None) -> bool:
    return made.kind == kind and (target is None or project.record.history.step(made.to_id).title == f"to {target}")


def _agreed_route(call: Invocation, session: Session, route_in: Callable[[Project], MovePlan]) -> MovePlan | None:
    project = session.project
    while True:
        origin = record_present(project, session.frontend)
        route = route_in(project)
        preview = _preview(project, route)
        call.report(preview, partial(_drawn, preview))
        text = f"{route.kind.capitalize()} {route.title}?"
        question = choose(text, takes_text=False, yes="Yes", no="No")
        if route.is_on_another_git_branch and (route.changes or route.commits):
            warning = (
                f"That was on the git branch {route.target.git_branch}, and now {origin.git_branch or 'none'} is out."
            )
            if call.yes:
                raise PilotError(f"Nothing was changed. {warning} Check it out again, or leave out --yes.")
            question = question.but(text=f"{warning} {text}", recommended="no")
        if call.ask(question).choice != "yes":
            return None
        # The user may have saved a file while they read the preview.
        if call.yes or record_present(project, session.frontend).id == origin.id:
            return route


def pick_target(call: Invocation, project: Project) -> str:
    history = project.record.history
    line = {step.id for step in history.line(history.head)}
    markers = [marker for marker in reversed(history.markers()) if marker.step_id in line][:_MOST_SHOWN]
    if not markers or call.yes:
        raise UsageError("Name a step, a marker or a branch to go back to. `pilot log` lists them.")
    options = tuple(Option(id=each.name, label=one_line(f"{each.name}  {each.chosen}")) for each in markers)
    answer = call.ask(Question(text="Go back to where?", options=options, recommended=options[0].id))
    return answer.choice or answer.text


def _preview(project: Project, route: MovePlan) -> dict[str, Any]:
    left_out = [path for path in project.worktree.last_scan.left_out if path not in (".git/", ".pilot/")]
    files = [
        {
            "path": well_formed(each.path),
            "action": "delete" if not each.after else "change" if each.before else "create",
        }
        for each in route.changes
    ]
    return {
        "type": "preview",
        "kind": route.kind,
        "step": route.target.id,
        "files": files,
        "commits": bool(route.commits),
        "kept": list(map(well_formed, route.kept)),
        "left_behind": list(map(well_formed, route.left_behind)),
        "not_restored": sorted(map(well_formed, {*left_out, *project.worktree.last_scan.secret, *route.untouched})),
    }


def _drawn(preview: dict[str, Any]) -> RenderableType:
    files = preview["files"]
    rows = [(Text(each["action"], _SIGNS[each["action"]]), each["path"]) for each in files[:_MOST_SHOWN]]
    hint = " (--keep-mine brings them)" if preview["kind"] == "rewind" else ""
    lists = {
        "Your edits come along": preview["kept"],
        f"Your edits stay behind, on record{hint}": preview["left_behind"],
        "Not restored (ignored, secret or too large)": preview["not_restored"],
    }
    return Group(
        Text(f"To step {preview['step']}: {counted(len(files), 'file')} to restore", "bold"),
        columns(rows, "", ""),
        *(Text(f"{title}: {one_line(', '.join(paths), 300)}") for title, paths in lists.items() if paths),
        Text(
            "A new commit records the difference; git's history is not rewritten.\n" * preview["commits"], "dim", end=""
        ),
        Text("Installed packages are not restored, and money spent stays spent.", "dim"),
    )
