"""Rewinds, switches and undoes. History only grows: each move adds a step, and the old line stays."""

import shutil
from pathlib import Path

from sqlalchemy import select

from pilot.checks.runner import Checker
from pilot.committing import on_head
from pilot.context.checks import INSTALLED, dependencies_stamp
from pilot.data import well_formed
from pilot.errors import PilotError, UsageError
from pilot.events import Checked, Committed, HandEdited, Note
from pilot.places import RECORD_FOLDER
from pilot.session import Session
from pilot.shell.git import HookFailed
from pilot.shell.grants import load_grants
from pilot.state import Decision, Proposed, State
from pilot.store.history import Trees, is_name
from pilot.store.tables import Marker, Move, Step
from pilot.timeline import present, routes
from pilot.timeline.routes import Route


def settle(session: Session) -> None:
    """Before any move: finish an interrupted one, and put the present on record."""
    finish_interrupted(session)
    present.record_present(session.project, session.human)


def mark(session: Session, name: str) -> Marker:
    history = session.project.record.history
    if not is_name(name):
        raise UsageError(f"{name!r} cannot name a marker. Use letters, digits, dots and dashes, and not only digits.")
    if history.named(name):
        raise UsageError(f"The name {name!r} is taken by a marker or a branch. Choose another.")
    settle(session)
    with session.project.record.transaction():
        return history.add_marker(name, history.head, "manual", "You", Decision(topic=name, chosen=""))


def backtrack(session: Session, marker: str, instead: str) -> None:
    settle(session)
    travel(session, routes.to_target(session.project, marker, instead=instead, keep_mine=True, strict=False))


def travel(session: Session, route: Route) -> Step:
    project = session.project
    record, history = project.record, project.record.history
    present.abandon_open_step(project)
    origin, origin_branch = history.head, history.branch
    if backup := _back_up_data(session, record.content.state(origin.state), origin.id):
        session.human.show(Note(text=f"The app's data is backed up in {backup.relative_to(project.root)}."))
    with record.transaction() as database:
        step = history.child_of(route.target, route.kind, "You")
        step.title, step.git_branch, step.git_head = route.title, origin.git_branch, origin.git_head
        step.git_operation = None
        route.trees.store_in(step)
        if route.reopened:
            state = record.content.state(step.state).but(reopened=route.reopened)
            step.state, step.next = record.content.put_state(state), "reconsider"
        if route.kept:
            paths = tuple(map(well_formed, route.kept))
            history.add_event(step, HandEdited(paths=paths, before=route.target.tree, after=step.tree))
        branch = next((each for each in history.branches() if each.name == route.branch), None)
        branch = branch or history.add_branch(origin_branch.name.rstrip("0123456789").removesuffix("-"), step)
        branch.step_id = step.id
        history.set_fact("branch", branch.name)
        plan = {"files": project.worktree.stored(route.changes), "commits": project.worktree.stored(route.commits)}
        move = Move(
            kind=route.kind,
            from_branch=origin_branch.name,
            from_id=origin.id,
            to_branch=branch.name,
            to_id=step.id,
            plan={name: [each.model_dump() for each in stored] for name, stored in plan.items()},
        )
        database.add(move)
    _finish(session, move)
    _update_dependencies(session, step)
    return step


def finish_interrupted(session: Session) -> None:
    move = session.project.record.session.scalars(select(Move).order_by(Move.id.desc())).first()
    if move and not move.finished:
        session.human.show(Note(text=f"Finishing the {move.kind} that was interrupted."))
        _finish(session, move)


def _finish(session: Session, move: Move) -> None:
    project, worktree = session.project, session.project.worktree
    content, history = project.record.content, project.record.history
    step, origin = history.step(move.to_id), history.step(move.from_id)
    changes = worktree.loaded([Proposed.model_validate(each) for each in move.plan["files"]])
    worktree.finish_writing(changes)
    commit = _commit(session, move, step)
    with project.record.transaction():
        # What the restore had to leave alone, and what the restored ignore rules uncover, is nobody's edit.
        written = content.put_changed(origin.tree, {change.path: change.after for change in changes})
        disk = worktree.snapshot(near=written)
        ignored_before = worktree.ignore(origin.tree)
        uncovered = {
            change.path: change.after
            for change in content.changes(written, disk)
            if not worktree.edited_paths([change]) or ignored_before.covers(change.path)
        }
        written = content.put_changed(written, uncovered)
        worktree.set_aside(Trees.of(step), written, content.changes(step.tree, written)).store_in(step)
        if commit:
            step.git_commit = step.git_head = commit
        move.finished = True
    if commit:
        session.human.show(Committed(commit=commit, subject=_subject(step)))


def _commit(session: Session, move: Move, step: Step) -> str | None:
    repository = session.project.repository
    changes = session.project.worktree.loaded([Proposed.model_validate(each) for each in move.plan["commits"]])
    if repository is None or not changes:
        return None
    if made := repository.find_step_commit(step.id, step.git_head):
        repository.settle(made)
        return made
    try:
        return repository.commit(on_head(repository, changes)[0], _subject(step), step.id, session.shell)
    except HookFailed as failure:
        session.human.show(
            Note(text=session.redact(f"The files are restored, but not committed. {failure}"), warning=True)
        )
        return None


def _subject(step: Step) -> str:
    return f"{step.name.capitalize()} {step.title}"


def _back_up_data(session: Session, state: State, step_id: int) -> Path | None:
    root = session.project.root
    backup = root / RECORD_FOLDER / "backups" / f"step-{step_id}"
    places = [(root / path).resolve() for path in state.stack.data_paths]
    inside = [place for place in places if root in place.parents and RECORD_FOLDER not in place.relative_to(root).parts]
    present_data = [place for place in inside if place.exists()]
    while present_data and backup.exists():
        backup = backup.with_name(backup.name + "+")
    try:
        for place in present_data:
            copy = backup / place.relative_to(root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if place.is_dir():
                shutil.copytree(place, copy, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy2(place, copy)
    except OSError as error:
        raise PilotError(f"Nothing was changed: the app's data cannot be backed up ({error}).") from error
    return backup if present_data else None


def _update_dependencies(session: Session, step: Step) -> None:
    record = session.project.record
    state = record.content.state(step.state)
    stack, stamp = state.stack, dependencies_stamp(state.stack, record.content.tree(step.tree))
    if not stack.install or not state.passed or record.history.fact(INSTALLED) == stamp:
        return
    if stack.install not in {*load_grants(session.project.root).commands, *session.allowed}:
        session.human.show(Note(text=f"Dependencies may differ here. Bring them up to date with: {stack.install}"))
        return
    limit = 3 * session.settings.command_timeout
    with Checker(session.shell, stack, timeout=limit, keep_image=record.content.put_blob) as checker:
        result = checker.install()
    with record.transaction():
        record.history.set_fact(INSTALLED, stamp if result.status == "passed" else "")
    session.human.show(Checked(result=result.but(evidence=session.redact(result.evidence))))
