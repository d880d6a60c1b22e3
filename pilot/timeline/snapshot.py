"""Puts the present on record: hand edits, pulls and checkouts, and a step that was left unfinished."""

from pilot.base.text import one_line
from pilot.files.disk import read_file
from pilot.project.project import Project
from pilot.schema.events import HandEdited
from pilot.schema.frontend import Frontend
from pilot.schema.state import Proposed, State
from pilot.schema.steps import GIT_CHANGE, HAND_EDIT, INTERRUPTED, RETURN
from pilot.store.history import Trees
from pilot.store.tables import Effect, Step


def git_has_moved(project: Project, since: Step) -> bool:
    """Otherwise than by the step's own commit."""
    if project.git_is_elsewhere(since):
        return True
    head = project.git_position().head
    return head != since.git_head and (head is None or head != own_commit(project, since))


def own_commit(project: Project, step: Step) -> str | None:
    """The commit that an unfinished step has made already."""
    if project.repository is None or step.status != "open":
        return None
    has_begun = any(effect.kind == "commit" for effect in project.record.effects.of_step(step.id))
    return project.repository.find_step_commit(step.id, step.git_head) if has_begun else None


def abandon_open_step(project: Project) -> None:
    """Close the unfinished step. Its next run starts afresh, and uses its model calls and answers where they fit."""
    history = project.record.history
    step = history.unfinished
    if step is None or step.status != "open":
        return
    trees, commit, effects = history.latest_trees(), own_commit(project, step), project.record.effects.of_step(step.id)
    with project.record.transaction():
        for effect in effects:
            if effect.kind == "write" and not effect.finished:
                trees = trees.but(disk=_after_write(project, step, effect, trees.disk))
        step.status = "abandoned"
        trees.store_in(step)
        if trees == Trees.of(history.head) and not commit:
            return
        # An abandoned step is on no line of history, so what it did to the files is noted again in one that is.
        stand_in = append(project, INTERRUPTED, "Pilot", f"the files as {step.name} left them", trees)
        for _, edit in project.record.effects.hand_edits([step.id]):
            project.record.effects.add_event(stand_in, edit)
        if commit:
            _take_over_commit(project, stand_in, commit, next(each for each in effects if each.kind == "commit"))


def _after_write(project: Project, step: Step, write: Effect, tree: str) -> str:
    changes = project.worktree.loaded([Proposed.model_validate(each) for each in write.request])
    if project.git_is_elsewhere(step):
        changes = [change for change in changes if read_file(project.root / change.path) == change.after]
    else:
        project.worktree.finish_writing(changes)
    return project.record.content.put_changed(tree, {change.path: change.after for change in changes})


def _take_over_commit(project: Project, step: Step, commit: str, effect: Effect) -> None:
    assert project.repository
    project.repository.settle(commit)
    step.git_commit = step.git_head = commit
    same = {"kind": effect.kind, "request_hash": effect.request_hash, "request": effect.request}
    project.record.add(Effect(step_id=step.id, position=0, finished=True, result={"commit": commit}, **same))


def record_present(project: Project, frontend: Frontend | None = None) -> Step:
    """Make the head step describe the disk, and return it."""
    head = _record_changes(project, frontend)
    if head.trial_tree is None:
        return head
    # A record of format 0001 may have been left with an agent's draft lying in the user's folder.
    with project.record.transaction():
        step = append(
            project,
            INTERRUPTED,
            "Pilot",
            "a draft is taken off the files",
            Trees.of(head).but(disk=head.trial_tree, trial=None),
        )
        project.worktree.finish_writing(project.record.content.changes(head.tree, head.trial_tree))
    return step


def _record_changes(project: Project, frontend: Frontend | None) -> Step:
    history, worktree = project.record.history, project.worktree
    known = history.latest_trees()
    disk = worktree.snapshot(near=known.disk)
    if disk == known.disk and known == Trees.of(history.head) and not git_has_moved(project, history.head):
        return history.head
    if history.unfinished:
        abandon_open_step(project)
        disk = worktree.snapshot(near=disk)
    known = Trees.of(history.head)
    with project.record.transaction():
        if git_has_moved(project, history.head):
            known = _record_git_change(project, known, disk)
        trees, paths = worktree.with_hand_edits(known, disk)
        if trees != known:
            step = append(project, HAND_EDIT, "You", one_line(", ".join(paths)), trees)
            if paths:
                event = HandEdited(paths=tuple(paths), before=known.disk, after=trees.disk)
                project.record.effects.add_event(step, event)
                if frontend:
                    frontend.show(event)
    return history.head


def _record_git_change(project: Project, known: Trees, disk: str) -> Trees:
    """Files that a pull or a checkout changed are not hand edits."""
    content = project.record.content
    position, before = project.git_position(), project.record.history.head
    by_git = changed_in_git(project, before.git_head, position.head)
    # In the middle of a merge, git has written files that no commit holds yet.
    is_merging = position.operation or before.git_operation
    changes = [change for change in content.changes(known.disk, disk) if is_merging or change.path in by_git]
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
    trees, paths = project.worktree.with_hand_edits(Trees.of(before), history.head.tree)
    step = append(project, RETURN, "Pilot", "back to the unfinished build" if before.next else "the app as it was before", trees)
    if paths:
        project.record.effects.add_event(step, HandEdited(paths=tuple(paths), before=before.tree, after=trees.disk))
    step.job_id, step.state, step.next = before.job_id, before.state, before.next
    history.branch.open_id = paused.id if paused.status == "abandoned" else None
