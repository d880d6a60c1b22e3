"""Everything about one step."""

from dataclasses import dataclass

from pilot.schema.checks import Result
from pilot.schema.events import Checked, Event, Spending
from pilot.schema.questions import Question
from pilot.schema.state import Fix
from pilot.store.record import Record
from pilot.store.tables import MarkerRow, Step
from pilot.timeline.step_contents import events_of, parent_of
from pilot.timeline.views.conversations import Exchange, exchanges
from pilot.timeline.views.step import fixes_of
from pilot.web.changes import Changes, changes_of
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
    alternatives: list[Fix]
    exchanges: list[Exchange]


def step_page(record: Record, step_id: int) -> StepPage:
    history = record.history
    step = history.step(step_id)
    current = ancestry(parents(record), tip(record).id)
    children = sorted(
        history.steps(parent_id=step.id), key=lambda child: (child.id in current, child.status != "abandoned", child.id)
    )
    previous = parent_of(record, step)
    following = children.pop() if children else None
    state = record.content.state(step.state)
    asking = [each for each in record.effects.of_step(step.id) if each.kind == "question" and not each.finished]
    events = events_of(record, step)
    return StepPage(
        step=step,
        standing=standings(record, [step])[step.id],
        on_current_line=step.id in current,
        task=next((f"{task.id}. {task.title}" for task in state.tasks if task.id == step.task), ""),
        previous=previous,
        following=following,
        forks=children,
        spent=record.calls.spent(step_id=step.id),
        markers=list(history.markers(step.id, step.id)),
        lessons=record.fixes.lessons(step_id=step.id),
        question=Question.model_validate(asking[0].request) if asking and step.status == "open" else None,
        events=[event for event in events if event.type not in _SHOWN_ELSEWHERE],
        results=[event.result for event in events if isinstance(event, Checked)],
        changes=changes_of(record, step, following),
        alternatives=fixes_of(record, step),
        exchanges=exchanges(record, step.id),
    )
