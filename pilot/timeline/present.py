"""Puts the present on record: hand edits, pulls and checkouts, and a step that was left unfinished."""

from pilot.data import one_line
from pilot.events import HandEdited, Human
from pilot.project import Project
from pilot.state import Proposed, State
from pilot.store.history import Trees
from pilot.store.tables import Step

HAND_EDIT, GIT_CHANGE = "hand_edit", "git_change"


def git_has_moved(project: Project, since: Step) -> bool:
    position = project.git_position()
    if (position.branch, position.operation) != (since.git_branch, since.git_operation):
        return True
    # An unfinished step may have moved HEAD itself.
    own = since.status == "open" and any(each.kind == "commit" for each in project.record.history.effects(since.id))
    return position.head != since.git_head and not own


def abandon_open_step(project: Project) -> None:
    """Close the unfinished step. Its next run starts afresh, and uses its model calls and answers where they fit."""
    history, content = project.record.history, project.record.content
    step = history.unfinished
    if step is None or step.status != "open":
        return
    trees = history.latest_trees()
    with project.record.transaction():
        for effect in history.effects(step.id):
            if effect.kind == "write" and not effect.finished:
                changes = project.worktree.loaded([Proposed.model_validate(each) for each in effect.request])
                project.worktree.finish_writing(changes)
                trees = trees.but(disk=content.put_changed(trees.disk, {each.path: each.after for each in changes}))
        step.status = "abandoned"
        trees.store_in(step)
        if trees != Trees.of(history.head):
            append(project, "interrupted", "Pilot", f"the files as {step.name} left them", trees)


def record_present(project: Project, human: Human | None = None) -> Step:
    """Make the head step describe the disk, and return it."""
    history, worktree = project.record.history, project.worktree
    known = history.latest_trees()
    disk = worktree.snapshot(near=known.disk)
    moved = git_has_moved(project, history.head)
    if disk == known.disk and not moved and known == Trees.of(history.head):
        return history.head
    abandon_open_step(project)
    known = Trees.of(history.head)
    with project.record.transaction():
        if moved:
            known = _record_git_change(project, known, worktree.snapshot(near=known.disk))
        trees, paths = worktree.with_hand_edits(known, worktree.snapshot(near=known.disk))
        if trees != known:
            step = append(project, HAND_EDIT, "You", one_line(", ".join(paths)), trees)
            if paths:
                event = HandEdited(paths=tuple(paths), before=known.disk, after=trees.disk)
                history.add_event(step, event)
                if human:
                    human.show(event)
    return history.head


def _record_git_change(project: Project, known: Trees, disk: str) -> Trees:
    """Files that a pull or a checkout changed are not hand edits."""
    content = project.record.content
    position, before = project.git_position(), project.record.history.head
    by_git = changed_in_git(project, before.git_head, position.head)
    changes = [change for change in content.changes(known.disk, disk) if change.path in by_git]
    pulled = content.put_changed(known.disk, {change.path: change.after for change in changes})
    trees = project.worktree.set_aside(known, pulled, changes)
    title = " ".join(filter(None, [position.branch, (position.head or "")[:7], position.operation]))
    step = append(project, GIT_CHANGE, "git", title, trees)
    step.git_branch, step.git_head, step.git_operation = position.branch, position.head, position.operation
    return trees


def changed_in_git(project: Project, before: str | None, after: str | None) -> set[str]:
    repository = project.repository
    # A commit is its own ancestor unless git no longer has it.
    if repository is None or not all(repository.is_ancestor(commit, commit) for commit in (before, after)):
        return set()
    return set(repository.changed_between(before, after))


def append(project: Project, name: str, agent: str, title: str, trees: Trees) -> Step:
    """Add a finished step to the current branch, with the same state and the same step to come."""
    history = project.record.history
    step = history.child_of(history.head, name, agent)
    step.title = title
    trees.store_in(step)
    history.branch.step_id = step.id
    return step


def return_to_interrupted(project: Project, ended: State) -> None:
    """After a job done on the side, take up the build that it interrupted. Its changes count as the user's there."""
    if ended.job.interrupts is None:
        return
    history = project.record.history
    paused = history.step(ended.job.interrupts)
    before = next(step for step in history.line(history.head) if step.job_id == paused.job_id)
    trees, _ = project.worktree.with_hand_edits(Trees.of(before), history.head.tree)
    step = append(project, "return", "Pilot", "back to the unfinished build", trees)
    step.job_id, step.state, step.next = before.job_id, before.state, before.next
    history.branch.open_id = paused.id if paused.status == "abandoned" else None
