"""Reads a line of history as the pieces of work that made its files: tasks, and the user's edits between them.

Each piece begins with the snapshot at which the one before it ended, so to apply them in turn gives the same files.
"""

from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby, pairwise
from typing import NamedTuple

from pilot.base.text import one_line, well_formed
from pilot.files.file import Change
from pilot.git.own_changes import held_in_head
from pilot.project.project import Project
from pilot.schema.plan import Carried, Span, Task
from pilot.schema.state import State
from pilot.schema.steps import INTERRUPTED, NOTICE_TRAITS, RETURN, Trait
from pilot.store.record import Record
from pilot.store.tables import Step


class Piece(NamedTuple):
    task: Task
    work: Carried
    job: int = 0

    @property
    def is_pilots(self) -> bool:
        return self.work.by == "pilot"


class WorkSince(NamedTuple):
    tasks: list[Task]
    """Each with its `carried`."""
    tree: str
    """The files that they are laid on."""
    kept: list[str]
    """Files that differ at the fork, and that only the user has changed. They stay as they are throughout."""
    in_git: list[tuple[Piece, Change]]


def pieces_of(record: Record, head: Step) -> list[Piece]:
    """Oldest first. A task that is under way comes last."""
    line = list(_without_side_jobs(record, head))[::-1]
    start, pieces = line[0], []
    for parent, step in pairwise(line):
        if step.has(Trait.STARTS_UNIT) or step.job_id != parent.job_id:
            start = step
        if step.base_tree == parent.base_tree:
            continue
        state, trees = record.content.state(parent.state), (parent.base_tree, step.base_tree)
        if _closes_task(parent, step, state):
            pieces.append(_task_piece(state, Span(start.id, parent.id), *trees))
        else:
            span = Span(step.id, step.id)
            edit = Carried(before=trees[0], after=trees[1], steps=span, original=span, by="user")
            pieces.append(Piece(Task(id=0, title=""), edit))
    if (state := record.content.state(head.state)).work.task:
        task, work, job = _task_piece(state, Span(start.id, head.id), head.base_tree, head.tree)
        pieces.append(Piece(task, work.but(is_finished=False), job))
    return pieces


def _without_side_jobs(record: Record, head: Step) -> Iterator[Step]:
    """What a job did while a build waited counts, there, as the user's edit."""
    line = record.history.line(head)
    while step := next(line, None):
        yield step
        if step.name == RETURN:
            line = dropwhile(lambda each, job=step.job_id: each.job_id != job, line)  # type: ignore[misc]


def _closes_task(parent: Step, step: Step, state: State) -> bool:
    if not state.work.task or parent.tree == parent.base_tree or step.tree != step.base_tree:
        return False
    is_a_kept_turn = state.job.rules.converses and step.name not in NOTICE_TRAITS and step.job_id == parent.job_id
    return step.has(Trait.COMMITS) or is_a_kept_turn or (step.name == INTERRUPTED and bool(step.git_commit))


def _task_piece(state: State, span: Span, before: str, after: str) -> Piece:
    work = Carried(before=before, after=after, steps=span, original=span)
    if (earlier := state.task.carried) and not earlier.is_dropped:
        work = work.but(original=earlier.original, by=earlier.by)
    return Piece(state.task.but(carried=None), work, state.job.id)


def work_since(project: Project, fork: Step, head: Step) -> WorkSince:
    """A task of the present job keeps its id, to which checks and requests point."""
    record, content = project.record, project.record.content
    pieces = _with_edits_joined([each for each in pieces_of(record, head) if each.work.steps.last > fork.id])
    changes = [(each, change) for each in pieces for change in content.changes(each.work.before, each.work.after)]
    pilots = {c.path for each, c in changes if each.is_pilots and not project.worktree.touches_database(c)}
    changes = [(each, change) for each, change in changes if change.path in pilots]
    is_held = (
        held_in_head(project.repository, [c for _, c in changes]) if project.repository else [False] * len(changes)
    )
    state, at_fork = content.state(head.state), project.worktree.reader(fork.base_tree)
    tasks, next_id = list[Task](), state.next_task_id
    with record.transaction():
        first = tree = content.put_changed(head.tree, {path: at_fork(path) for path in pilots})
        for piece in pieces:
            own = [(change, held) for (each, change), held in zip(changes, is_held, strict=True) if each is piece]
            for part, commits in _parts(piece, own, has_git=bool(project.repository)):
                before, tree = tree, content.put_changed(tree, {change.path: change.after for change in part})
                task = piece.task.but(carried=piece.work.but(before=before, after=tree, commits=commits))
                if not task.title:
                    paths = well_formed(", ".join(change.path for change in part))
                    task = task.but(title=one_line(f"Keep the edits to {paths}", 60))
                if piece.job != state.job.id or any(each.id == task.id for each in tasks):
                    task, next_id = task.but(id=next_id), next_id + 1
                tasks.append(task)
    kept = [change.path for change in content.changes(fork.base_tree, first)]
    return WorkSince(tasks, first, kept, [each for each, held in zip(changes, is_held, strict=True) if held])


def _with_edits_joined(pieces: Sequence[Piece]) -> list[Piece]:
    joined = []
    for is_task, run in groupby(pieces, lambda each: bool(each.task.title)):
        alike = list(run)
        span = Span(alike[0].work.steps.first, alike[-1].work.steps.last)
        edit = alike[0].work.but(after=alike[-1].work.after, steps=span, original=span)
        joined += alike if is_task else [Piece(alike[0].task, edit)]
    return joined


def _parts(piece: Piece, changes: Sequence[tuple[Change, bool]], *, has_git: bool) -> list[tuple[list[Change], bool]]:
    """Each with whether it is to be committed. What the user has not committed must not be committed for them."""
    if piece.is_pilots:
        commits = any(held for _, held in changes) or not (has_git and piece.work.is_finished)
        return [([change for change, _ in changes], commits)]
    parts = [([change for change, held in changes if held == commits], commits) for commits in (True, False)]
    return [each for each in parts if each[0]]
