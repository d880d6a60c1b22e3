"""Runs a job through what a person does to it in mid-step: a pause, and in a chat Ctrl-C and /undo."""

from pilot.base.errors import PilotError, Stopped, Terminated
from pilot.context.session import Session
from pilot.engine import agreed_moves, jobs, orchestrator
from pilot.engine.steps import Flow, UndoWanted
from pilot.engine.user import User
from pilot.schema.events import Note
from pilot.schema.questions import Answer, Question, choose
from pilot.schema.state import Job, State
from pilot.schema.steps import INTERRUPTED, UNDO
from pilot.store.history import Trees
from pilot.timeline import snapshot
from pilot.timeline.moves.plan import to_undo

_PAUSED = choose("Paused. What now?", change="Say what to do", go="Go on", stop="Stop for now")
_WHAT_TO_DO = Question(kind="text", text="What should it do?")


def run(session: Session, flow: Flow) -> State:
    while True:
        try:
            return _run_through_pauses(session, flow)
        except KeyboardInterrupt as interruption:
            if isinstance(interruption, Terminated) or not _ended_turn(session, flow):
                raise
        except UndoWanted as wanted:
            _undo_turn(session, flow, read_only=wanted.read_only)


def _run_through_pauses(session: Session, flow: Flow) -> State:
    while True:
        try:
            return orchestrator.run(session, flow)
        except Stopped:
            answer = _answer_to_pause(session)
        if answer.choice == "stop":
            raise Stopped
        if words := answer.text.strip():
            session.inbox.post_message(session.intake.utterance(words))
            _restart_if_unpaid(session)


def _answer_to_pause(session: Session) -> Answer:
    """Raises Stopped if it was no pause, or if a stop arrives meanwhile."""
    while session.inbox.take_pause():
        answer = session.frontend.ask(_PAUSED, withdrawn=session.inbox.news)
        if answer and answer.choice == "change":
            answer = session.frontend.ask(_WHAT_TO_DO, withdrawn=session.inbox.news)
        if answer:
            return answer
    raise Stopped


def _restart_if_unpaid(session: Session) -> None:
    """Some agents listen only as their step begins."""
    record = session.project.record
    step = record.history.unfinished
    if step and not any(each.kind == "model" and each.finished for each in record.effects.of_step(step.id)):
        snapshot.abandon_open_step(session.project)


def _ended_turn(session: Session, flow: Flow) -> bool:
    """False outside a chat, and at the chat's own prompt."""
    project = session.project
    record, history = project.record, project.record.history
    record.drop_uncommitted()
    state, step, waiting = record.present_state, history.unfinished, history.pending_question()
    is_at_prompt = waiting is not None and Question.model_validate(waiting.request).recall is not None
    if step is None or is_at_prompt or not (state.job.rules.converses and session.frontend.present):
        return False
    # Once the commit is made, the step only has to note that.
    if snapshot.own_commit(project, step):
        return True
    _throw_step_away(session)
    if state.work.task:
        with record.transaction():
            snapshot.append(project, INTERRUPTED, "You", "Ctrl-C", Trees.of(history.head)).next = flow.ending_turn
    return True


def _undo_turn(session: Session, flow: Flow, *, read_only: bool) -> None:
    project, record = session.project, session.project.record
    chat = record.present_state.job.id
    _throw_step_away(session)
    user = User(session.frontend, assume_yes=session.assume_yes or not session.frontend.present)
    try:
        agreed_moves.move(user, session, flow, UNDO, None, to_undo)
    except PilotError as error:
        session.frontend.show(Note(text=str(error), warning=True))
    # To undo its only turn is to undo the chat, and the user means to go on talking.
    if record.present_state.job.id != chat:
        jobs.begin(session, Job(kind="chat"), flow, caps=record.history.job(chat).caps)
    if (state := record.present_state).chat.read_only != read_only:
        with record.transaction():
            step = snapshot.append(project, INTERRUPTED, "You", "the mode stays", Trees.of(record.history.head))
            step.state = record.content.put_state(state.but(chat=state.chat.but(read_only=read_only)))


def _throw_step_away(session: Session) -> None:
    """It stays on record, and no later step takes up its answers or its messages."""
    record = session.project.record
    snapshot.abandon_open_step(session.project)
    with record.transaction():
        record.history.branch.open_id = None
        orchestrator.close_messages(session)
