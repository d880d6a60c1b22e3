"""Works out what a move through history would change. Nothing here writes a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from sqlalchemy import select

from pilot.data import well_formed
from pilot.errors import PilotError, Refused, UsageError
from pilot.files.merge import Conflict, merge
from pilot.files.model import Change
from pilot.files.paths import locate
from pilot.project import Project
from pilot.state import Decision, Reopened
from pilot.store.history import History, Trees
from pilot.store.tables import Marker, Move, Step
from pilot.timeline.present import GIT_CHANGE, changed_in_git
from pilot.timeline.targets import is_passive, resolve

_UNIT_STARTS = ("start_task", "chat_turn")


@dataclass
class Route:
    kind: str
    """rewind, switch or undo."""
    target: Step
    title: str
    branch: str | None = None
    """The branch to land on; None forks a new one."""
    reopened: Reopened | None = None
    trees: Trees = field(init=False)
    changes: list[Change] = field(default_factory=list)
    commits: list[Change] = field(default_factory=list)
    """Approved work to take out of git, or put back, in order."""
    kept: list[str] = field(default_factory=list)
    """Hand edits that come along."""
    left_behind: list[str] = field(default_factory=list)
    """Hand edits that stay on the old branch."""
    untouched: list[str] = field(default_factory=list)
    """Files that would differ, but are ignored on one side."""


def to_target(
    project: Project, target: str, *, keep_mine: bool = False, strict: bool = True, instead: str = ""
) -> Route:
    """With `strict`, a hand edit that was to be kept and does not fit stops the move."""
    history = project.record.history
    step, marker = resolve(history, target), history.named(target)
    if step.status != "done":
        step = history.step(step.parent_id or step.id)
    route = Route("rewind", step, f"to {target}")
    if isinstance(marker, Marker) and marker.kind in ("answer", "choice", "fix") and step.parent_id:
        route.target = history.step(step.parent_id)
        decision = Decision.model_validate(marker, from_attributes=True)
        if marker.kind != "answer" or instead:
            route.reopened = Reopened(decision=decision, kind=marker.kind, instead=instead)
    mine = _since_fork(history, history.head, route.target) if keep_mine else []
    return _worked_out(project, route, mine, strict=keep_mine and strict)


def to_branch(project: Project, name: str) -> Route:
    history = project.record.history
    branch = next((branch for branch in history.branches() if branch.name == name), None)
    if branch is None:
        raise UsageError(f"There is no branch {name!r}. `pilot branches` lists them.")
    return _worked_out(project, Route("switch", history.step(branch.step_id), f"to {name}", name), [])


def to_undo(project: Project) -> Route:
    """Hand edits made after the thing that is undone stay."""
    history = project.record.history
    line = history.line(history.head)
    later: list[Step] = []
    for step in line:
        if step.name in ("rewind", "switch"):
            move = project.record.session.scalars(select(Move).filter_by(to_id=step.id)).one()
            route = Route("undo", history.step(move.from_id), f"the {step.name} {step.title}")
            is_still_there = any(b.name == move.from_branch and b.step_id == move.from_id for b in history.branches())
            route.branch = move.from_branch if is_still_there else None
            return _worked_out(project, route, later)
        if not is_passive(step):
            first, undone = _start_of_unit(step, line)
            if first.parent_id is not None:
                route = Route("undo", history.step(first.parent_id), undone)
                return _worked_out(project, route, _since_fork(history, history.head, route.target))
            break
        later.insert(0, step)
    raise UsageError("There is nothing to undo.")


def _start_of_unit(last: Step, earlier: Iterator[Step]) -> tuple[Step, str]:
    """The step that began the last task or chat turn. To undo a job's only task is to undo the job."""
    of_job = [last]
    for step in earlier:
        if step.job_id != last.job_id:
            break
        of_job.append(step)
    starts = [step for step in of_job if step.name in _UNIT_STARTS]
    entrance = of_job[-1]
    if starts and (len(starts) > 1 or entrance.name == "new"):
        return starts[0], f"“{starts[0].title}”"
    return entrance, f"{entrance.name} “{entrance.title}”" if entrance.title else entrance.name


def _since_fork(history: History, step: Step, other: Step) -> list[Step]:
    """The steps that lead to `step` and not to `other`, oldest first."""
    ours, theirs = history.line(step), history.line(other)
    mine, yours, found = next(ours, None), next(theirs, None), []
    while mine and (yours is None or mine.id != yours.id):
        if yours is None or mine.id > yours.id:
            found.append(mine)
            mine = next(ours, None)
        else:
            yours = next(theirs, None)
    return found[::-1]


def _worked_out(project: Project, route: Route, mine: Sequence[Step], *, strict: bool = False) -> Route:
    history, content = project.record.history, project.record.content
    head = history.head
    if head.git_operation:
        raise PilotError(f"Git is in the middle of a {head.git_operation}. Finish or abort it, then try again.")
    leaving, arriving = _since_fork(history, head, route.target), _since_fork(history, route.target, head)
    trees = Trees.of(route.target)
    with project.record.transaction():
        for change, required in _not_pilots(project, route, leaving, {step.id for step in mine}):
            try:
                present = project.worktree.reader(trees.disk)(change.path)
                merged = merge(change.before, present, change.after)
            except Conflict:
                if required or strict:
                    raise PilotError(_clash(change.path, required)) from None
                route.left_behind.append(change.path)
            else:
                disk = content.put_changed(trees.disk, {change.path: merged})
                trees = project.worktree.set_aside(trees, disk, [change])
    route.kept = [path for path in dict.fromkeys(route.kept) if path not in route.left_behind]
    route.left_behind = list(dict.fromkeys(route.left_behind))
    route.trees = trees
    _choose_files(project, route, content.changes(head.tree, trees.disk), trees.disk)
    route.commits = [change.reversed() for step in reversed(leaving) for change in _approved(project, step)]
    route.commits += [change for step in arriving for change in _approved(project, step)]
    return route


def _not_pilots(project: Project, route: Route, leaving: list[Step], mine: set[int]) -> list[tuple[Change, bool]]:
    """Changes to bring along, oldest first: what came through git, which must stay, and the hand edits asked for."""
    history, content = project.record.history, project.record.content
    later = select(Step).where(Step.name == GIT_CHANGE, Step.id > route.target.id)
    found: list[tuple[int, Change, bool]] = []
    committed: dict[str, int] = {}
    for step in project.record.session.scalars(later.order_by(Step.id)):
        parent = history.step(step.parent_id or step.id)
        found += [(step.id, change, True) for change in content.changes(parent.tree, step.tree)]
        committed |= dict.fromkeys(changed_in_git(project, parent.git_head, step.git_head), step.id)
    for step in leaving:
        for edit in history.hand_edits(step.id):
            paths = set(edit.paths)
            for change in content.changes(edit.before, edit.after):
                is_in_git = committed.get(change.path, 0) > step.id
                if well_formed(change.path) not in paths:
                    continue
                if step.id in mine or is_in_git:
                    found.append((step.id, change, False))
                    route.kept.append(change.path)
                else:
                    route.left_behind.append(change.path)
    return [(change, required) for _, change, required in sorted(found, key=lambda each: each[0])]


def _clash(path: str, from_git: bool) -> str:
    if from_git:
        return (
            f"Nothing was changed: commits made since then touch the same lines of {path} as Pilot's. "
            "Choose a later target, or revert Pilot's commit with git."
        )
    return f"Nothing was changed: your edits to {path} do not fit there. Leave out --keep-mine; they stay on record."


def _choose_files(project: Project, route: Route, changes: Sequence[Change], target_tree: str) -> None:
    ignored_there = project.worktree.ignore(target_tree)
    going = {change.path for change in changes if change.after is None and not ignored_there.covers(change.path)}
    for change in changes:
        is_safe = change.path in going if change.after is None else _has_room(project, change, going)
        if is_safe:
            route.changes.append(change)
        else:
            route.untouched.append(change.path)


def _has_room(project: Project, change: Change, going: set[str]) -> bool:
    """Whether a file can be written without replacing something that no snapshot holds."""
    if any(str(parent) in going for parent in PurePosixPath(change.path).parents):
        return True
    try:
        place = locate(project.root, change.path)
    except Refused:
        return False
    if change.before is not None:
        return True
    if any(parent.is_file() for parent in place.parents):
        return False
    if place.is_dir() and not place.is_symlink():
        inside = (each for each in place.rglob("*") if each.is_symlink() or not each.is_dir())
        return all(each.relative_to(project.root).as_posix() in going for each in inside)
    return not place.is_symlink() and not place.exists()


def _approved(project: Project, step: Step) -> list[Change]:
    if step.name != "commit" or not step.git_commit or step.parent_id is None:
        return []
    before = project.record.history.step(step.parent_id)
    return project.record.content.changes(before.base_tree, before.tree)
