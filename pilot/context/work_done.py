"""Reads a line of history as the pieces of work that made its files: tasks, and what the user did between them.

Each piece begins with the snapshot at which the one before it ended, so to apply them in turn gives the same files.
"""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

from pilot.base.text import one_line, well_formed
from pilot.files.file import Change, File
from pilot.project.project import Project
from pilot.schema.plan import Carried, Span, Task
from pilot.schema.state import State
from pilot.schema.steps import INTERRUPTED, NOTICE_TRAITS, RETURN, Trait
from pilot.store.record import Record
from pilot.store.tables import Step


@dataclass(frozen=True)
class Piece:
    start: int
    before: Step
    after: Step
    """The steps between which the files, or git, changed."""
    state: State | None = None
    """For a task: as it was just before it ended."""
    commits: bool = False
    is_finished: bool = True

    @property
    def steps(self) -> Span:
        return Span(self.start, self.before.id if self.state else self.after.id)

    @property
    def original(self) -> Span:
        earlier = self.state.task.carried if self.state else None
        return earlier.original if earlier and not (earlier.is_dropped or earlier.is_new) else self.steps

    @property
    def title(self) -> str:
        return self.state.task.title if self.state else ""

    @property
    def trees(self) -> tuple[str, str]:
        return self.before.base_tree, self.after.base_tree if self.is_finished else self.after.tree


class WorkSince(NamedTuple):
    tasks: list[Task]
    """Each with its `carried`."""
    tree: str
    """The files that they are laid on."""
    kept: list[str]
    """Files that differ at the fork, and that only the user has changed. They stay as they are throughout."""
    in_git: list[Change]
    """What git has gained in the other files since the fork."""


def pieces_of(record: Record, head: Step) -> list[Piece]:
    """Oldest first. A task that is under way comes last."""
    line = list(_without_side_jobs(record, head))[::-1]
    start, commits, pieces = line[0].id, False, []
    for parent, step in pairwise(line):
        if step.has(Trait.STARTS_UNIT) or step.job_id != parent.job_id:
            start, commits = step.id, False
        # After a kill, a task's commit is on record before the step that ends the task.
        is_early_commit = step.name == INTERRUPTED and bool(step.git_commit)
        commits |= is_early_commit or (step.has(Trait.COMMITS) and bool(step.git_commit))
        if step.base_tree == parent.base_tree and (step.git_head == parent.git_head or is_early_commit):
            continue
        state = record.content.state(parent.state)
        is_task = _ends_task(parent, step, state)
        pieces.append(Piece(start, parent, step, state, commits) if is_task else Piece(step.id, parent, step))
    if (state := record.content.state(head.state)).work.task:
        pieces.append(Piece(start, head, head, state, commits=True, is_finished=False))
    return pieces


def _without_side_jobs(record: Record, head: Step) -> Iterator[Step]:
    """What a job did while a build waited counts, there, as the user's."""
    waiting = None
    for step in record.history.line(head):
        if waiting in (None, step.job_id):
            waiting = step.job_id if step.name == RETURN else None
            yield step


def _ends_task(parent: Step, step: Step, state: State) -> bool:
    if not state.work.task or step.tree != step.base_tree or (state.task.carried and state.task.carried.by == "user"):
        return False
    is_a_kept_turn = state.job.rules.converses and step.name not in NOTICE_TRAITS and parent.tree != parent.base_tree
    return step.has(Trait.COMMITS) or is_a_kept_turn or (step.name == INTERRUPTED and bool(step.git_commit))


def work_since(project: Project, fork: Step, head: Step) -> WorkSince:
    """A task of the present job keeps its id, to which checks and requests point."""
    record, content, worktree = project.record, project.record.content, project.worktree
    pieces = _joined([each for each in pieces_of(record, head) if each.steps.last > fork.id])
    written = (change for each in pieces if each.state for change in content.changes(*each.trees))
    paths = {change.path for change in written if not worktree.touches_database(change)}
    state, at_fork = content.state(head.state), worktree.reader(fork.base_tree)
    tasks, next_id = list[Task](), state.next_task_id
    with record.transaction():
        first = tree = content.put_changed(head.tree, {path: at_fork(path) for path in paths})
        for piece in pieces:
            files = {each.path: each.after for each in content.changes(*piece.trees) if each.path in paths}
            before, tree = tree, content.put_changed(tree, files)
            work = Carried(before=before, after=tree, steps=piece.steps, original=piece.original)
            task = _task_of(project, piece, work) if piece.state else _edits_of(project, piece, work, paths)
            if task is None:
                continue
            if not piece.state or piece.state.job.id != state.job.id or any(each.id == task.id for each in tasks):
                task, next_id = task.but(id=next_id), next_id + 1
            tasks.append(task)
    kept = [change.path for change in content.changes(fork.base_tree, first)]
    return WorkSince(tasks, first, kept, _in_git(project, fork, head, paths))


def _joined(pieces: Sequence[Piece]) -> list[Piece]:
    """What the user did between two tasks is one piece."""
    runs = (list(run) for _, run in groupby(pieces, lambda each: each.state is None))
    return [each for run in runs for each in (run if run[0].state else [replace(run[0], after=run[-1].after)])]


def _task_of(project: Project, piece: Piece, work: Carried) -> Task:
    assert piece.state
    reads = project.record.effects.finished("read", step_id=piece.after.id) if piece.is_finished else ()
    # The user was asked about these, and had them committed with their own work.
    whole = next((each.result for each in reads if each.request == "entangled"), ())
    commits = piece.commits or project.repository is None
    work = work.but(commits=commits, whole=whole, is_finished=piece.is_finished)
    return piece.state.task.but(carried=work)


def _edits_of(project: Project, piece: Piece, work: Carried, paths: Set[str]) -> Task | None:
    committed, read = _in_git(project, piece.before, piece.after, paths), project.worktree.reader(work.after)
    changed = [*project.record.content.changes(work.before, work.after), *committed]
    if not changed:
        return None
    whole = [each.path for each in committed if _is_same(each.after, read(each.path))]
    work = work.but(by="user", commits=bool(committed), committed=project.worktree.stored(committed), whole=whole)
    names = well_formed(", ".join(dict.fromkeys(each.path for each in changed)))
    return Task(id=0, title=one_line(f"Keep the edits to {names}", 60), carried=work)


def _is_same(a: File | None, b: File | None) -> bool:
    """Git keeps less of a file's mode than a snapshot does."""
    return a.data == b.data if a and b else a == b


def _in_git(project: Project, before: Step, after: Step, paths: Set[str]) -> list[Change]:
    """Where git no longer has one of the commits, the steps' own files stand in."""
    repository, heads = project.repository, (before.git_head, after.git_head)
    if repository is None or before.git_head == after.git_head:
        return []
    if not all(repository.is_ancestor(head, head) for head in heads):
        return [
            each for each in project.record.content.changes(before.base_tree, after.base_tree) if each.path in paths
        ]
    changed = sorted(paths & set(repository.changed_between(*heads)))
    return [Change(path, *(repository.file_at(head, path) for head in heads)) for path in changed]
