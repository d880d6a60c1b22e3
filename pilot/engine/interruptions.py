"""Runs a job through what a person does to it in mid-step: a pause, and in a chat Ctrl-C and /undo."""

from pilot.base.errors import PilotError, Stopped, Terminated
from pilot.context.session import Session
from pilot.engine import agreed_moves, jobs, orchestrator
from pilot.engine.steps import Flow, UndoWanted
from pilot.engine.user import User
from pilot.schema.events import Note
from pilot.schema.questions import Question, choose
from pilot.schema.state import Job, State
from pilot.schema.steps import INTERRUPTED, UNDO
from pilot.store.history import Trees
from pilot.timeline import snapshot
from pilot.timeline.moves.plan import to_undo

_PAUSED = choose("Paused. What now?", change="Say what to do", go="Go on", stop="Stop for now")


def run(session: Session, flow: Flow) -> State:
    while True:
        try:
            return orchestrator.run(session, flow)
        except Stopped:
            _pause(session)
        except KeyboardInterrupt as interruption:
            if isinstance(interruption, Terminated) or not _ended_turn(session, flow):
                raise
        except UndoWanted:
            _undo_turn(session, flow)


def _pause(session: Session) -> None:
    """Returns once the user wants the work to go on. The step then hears what they said, if anything."""
    if not session.inbox.take_pause():
        raise Stopped
    answer = session.frontend.ask(_PAUSED, withdrawn=session.inbox.news)
    if answer and answer.choice == "change":
        answer = session.frontend.ask(Question(kind="text", text="What should it do?"), withdrawn=session.inbox.news)
    if answer is None:
        return _pause(session)
    if answer.choice == "stop":
        raise Stopped
    if answer.text.strip():
        session.inbox.post_message(session.intake.utterance(answer.text.strip()))
    step, record = session.project.record.history.unfinished, session.project.record
    # A step with nothing paid for starts afresh, since some agents listen only as they begin.
    if step and not any(each.kind == "model" and each.finished for each in record.effects.of_step(step.id)):
        snapshot.abandon_open_step(session.project)
    return None


def _ended_turn(session: Session, flow: Flow) -> bool:
    """False outside a chat, and at the chat's own prompt."""
    project = session.project
    record, history = project.record, project.record.history
    record.drop_uncommitted()
    state, waiting = record.present_state, history.pending_question()
    is_at_prompt = waiting is not None and Question.model_validate(waiting.request).recall is not None
    if not (state.job.rules.converses and session.frontend.present and history.unfinished) or is_at_prompt:
        return False
    _forget_open_step(session)
    if state.work.task:
        with record.transaction():
            snapshot.append(project, INTERRUPTED, "You", "Ctrl-C", Trees.of(history.head)).next = flow.ending_turn
    return True


def _undo_turn(session: Session, flow: Flow) -> None:
    record = session.project.record
    chat = record.present_state.job.id
    _forget_open_step(session)
    try:
        agreed_moves.move(User(session.frontend, assume_yes=True), session, flow, UNDO, None, to_undo)
    except PilotError as error:
        session.frontend.show(Note(text=str(error), warning=True))
    # To undo its only turn is to undo the chat, and the user means to go on talking.
    if record.present_state.job.id != chat or record.history.head.parent_id is None:
        jobs.begin(session, Job(kind="chat"), flow, caps=record.history.job(chat).caps)


def _forget_open_step(session: Session) -> None:
    """It stays on record, and no later step takes its answers for its own."""
    record = session.project.record
    snapshot.abandon_open_step(session.project)
    with record.transaction():
        record.history.branch.open_id = None
