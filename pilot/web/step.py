"""Everything about one step."""

from pilot.schema.events import Checked
from pilot.schema.questions import Question
from pilot.store.record import Record
from pilot.timeline.step_contents import events_of, parent_of
from pilot.timeline.views.alternatives import alternatives
from pilot.timeline.views.conversations import exchanges
from pilot.timeline.views.server_calls import server_calls
from pilot.web.changes import Changes
from pilot.web.standing import Standing

_SHOWN_ELSEWHERE = ("step", "call", "verdicts", "check", "alternatives", "attempt", "hand_edit")


class StepPage:
    def __init__(self, record: Record, standing: Standing, step_id: int) -> None:
        history, lines = record.history, standing.lines
        self.step = step = history.step(step_id)
        self.status = standing.of([step])[step.id]
        self.is_running = standing.is_running
        self.is_tip = step.id == lines.tip.id
        self.is_aside = lines.is_aside(step.id)
        self.branch = "" if step.id in lines.current or step.status == "abandoned" else lines.branches.get(step.id, "")
        """Where it is not the current one."""
        self.branches = lines.branches
        children = history.steps(parent_id=step.id)
        unfinished = [each.id for each in children if each.status != "done"]
        following = lines.following(step.id) or max(unfinished, default=None)
        self.previous = parent_of(record, step)
        self.following = history.step(following) if following else None
        self.forks = [each for each in children if each.id != following]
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
        self.alternatives = alternatives(record, step, lines)
        self.server_calls = server_calls(record, step.id)
        self.exchanges = exchanges(record, step.id)
