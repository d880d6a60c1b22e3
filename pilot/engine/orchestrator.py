"""Runs steps, one transaction each, until the job ends or waits."""

from contextlib import closing
from dataclasses import replace

from pilot.base.errors import RecordError
from pilot.context import dependencies
from pilot.context.context import Context
from pilot.context.journal import Diverged, Journal
from pilot.context.session import Session
from pilot.engine.steps import End, Flow, GoBack, Revise, StepKind, Transition
from pilot.schema.attachments import Utterance
from pilot.schema.events import Note, StepStarted
from pilot.schema.state import State
from pilot.store.tables import Move, Step
from pilot.timeline import snapshot
from pilot.timeline.moves import moves


def run(session: Session, flow: Flow) -> State:
    """Returns the state in which the job ended. Raises Waiting at a question that nobody answers, or Stopped."""
    project = session.project
    history, content = project.record.history, project.record.content
    moves.finish_interrupted(session)
    state = content.state(history.head.state)
    while (name := history.head.next) is not None:
        if name not in flow.steps:
            raise RecordError(f"The record asks for a step named {name!r}, which this Pilot lacks. Upgrade Pilot.")
        kind = flow.steps[name]
        journal = Journal(session, _opened(session, name, kind))
        context = Context(journal, flow.team_tools)
        try:
            with closing(context.checks):
                outcome = perform(kind, journal, context)
        except Diverged:
            snapshot.abandon_open_step(project)
            continue
        # One transaction, or a crash in between would have the way back paid for and asked again.
        with project.record.transaction():
            _close(journal, context, outcome, flow.following(name, outcome))
            move = _move_for(outcome, session, flow)
        state = outcome.state
        if isinstance(outcome, End) or not state.work.task:
            dependencies.settle(session, state.stack, history.head.tree)
        if isinstance(outcome, End):
            break
        if move:
            moves.finish(session, move)
    return state


def _move_for(outcome: Transition, session: Session, flow: Flow) -> Move | None:
    if isinstance(outcome, GoBack):
        return moves.plan_backtrack(session, outcome.marker, outcome.instead, flow.reopening)
    return moves.plan_revision(session, flow.rebuilding) if isinstance(outcome, Revise) else None


def _opened(session: Session, name: str, kind: StepKind) -> Step:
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
        step = history.child_of(history.head, name, kind.agent, kind.traits, status="open")
        step.task = project.record.content.state(step.state).work.task or None
        step.replaces_id, history.branch.open_id = history.branch.open_id, step.id
    return step


def perform(kind: StepKind, journal: Journal, context: Context) -> Transition:
    journal.session.inbox.raise_if_stopped()
    step, state = journal.step, journal.record.content.state(journal.step.state)
    place = next((number for number, task in enumerate(state.tasks, 1) if task.id == state.work.task), None)
    started = StepStarted(
        step=step.id, name=step.name, agent=kind.agent, doing=kind.doing, task=place, tasks=len(state.tasks)
    )
    if journal.replaying and kind.agent != "You":
        # Whatever else was shown before the interruption is not shown again, so this alone says what is going on.
        journal.session.frontend.show(started)
    context.emit(started)
    context.attachments.take(state.arriving)
    outcome = kind.run(state if state.job.is_aside else context.git.guard(state), context)
    outcome = replace(outcome, state=outcome.state.but(attachments=context.attachments.all, arriving=()))
    for change in context.settled:
        outcome = replace(outcome, state=change(outcome.state))
    return outcome


def _close(journal: Journal, context: Context, outcome: Transition, following: str | None) -> None:
    session, project, step = journal.session, journal.session.project, journal.step
    history = project.record.history
    with project.record.transaction():
        step.status, step.title = "done", session.redact(outcome.title)
        step.state = project.record.content.put_state(_without_secrets(outcome.state, session))
        step.next = following
        journal.trees.store_in(step)
        if commit := context.git.commit_made:
            step.git_commit = step.git_head = commit
        for name, kind, by, decision in context.markers:
            history.add_marker(name, step, kind, by, decision)
        history.branch.step_id, history.branch.open_id = step.id, None
        if isinstance(outcome, End):
            close_messages(session)
            snapshot.return_to_interrupted(project, outcome.state)


def close_messages(session: Session) -> None:
    """Left waiting, they would set some later, unrelated work going."""
    for letter in session.inbox.messages():
        if letter.status == "waiting":
            text = Utterance.model_validate(letter.body).text
            session.frontend.show(Note(text=f"The work ended before anyone heard this: {text}", warning=True))
        letter.status = "dropped"


def _without_secrets(state: State, session: Session) -> State:
    """These fields quote files. All other text is redacted on its way in."""
    quoting = state.work.model_dump(mode="json", include={"verdicts", "feedback", "hints", "asked", "debugging"})
    redacted = session.redactor.data(quoting)
    return state if redacted == quoting else state.working(**redacted)
