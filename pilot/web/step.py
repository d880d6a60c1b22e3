"""Everything about one step."""

from pilot.schema.events import Checked
from pilot.schema.questions import Question
from pilot.store.record import Record
from pilot.timeline.step_contents import events_of, parent_of
from pilot.timeline.views.conversations import exchanges
from pilot.timeline.views.step import fixes_of
from pilot.web.changes import Changes
from pilot.web.graph import ancestry, parents, statuses, tip

_SHOWN_ELSEWHERE = ("step", "call", "verdicts", "check", "alternatives", "attempt", "hand_edit")


class StepPage:
    def __init__(self, record: Record, step_id: int) -> None:
        history = record.history
        self.step = step = history.step(step_id)
        self.status = statuses(record, [step])[step.id]
        current = ancestry(parents(record), tip(record).id)
        self.on_current_line = step.id in current
        children = sorted(
            history.steps(parent_id=step.id), key=lambda each: (each.id in current, each.status != "abandoned", each.id)
        )
        self.previous = parent_of(record, step)
        self.following = children.pop() if children else None
        self.forks = children
        tasks = record.content.state(step.state).tasks
        self.task = next((f"{task.id}. {task.title}" for task in tasks if task.id == step.task), "")
        self.spent = record.calls.spent(step_id=step.id)
        self.markers = history.markers(step.id, step.id)
        self.lessons = record.fixes.lessons(step_id=step.id)
        asking = record.effects.open_question(step.id) if step.status == "open" else None
        self.question = Question.model_validate(asking.request) if asking else None
        events = events_of(record, step)
        self.events = [event for event in events if event.type not in _SHOWN_ELSEWHERE]
        self.results = [event.result for event in events if isinstance(event, Checked)]
        self.changes = Changes(record, step, self.following)
        self.alternatives = fixes_of(record, step)
        self.exchanges = exchanges(record, step.id)
