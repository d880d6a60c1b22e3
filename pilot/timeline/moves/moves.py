"""Rewinds, switches, undoes and revises. History only grows: each move adds a step, and the old line stays."""

from pilot.base.errors import PilotError, UsageError
from pilot.base.text import well_formed
from pilot.context import dependencies
from pilot.context.session import Session
from pilot.git.repository import HookFailed
from pilot.project.project import checkout_at, checkout_in_words
from pilot.schema.events import HandEdited, Note
from pilot.schema.plan import Decision
from pilot.schema.state import Proposed
from pilot.schema.steps import REVISION
from pilot.store.history import Trees, is_name
from pilot.store.tables import MarkerRow, Move
from pilot.timeline import snapshot
from pilot.timeline.moves import commits
from pilot.timeline.moves.backups import back_up_data
from pilot.timeline.moves.carried_changes import MoveRefused
from pilot.timeline.moves.ignored_files import keep_ignored
from pilot.timeline.moves.plan import MovePlan, require_git_at_rest, to_target
from pilot.timeline.moves.revision import to_revision


def settle(session: Session) -> None:
    """Before any move: finish an interrupted one, and put the present on record."""
    finish_interrupted(session)
    snapshot.record_present(session.project, session.frontend)


def mark(session: Session, name: str) -> MarkerRow:
    history = session.project.record.history
    if not is_name(name):
        raise UsageError(f"{name!r} cannot name a marker. Use letters, digits, dots and dashes, and not only digits.")
    if history.named(name):
        raise UsageError(f"The name {name!r} is taken by a marker or a branch. Choose another.")
    settle(session)
    with session.project.record.transaction():
        return history.add_marker(name, history.head, "manual", "You", Decision(topic=name, chosen=""))


def plan_backtrack(session: Session, marker: str, instead: str, reopening: str) -> Move | None:
    """A step's way back, with the user's edits where they fit. None, with a note, where it is barred."""
    snapshot.record_present(session.project, session.frontend)
    try:
        plan = to_target(session.project, marker, instead=instead, keep_mine=True, strict=False)
    except MoveRefused as reason:
        session.frontend.show(Note(text=str(reason), warning=True))
        return None
    if plan.left_behind:
        paths = well_formed(", ".join(plan.left_behind))
        session.frontend.show(Note(text=f"These edits of yours stay on the old branch: {paths}", warning=True))
    return begin(session, plan, reopening)


def plan_revision(session: Session, rebuilding: str) -> Move | None:
    """The move for the revision that the last step has settled on. None, with a note, where it is barred."""
    project = session.project
    snapshot.record_present(project, session.frontend)
    state = project.record.present_state
    try:
        require_git_at_rest(project)
    except MoveRefused as reason:
        session.frontend.show(Note(text=str(reason), warning=True))
        return None
    if state.job.rules.revises:
        snapshot.return_to_interrupted(project, state)
    return begin(session, to_revision(project, state), rebuilding)


def begin(session: Session, plan: MovePlan, deciding: str) -> Move:
    """Put the move on record. No project file changes until `finish`. `deciding` is the step that decides anew."""
    project = session.project
    record, history = project.record, project.record.history
    snapshot.abandon_open_step(project)
    origin, origin_branch = history.head, history.branch
    keep_ignored(project, origin.tree, plan.trees.disk)
    with record.transaction():
        if backup := back_up_data(project, origin):
            session.frontend.show(Note(text=f"The app's data is backed up in {backup.relative_to(project.root)}."))
        step = history.child_of(plan.target, plan.kind, "You")
        step.title, step.git_branch, step.git_head = plan.title, origin.git_branch, origin.git_head
        step.git_operation = None
        plan.trees.store_in(step)
        if plan.state:
            step.state, step.job_id = record.content.put_state(plan.state), plan.state.job.id
        if plan.decides:
            step.next = deciding
        if plan.kept:
            edited = HandEdited(paths=tuple(map(well_formed, plan.kept)), before=plan.target.tree, after=step.tree)
            record.effects.add_event(step, edited.but(carried_from=origin.id if plan.kind == REVISION else None))
        branch = next((each for each in history.branches() if each.name == plan.branch), None)
        branch = branch or history.add_branch(origin_branch.name.rstrip("0123456789").removesuffix("-"), step)
        branch.step_id = step.id
        history.set_fact("branch", branch.name)
        work = {"files": project.worktree.stored(plan.changes), "commits": project.worktree.stored(plan.commits)}
        stored = {name: [each.model_dump() for each in changes] for name, changes in work.items()}
        others = [
            (at, *(each.model_dump() for each in project.worktree.stored([change]))) for at, change in plan.others
        ]
        move = Move(
            kind=plan.kind,
            from_branch=origin_branch.name,
            from_id=origin.id,
            to_branch=branch.name,
            to_id=step.id,
            plan={**stored, "replaces": old.model_dump() if (old := plan.in_git.replaces) else None, "others": others},
        )
        return record.add(move)


def finish_interrupted(session: Session) -> Move | None:
    project = session.project
    move = project.record.history.last_move()
    if move is None or move.finished:
        return None
    step = project.record.history.step(move.to_id)
    if project.git_is_elsewhere(step):
        raise PilotError(
            f"A {move.kind} was interrupted on {checkout_in_words(checkout_at(step))}. "
            "Check that out, with no merge under way, then run the command again."
        )
    session.frontend.show(Note(text=f"Finishing the {move.kind} that was interrupted."))
    finish(session, move)
    return move


def finish(session: Session, move: Move) -> None:
    project, worktree = session.project, session.project.worktree
    content, history = project.record.content, project.record.history
    step, origin = history.step(move.to_id), history.step(move.from_id)
    changes = worktree.loaded([Proposed.model_validate(each) for each in move.plan["files"]])
    worktree.finish_writing(changes)
    with project.record.transaction():
        written = content.put_changed(origin.tree, {change.path: change.after for change in changes})
    outcome, refusal = commits.Outcome(), ""
    try:
        outcome = commits.commit(session, move, step, written)
    except HookFailed as failure:
        refusal = session.redact(f"Git's {failure.hook} hook refused the commit:\n{failure.output}".strip())
        session.frontend.show(Note(text=f"The files are restored, but not committed. {refusal}", warning=True))
    with project.record.transaction():
        # What the restore had to leave alone, and what the restored ignore rules uncover, is nobody's edit.
        disk = worktree.snapshot(near=written)
        ignored_before = worktree.ignore(origin.tree)
        uncovered = {
            change.path: change.after
            for change in content.changes(written, disk)
            if not worktree.edited_paths([change]) or ignored_before.covers(change.path)
        }
        written = content.put_changed(written, uncovered)
        worktree.set_aside(Trees.of(step), written, content.changes(step.tree, written)).store_in(step)
        commits.put_on_record(project.record, outcome, move, step)
        if refusal:
            move.plan = {**move.plan, "refused": refusal}
        move.finished = True
    commits.announce(session, outcome)
    if (state := session.project.record.content.state(step.state)).passed:
        dependencies.update(session, state.stack, step.tree)


def require_commit(move: Move) -> None:
    if "refused" in move.plan:
        raise PilotError(
            f"The {move.kind} is not committed, since a git hook refused it. The files are restored, and you are on "
            f"{move.to_branch}. Mend what the hook reports, then commit them with git."
        )
