"""What `pilot resume` does before the steps go on."""

from collections.abc import Mapping

from pilot.base.errors import UsageError
from pilot.context.questions import answer_key
from pilot.context.session import Session
from pilot.schema.questions import Question
from pilot.store.tables import JobRow
from pilot.timeline.moves import moves, plan


def set_caps(session: Session, caps: Mapping[str, object]) -> None:
    record = session.project.record
    with record.transaction() as database:
        job = database.get_one(JobRow, record.history.head.job_id)
        job.caps = {**job.caps, **caps}


def prepare_answer(session: Session, typed: str, question_id: str | None) -> None:
    effect = session.project.record.history.pending_question()
    if effect is None:
        raise UsageError("No question is waiting, so there is nothing to answer. Run `pilot resume` without --answer.")
    question = Question.model_validate(effect.request)
    if question_id not in (None, question.id):
        raise UsageError(
            f"That answer is for {question_id}, but the waiting question is {question.id}: {question.text}"
        )
    session.prepared[answer_key(effect)] = question.read(typed)


def retry_if_stuck(session: Session) -> None:
    """To resume a stuck build unattended is to ask for another try."""
    effect = session.project.record.history.pending_question()
    if effect and (question := Question.model_validate(effect.request)).stuck and question.recommended == "retry":
        session.prepared[answer_key(effect)] = question.recommendation()


def take_up_paused_fix(session: Session) -> None:
    """Bring back the progress that was taken off the files when a cap or the model stopped it."""
    record = session.project.record
    job = record.content.state(record.history.head.state).job
    if record.history.head.next is None and job.paused_at:
        moves.settle(session)
        route = plan.to_target(session.project, str(job.paused_at), keep_mine=True)
        moves.finish(session, moves.begin(session, route))
        with record.transaction():
            record.history.branch.open_id = job.paused_at
