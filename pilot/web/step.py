"""Everything about one step."""

from dataclasses import dataclass

from sqlalchemy import select

from pilot.schema.checks import Result
from pilot.schema.events import Checked, Event, Spending
from pilot.schema.questions import Question
from pilot.store.record import Record
from pilot.store.tables import Call, FixRow, Lesson, MarkerRow, Step
from pilot.timeline.step_contents import events_of, parent_of
from pilot.web.changes import Changes, changes_of
from pilot.web.conversations import Exchange, exchanges
from pilot.web.graph import ancestry, parents, standings, tip

_SHOWN_ELSEWHERE = ("step", "call", "verdicts", "check", "alternatives", "attempt", "hand_edit")


@dataclass(frozen=True)
class StepPage:
    step: Step
    standing: str
    on_current_line: bool
    task: str
    previous: Step | None
    following: Step | None
    forks: list[Step]
    """Its other children."""
    spent: Spending
    markers: list[MarkerRow]
    lessons: list[str]
    question: Question | None
    events: list[Event]
    results: list[Result]
    changes: Changes
    alternatives: list[FixRow]
    exchanges: list[Exchange]


def step_page(record: Record, step_id: int) -> StepPage:
    history, database = record.history, record.session
    step = history.step(step_id)
    current = ancestry(parents(record), tip(record).id)
    children = database.scalars(select(Step).where(Step.parent_id == step.id)).all()
    children = sorted(children, key=lambda child: (child.id in current, child.status != "abandoned", child.id))
    previous = parent_of(record, step)
    following = children.pop() if children else None
    state = record.content.state(step.state)
    debugging = state.work.debugging or (previous and record.content.state(previous.state).work.debugging)
    tried = select(FixRow).filter_by(episode_id=debugging.episode if debugging else 0).order_by(FixRow.id)
    asking = [each for each in history.effects(step.id) if each.kind == "question" and not each.finished]
    events = events_of(record, step)
    return StepPage(
        step=step,
        standing=standings(record, [step])[step.id],
        on_current_line=step.id in current,
        task=next((f"{task.id}. {task.title}" for task in state.tasks if task.id == step.task), ""),
        previous=previous,
        following=following,
        forks=children,
        spent=record.calls.spent(Call.step_id == step.id),
        markers=list(database.scalars(select(MarkerRow).filter_by(step_id=step.id))),
        lessons=list(database.scalars(select(Lesson.text).filter_by(step_id=step.id))),
        question=Question.model_validate(asking[0].request) if asking and step.status == "open" else None,
        events=[event for event in events if event.type not in _SHOWN_ELSEWHERE],
        results=[event.result for event in events if isinstance(event, Checked)],
        changes=changes_of(record, step, following),
        alternatives=list(database.scalars(tried)),
        exchanges=exchanges(record, step.id),
    )
