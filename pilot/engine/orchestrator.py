"""Runs steps, one transaction each, until the job ends or waits."""

from collections.abc import Mapping
from importlib import import_module

from pilot.context import Context
from pilot.context.journal import Diverged
from pilot.context.session import Session
from pilot.engine.steps import End, GoBack, StepKind, Transition
from pilot.schema.events import StepStarted
from pilot.schema.state import State
from pilot.store.database import RecordError
from pilot.store.tables import Step
from pilot.timeline import snapshot
from pilot.timeline.moves import moves


def run(session: Session) -> State:
    """Returns the state in which the job ended. Raises Waiting at a question that nobody answers."""
    team: Mapping[str, StepKind] = import_module("pilot.agents").TEAM
    project = session.project
    history, content = project.record.history, project.record.content
    moves.finish_interrupted(session)
    state = content.state(history.head.state)
    while (name := history.head.next) is not None:
        if name not in team:
            raise RecordError(f"The record asks for a step named {name!r}, which this Pilot lacks. Upgrade Pilot.")
        role = team[name]
        step = _opened(session, name, role.agent)
        context = Context(session, step)
        try:
            outcome = _perform(role, content.state(step.state), context)
        except Diverged:
            snapshot.abandon_open_step(project)
            continue
        # One transaction, or a crash in between would have the way back paid for and asked again.
        with project.record.transaction():
            _close(session, context, outcome)
            move = (
                moves.plan_backtrack(session, outcome.marker, outcome.instead) if isinstance(outcome, GoBack) else None
            )
        state = outcome.state
        if isinstance(outcome, End):
            break
        if move:
            moves.finish(session, move)
    return state


def _opened(session: Session, name: str, agent: str) -> Step:
    """The step that was under way, or else a new one, after whatever the user has changed is on record."""
    project = session.project
    history = project.record.history
    step = history.unfinished
    if step is not None and step.status == "open":
        if not snapshot.git_has_moved(project, step):
            return step
        snapshot.abandon_open_step(project)
    snapshot.record_present(project, session.frontend)
    with project.record.transaction():
        step = history.child_of(history.head, name, agent, status="open")
        step.task = project.record.content.state(step.state).work.task or None
        step.replaces_id, history.branch.open_id = history.branch.open_id, step.id
    return step


def _perform(role: StepKind, state: State, context: Context) -> Transition:
    step = context.journal.step
    place = next((number for number, task in enumerate(state.tasks, 1) if task.id == state.work.task), None)
    context.emit(
        StepStarted(
            step=step.id, name=step.name, agent=role.agent, doing=role.doing, task=place, tasks=len(state.tasks)
        )
    )
    state = context.git.guard(state)
    if context.files.on_trial:
        context.files.lift_trial()
    return role.run(state, context)


def _close(session: Session, context: Context, outcome: Transition) -> None:
    project, step = session.project, context.journal.step
    history = project.record.history
    with project.record.transaction():
        step.status, step.title = "done", session.redact(outcome.title)
        step.state = project.record.content.put_state(_without_secrets(outcome.state, context))
        step.next = None if isinstance(outcome, End) else step.name if isinstance(outcome, GoBack) else outcome.step
        context.journal.trees.store_in(step)
        if commit := context.git.commit_made:
            step.git_commit = step.git_head = commit
        for name, kind, by, decision in context.markers:
            history.add_marker(name, step, kind, by, decision)
        history.branch.step_id, history.branch.open_id = step.id, None
        if isinstance(outcome, End):
            snapshot.return_to_interrupted(project, outcome.state)


def _without_secrets(state: State, context: Context) -> State:
    """These fields quote files. All other text is redacted on its way in."""
    quoting = state.work.model_dump(mode="json", include={"verdicts", "feedback", "hints", "asked", "debugging"})
    redacted = context.journal.redacted(quoting)
    return state if redacted == quoting else state.working(**redacted)
