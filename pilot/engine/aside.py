"""Answers a question while another process builds. It needs no lock: it reads snapshots, and moves no branch."""

from pilot.base.errors import Waiting
from pilot.context.context import Context
from pilot.context.journal import Journal
from pilot.context.session import Session
from pilot.engine import orchestrator
from pilot.engine.steps import Flow
from pilot.schema.attachments import Utterance
from pilot.schema.questions import Unanswered
from pilot.schema.state import Job, Work
from pilot.store.tables import JobRow


def ask_aside(session: Session, flow: Flow, question: Utterance, caps: dict[str, object]) -> None:
    record, history = session.project.record, session.project.record.history
    name = str(flow.entrances["ask"])
    kind = flow.steps[name]
    with record.transaction():
        row = record.add(JobRow(kind="ask", text=question.text, caps=caps))
        job = Job(id=row.id, kind="ask", text=question.text, commits=False, is_aside=True)
        state = record.present_state.but(job=job, wish=question.text, arriving=question.attachments, work=Work())
        step = history.child_of(history.head, name, kind.agent, kind.traits)
        step.job_id, step.state, step.next, step.title = row.id, record.content.put_state(state), None, question.text
    journal = Journal(session, step)
    try:
        orchestrator.perform(kind, journal, Context(journal, flow.team_tools))
    except Waiting as waiting:
        # `pilot answer` would reach the build, and not this.
        raise Unanswered(f"“{waiting}” needs an answer. Ask again in a terminal, or with --yes.") from None
