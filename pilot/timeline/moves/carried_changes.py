"""What a move brings along to its target, and what it does to git."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, NamedTuple

from pilot.base.errors import PilotError
from pilot.base.text import well_formed
from pilot.files.file import Change, File
from pilot.files.merge import Conflict, merge
from pilot.project.project import Project
from pilot.schema.events import HandEdited
from pilot.schema.state import Proposed
from pilot.schema.steps import GIT_CHANGE, REVISION
from pilot.store.history import Trees
from pilot.store.tables import Step
from pilot.timeline.snapshot import changed_in_git


class MoveRefused(PilotError):
    """The move cannot be made as things stand."""


@dataclass(frozen=True)
class _CarriedChange:
    step: int
    change: Change
    is_edit: bool
    is_in_git: bool


class Carried(NamedTuple):
    trees: Trees
    kept: list[str]
    left_behind: list[str]


def carry(project: Project, target: Step, mine: Set[int], *, strict: bool) -> Carried:
    """The target's files, with all that has come through git since, and with the hand edits of the steps in `mine`."""
    content, worktree = project.record.content, project.worktree
    history = project.record.history
    leaving, arriving = history.apart(history.head.id, target.id)
    # What a revision brought from the target's own line is there already.
    edits = [each for each in project.record.effects.hand_edits(leaving) if each[1].carried_from not in arriving]
    carried = {
        (step, change): _CarriedChange(step, change, is_edit=True, is_in_git=False)
        for step, edit in edits
        if step in mine
        for change in _changes(project, edit)
    }
    carried |= {(each.step, each.change): each for each in _through_git(project, target)}
    brought = {(each.step, well_formed(each.change.path)) for each in carried.values()}
    left_behind = [path for step, edit in edits for path in edit.paths if (step, path) not in brought]
    files: dict[str, File | None] = {}
    fitted, read = [], worktree.reader(target.tree)
    for each in _without_detours(sorted(carried.values(), key=lambda each: each.step)):
        path = each.change.path
        try:
            files[path] = merge(each.change.before, files[path] if path in files else read(path), each.change.after)
            fitted.append(each)
        except Conflict:
            _give_up(each, strict=strict)
            left_behind.append(path)
    for path in _clashing(content.tree(target.tree).keys(), files):
        for each in (each for each in fitted if each.change.path == path):
            _give_up(each, strict=strict)
        left_behind.append(path)
        del files[path]
    fitted = [each for each in fitted if each.change.path in files]
    with project.record.transaction():
        disk = content.put_changed(target.tree, files)
        trees = worktree.set_aside(Trees.of(target), disk, [each.change for each in fitted])
    kept = [each.change.path for each in fitted if each.is_edit]
    return Carried(trees, list(dict.fromkeys(kept)), list(dict.fromkeys(left_behind)))


def _give_up(carried: _CarriedChange, *, strict: bool) -> None:
    path = well_formed(carried.change.path)
    if carried.is_in_git:
        raise MoveRefused(
            f"Nothing was changed: commits made since then touch the same lines of {path} as Pilot's. "
            "Choose a later target, or revert Pilot's commit with git."
        )
    if strict:
        raise MoveRefused(f"Nothing was changed: your edits to {path} do not fit there. Leave out --keep-mine.")


def _clashing(paths: Set[str], files: dict[str, File | None]) -> list[str]:
    """Carried files that would stand where the target has a folder, or below one of its files."""
    new = [path for path, file in files.items() if file and path not in paths]
    if not new:
        return []
    staying = {path for path in paths if files.get(path, True)}
    folders = {folder for path in staying for folder in _folders_of(path)}
    return [path for path in new if path in folders or not staying.isdisjoint(_folders_of(path))]


def _folders_of(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _changes(project: Project, edit: HandEdited) -> list[Change]:
    paths = set(edit.paths)
    return [each for each in project.record.content.changes(edit.before, edit.after) if well_formed(each.path) in paths]


def _through_git(project: Project, target: Step) -> Iterator[_CarriedChange]:
    """Git is shared by every line of history, so this counts from the target's time, on whichever line."""
    history, content = project.record.history, project.record.content
    found: dict[tuple[int, Change], _CarriedChange] = {}
    for step in history.steps(first=target.id + 1, name=GIT_CHANGE):
        parent = history.step(step.parent_id or step.id)
        for change in content.changes(parent.tree, step.tree):
            yield _CarriedChange(step.id, change, is_edit=False, is_in_git=True)
        edits = project.record.effects.hand_edits(history.apart(step.id, target.id)[0])
        committed = changed_in_git(project, parent.git_head, step.git_head) if edits else set()
        named = set(map(well_formed, committed))
        last: dict[str, tuple[int, Change]] = {}
        for made_in, edit in (each for each in edits if not named.isdisjoint(each[1].paths)):
            for change in (change for change in _changes(project, edit) if change.path in committed):
                last[change.path] = (made_in, change)
                found.setdefault((made_in, change), _CarriedChange(made_in, change, is_edit=True, is_in_git=False))
        # Only a file's last edit is sure to be in the commit.
        found |= {key: replace(found[key], is_in_git=True) for key in last.values()}
    yield from found.values()


def _without_detours(carried: Iterable[_CarriedChange]) -> list[_CarriedChange]:
    """Joins successive changes to a file, so that a checkout and the way back, say, cancel out."""
    joined: list[_CarriedChange] = []
    latest: dict[str, int] = {}
    for each in carried:
        change = each.change
        earlier = joined[latest[change.path]] if change.path in latest else None
        if earlier and earlier.change.after == change.before and earlier.is_in_git == each.is_in_git:
            joined[latest[change.path]] = replace(each, change=replace(change, before=earlier.change.before))
        else:
            latest[change.path] = len(joined)
            joined.append(each)
    return [each for each in joined if each.change.before != each.change.after]


def approved_work(project: Project, leaving: Set[int], arriving: Set[int]) -> list[Change]:
    """What to take out of git, and then what to put back, in order."""
    # A revision also takes other people's commits out, and makes them again. So does a move across one.
    revisions = project.record.history.moves(kind=REVISION)
    is_across = any(move.to_id in leaving or move.to_id in arriving for move in revisions)
    others = [(step, change) for move in revisions if is_across for step, change in move.plan["others"]]
    taken_out = [change.reversed() for change in reversed(_committed(project, leaving, others))]
    return [*taken_out, *_committed(project, arriving, others)]


def _committed(project: Project, steps: Set[int], others: Sequence[tuple[int, dict[str, Any]]]) -> list[Change]:
    made = (each for each in project.record.effects.finished("commit") if "commit" in (each.result or {}))
    changes = [*((effect.step_id, each) for effect in made for each in effect.request), *others]
    joined: list[dict[str, object]] = []
    latest: dict[str, dict[str, object]] = {}
    for change in (dict(each) for step, each in sorted(changes, key=itemgetter(0)) if step in steps):
        earlier = latest.get(change["path"])
        if earlier and earlier["after"] == change["before"]:
            earlier["after"] = change["after"]
        else:
            latest[change["path"]] = change
            joined.append(change)
    return project.worktree.loaded([Proposed.model_validate(each) for each in joined])
