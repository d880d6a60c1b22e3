"""Shows what a move through history would change, and makes it once the user agrees."""

from collections.abc import Callable
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from pilot.cli.console import columns
from pilot.cli.invocation import Invocation
from pilot.data import counted, one_line, well_formed
from pilot.errors import UsageError
from pilot.project import Project
from pilot.questions import Option, Question, choose
from pilot.timeline import moves
from pilot.timeline.routes import Route

_MOST_SHOWN = 20
_SIGNS = {"create": "green", "delete": "red", "change": "yellow"}


def move(call: Invocation, route_in: Callable[[Project], Route]) -> None:
    with call.session() as session:
        project = session.project
        history = project.record.history
        while True:
            moves.settle(session)
            origin, left = history.head.id, history.branch.name
            route = route_in(project)
            preview = _preview(project, route)
            call.report(preview, lambda preview=preview: _drawn(preview))  # type: ignore[misc]
            question = choose(f"{route.kind.capitalize()} {route.title}?", takes_text=False, yes="Yes", no="No")
            if call.ask(question).choice != "yes":
                return
            # The user may have saved a file while they read the preview.
            moves.settle(session)
            if history.head.id == origin:
                break
        step, branch = moves.travel(session, route), history.branch.name
    stays = f" Where you were stays as {left}." if left != branch else ""
    way_on = f" To go on: {call.pilot('resume', project.root)}" if step.next else ""
    moved = {"type": "moved", "step": step.id, "branch": branch, "from_step": origin, "from_branch": left}
    call.report(moved, lambda: f"Now on the branch {branch}.{stays}{way_on}")


def pick_target(call: Invocation, project: Project) -> str:
    history = project.record.history
    line = {step.id for step in history.line(history.head)}
    markers = [marker for marker in reversed(history.markers()) if marker.step_id in line][:_MOST_SHOWN]
    if not markers or call.yes:
        raise UsageError("Name a step, a marker or a branch to go back to. `pilot log` lists them.")
    options = tuple(Option(id=each.name, label=one_line(f"{each.name}  {each.chosen}")) for each in markers)
    answer = call.ask(Question(text="Go back to where?", options=options, recommended=options[0].id))
    return answer.choice or answer.text


def _preview(project: Project, route: Route) -> dict[str, Any]:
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
        "kept": route.kept,
        "left_behind": route.left_behind,
        "not_restored": sorted(map(well_formed, {*left_out, *project.worktree.last_scan.secret, *route.untouched})),
    }


def _drawn(preview: dict[str, Any]) -> RenderableType:
    files = preview["files"]
    rows = [(Text(each["action"], _SIGNS[each["action"]]), each["path"]) for each in files[:_MOST_SHOWN]]
    lists = {
        "Your edits come along": preview["kept"],
        "Your edits stay behind, on record (--keep-mine brings them)": preview["left_behind"],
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
