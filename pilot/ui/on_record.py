"""What an app's page needs from the record. It is read after every commit, so it reads no more than that."""

from dataclasses import dataclass
from itertools import islice

from pilot.comparison.sides import branch_left
from pilot.context.inbox import Inbox
from pilot.context.reviews import REVIEW_STEPS
from pilot.project.project import Project
from pilot.schema.attachments import Utterance
from pilot.schema.events import Spending
from pilot.schema.questions import Question
from pilot.schema.settings import Settings
from pilot.schema.state import State
from pilot.schema.steps import MOVES, Trait
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.ui.story import Passage, passage_of
from pilot.ui.templates import fragment

_MOST_STEPS = 200


@dataclass(frozen=True)
class Drawn:
    passage: Passage
    html: str
    can_be_undone: bool
    is_first: bool


@dataclass(frozen=True)
class OnRecord:
    state: State
    line: list[Drawn]
    """The latest steps that lead to the present, oldest first."""
    is_unfinished: bool
    question: Question | None
    """Unless an answer to it is on its way."""
    review: int | None
    """The step in which a change is up for review."""
    unheard: list[str]
    spent: Spending
    caps: Settings
    newest_step: int
    branch_left: str | None


def on_record(project: Project, settings: Settings, earlier: OnRecord | None) -> OnRecord:
    record, inbox = project.record, Inbox(project)
    history = record.history
    head, unfinished, pending, move = history.head, history.unfinished, history.pending_question(), history.last_move()
    is_asking = pending and not inbox.has_answer_for({pending.step_id})
    return OnRecord(
        state=record.content.state(head.state),
        line=_line(record, unfinished or head, earlier.line if earlier else []),
        is_unfinished=head.next is not None or bool(move and not move.finished),
        question=Question.model_validate(pending.request) if pending and is_asking else None,
        review=unfinished.id if unfinished and unfinished.name in REVIEW_STEPS else None,
        unheard=[Utterance.model_validate(letter.body).text for letter in inbox.messages()],
        spent=record.calls.spent(job_id=head.job_id),
        caps=settings.model_copy(update=history.job(head.job_id).caps),
        newest_step=history.newest_id,
        branch_left=branch_left(history),
    )


def _line(record: Record, tip: Step, earlier: list[Drawn]) -> list[Drawn]:
    """Of an earlier line, only the newest step can have gained events."""
    settled, fresh = earlier[:-1], list[Drawn]()
    for step in islice(record.history.line(tip), _MOST_STEPS):
        if settled and step.id == settled[-1].passage.step:
            return [*settled, *reversed(fresh)][-_MOST_STEPS:]
        passage, can_be_undone = passage_of(record, step), step.has(Trait.STARTS_UNIT) or step.name in MOVES
        fresh.append(Drawn(passage, fragment("passage", passage=passage), can_be_undone, step.parent_id is None))
    return fresh[::-1]
