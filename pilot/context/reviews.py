"""The change that is up for review, as another thread or process sees it, and the one answer to all of it."""

from dataclasses import dataclass

from pilot.base.errors import UsageError
from pilot.context.inbox import Inbox
from pilot.context.intake import Intake
from pilot.files.file import Change
from pilot.files.review import beyond, marked, to_read
from pilot.schema.attachments import Attachment
from pilot.schema.questions import Answer, Question, Review
from pilot.schema.state import State
from pilot.store.history import Trees
from pilot.store.record import Record
from pilot.store.tables import Step

NOT_UNDER_REVIEW = "This change is no longer up for review."
REVIEW_STEPS = ("approve_task", "chat_review")


@dataclass(frozen=True)
class UnderReview:
    step: Step
    state: State
    trees: Trees

    def changes(self, record: Record) -> list[Change]:
        content, (base, disk) = record.content, (self.trees.base, self.trees.disk)
        file = content.file
        approved = [Change(each.path, file(each.before), file(each.after)) for each in self.state.work.carried]
        changes = beyond(approved, content.changes(base, disk), lambda path: file(content.tree(disk).get(path)))
        return to_read(self.state, changes)


def under_review(record: Record) -> UnderReview | None:
    step = record.history.unfinished
    if step is None or step.status != "open" or step.name not in REVIEW_STEPS:
        return None
    return UnderReview(step, record.content.state(step.state), record.history.latest_trees())


def post_review(intake: Intake, review: Review, report: str = "") -> Question:
    """Answer with a mark for every hunk, a report, or both, whether or not a build is running."""
    if not (review.marks or report.strip()):
        raise UsageError("A review needs a mark for every hunk, or a report.")
    record, inbox = intake.project.record, Inbox(intake.project)
    with inbox.held():
        reviewed, effect = under_review(record), record.history.pending_question()
        if reviewed is None or effect is None:
            raise UsageError(f"{NOT_UNDER_REVIEW} Nothing was kept, dropped or sent.")
        question = Question.model_validate(effect.request)
        offers_hunks = any(option.id == "hunks" for option in question.options)
        if question.kind != "hunks" and not offers_hunks:
            raise UsageError(f"Another question is waiting, so nothing was sent. Answer it first: {question.text}")
        marked(reviewed.changes(record), review)
        answer = _taken_in(intake, review, report)
        inbox.post_answer(effect, answer.but(choices=("hunks",) if offers_hunks else ()))
    return question


def _taken_in(intake: Intake, review: Review, report: str) -> Answer:
    """Comments are messages like any other: they are redacted, and can attach files."""
    attachments: list[Attachment] = []

    def heard(text: str) -> str:
        said = intake.utterance(text.strip())
        attachments.extend(said.attachments)
        return said.text

    marks = [
        mark.but(comments=[each.but(text=heard(each.text)) for each in mark.comments if each.text.strip()])
        for mark in review.marks
    ]
    return Answer(text=heard(report), review=review.but(marks=marks), attachments=tuple(attachments))
