"""Everything that the record holds about one step."""

from collections.abc import Iterator
from typing import Literal

from pilot.base.data import Data
from pilot.base.text import well_formed
from pilot.files.file import Change
from pilot.files.hunks import hunks_of, unified
from pilot.llm.messages import Message
from pilot.schema.checks import Result
from pilot.schema.events import Checked, Event, Spending, Swept, TaskReview
from pilot.schema.plan import Decision
from pilot.schema.questions import Answer, Question
from pilot.schema.state import Fix, Verdict
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import events_of, own_change, verdicts_of
from pilot.timeline.views.alternatives import alternatives
from pilot.timeline.views.conversations import exchanges
from pilot.timeline.views.lines import Lines
from pilot.timeline.views.status import timestamp


class ModelCall(Data):
    call: int
    agent: str
    model: str
    spent: Spending
    continues: int | None
    """The earlier call of this step whose messages come before these."""
    messages: tuple[Message, ...]
    reply: Message | None
    reasoning: str
    stop: str | None
    error: str


class Asked(Data):
    question: Question
    answer: Answer | None


class Ran(Data):
    command: str
    status: int | None = None
    """None if it was interrupted."""
    stdout: str = ""
    stderr: str = ""


class Marked(Decision):
    name: str
    kind: str
    by: str


class FileStat(Data):
    path: str
    added: int
    removed: int


class Details(Data):
    type: Literal["step_details"] = "step_details"
    step: int
    parent: int | None
    name: str
    agent: str
    status: str
    title: str
    at: str
    task: str | None
    commit: str | None
    spent: Spending
    markers: tuple[Marked, ...]
    calls: tuple[ModelCall, ...]
    questions: tuple[Asked, ...]
    verdicts: tuple[Verdict, ...]
    commands: tuple[Ran, ...]
    checks: tuple[Result, ...]
    alternatives: tuple[Fix, ...]
    failures: tuple[str, ...]
    """Effects that failed, and why."""
    events: tuple[Event, ...]
    change: str
    """Whether the diff was written, proposed or committed; or adopted, and then left out, at the first step."""
    diff: str

    @property
    def screenshots(self) -> list[str]:
        sweeps = [event.sweep if isinstance(event, TaskReview) else event for event in self.events]
        pages = [page.image for each in sweeps if isinstance(each, Swept) for page in each.pages]
        return list(dict.fromkeys([*(blob for result in self.checks for blob in result.screenshots), *pages]))


def details(record: Record, step: Step) -> Details:
    events, effects = events_of(record, step), record.effects.of_step(step.id)
    state = record.content.state(step.state)
    kind, changes = own_change(record, step) if step.parent_id else ("adopted", [])
    markers = record.history.markers(step.id, step.id)
    return Details(
        step=step.id,
        parent=step.parent_id,
        name=step.name,
        agent=step.agent,
        status=step.status,
        title=step.title,
        at=timestamp(step.at),
        task=next((task.title for task in state.tasks if task.id == (step.task or state.work.task)), None),
        commit=step.git_commit,
        spent=record.calls.spent(step_id=step.id),
        markers=tuple(Marked.model_validate(each, from_attributes=True) for each in markers),
        calls=tuple(_model_calls(record, step)),
        questions=tuple(
            Asked(question=each.request, answer=each.result)
            for each in effects
            if each.kind == "question" and each.request
        ),
        verdicts=tuple(verdicts_of(record, step)),
        commands=tuple(
            Ran.model_validate({"command": each.request, **(each.result or {})})
            for each in effects
            if each.kind in ("command", "own command")
        ),
        checks=tuple(event.result for event in events if isinstance(event, Checked)),
        alternatives=tuple(each.fix for each in alternatives(record, step, Lines(record))),
        failures=tuple(f"{each.kind}: {each.error}" for each in effects if each.error),
        events=tuple(events),
        change=kind,
        diff=unified(changes),
    )


def file_stat(change: Change) -> FileStat:
    hunks = hunks_of(change)
    added, removed = sum(hunk.added for hunk in hunks), sum(hunk.removed for hunk in hunks)
    return FileStat(path=well_formed(change.path), added=added, removed=removed)


def _model_calls(record: Record, step: Step) -> Iterator[ModelCall]:
    earlier = None
    for exchange in exchanges(record, step.id):
        call = exchange.call
        new = tuple(message for name, message in exchange.messages.items() if name != call.reply)
        yield ModelCall(
            call=call.id,
            agent=call.agent,
            model=call.model,
            spent=record.calls.spent(id=call.id),
            continues=earlier if exchange.follows_on else None,
            messages=new if exchange.follows_on else record.calls.conversation(call.prompt),
            reply=record.calls.message(call.reply) if call.reply else None,
            reasoning=call.reasoning,
            stop=call.stop,
            error=call.error,
        )
        earlier = call.id
