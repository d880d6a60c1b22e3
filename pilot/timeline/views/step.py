"""Everything that the record holds about one step."""

from typing import Literal

from sqlalchemy import or_, select

from pilot.base.data import Data
from pilot.base.text import well_formed
from pilot.files.file import Change
from pilot.files.hunks import hunks_of, unified
from pilot.llm.messages import Message
from pilot.schema.checks import Result
from pilot.schema.events import Checked, Event, Judged, Spending
from pilot.schema.questions import Answer, Question
from pilot.schema.state import Decision, Verdict
from pilot.store.record import Record
from pilot.store.tables import Call, Effect, FixRow, Step
from pilot.timeline.step_contents import events_of, own_change
from pilot.timeline.views.status import timestamp


class Exchange(Data):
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


class StoredFix(Data):
    id: int
    title: str
    plan: str
    hypothesis: str
    outcome: str
    tried_in: int | None
    result: str
    diff: str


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
    calls: tuple[Exchange, ...]
    questions: tuple[Asked, ...]
    verdicts: tuple[Verdict, ...]
    commands: tuple[Ran, ...]
    checks: tuple[Result, ...]
    alternatives: tuple[StoredFix, ...]
    events: tuple[Event, ...]
    change: str
    """Whether the diff was written, proposed or committed; or adopted, and then left out, at the first step."""
    diff: str

    @property
    def screenshots(self) -> list[str]:
        return list(dict.fromkeys(blob for result in self.checks for blob in result.screenshots))


def details(record: Record, step: Step) -> Details:
    events, effects = events_of(record, step), record.history.effects(step.id)
    state = record.content.state(step.state)
    kind, changes = own_change(record, step) if step.parent_id else ("adopted", [])
    markers = (each for each in record.history.markers() if each.step_id == step.id)
    episodes = [step.id, *([state.work.debugging.episode] if step.agent == "Debugger" and state.work.debugging else [])]
    fixes = select(FixRow).where(or_(FixRow.episode_id.in_(episodes), FixRow.tried_in == step.id))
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
        spent=record.calls.spent(Call.step_id == step.id),
        markers=tuple(Marked.model_validate(each, from_attributes=True) for each in markers),
        calls=_exchanges(record, step, [each for each in effects if each.kind == "model"]),
        questions=tuple(
            Asked(question=each.request, answer=each.result)
            for each in effects
            if each.kind == "question" and each.request
        ),
        verdicts=tuple(verdict for event in events if isinstance(event, Judged) for verdict in event.verdicts),
        commands=tuple(
            Ran.model_validate({"command": each.request, **(each.result or {})})
            for each in effects
            if each.kind == "command"
        ),
        checks=tuple(event.result for event in events if isinstance(event, Checked)),
        alternatives=tuple(
            StoredFix.model_validate(each, from_attributes=True)
            for each in record.session.scalars(fixes.order_by(FixRow.id))
        ),
        events=tuple(events),
        change=kind,
        diff=unified(changes),
    )


def file_stat(change: Change) -> FileStat:
    hunks = hunks_of(change)
    added, removed = sum(hunk.added for hunk in hunks), sum(hunk.removed for hunk in hunks)
    return FileStat(path=well_formed(change.path), added=added, removed=removed)


def _exchanges(record: Record, step: Step, effects: list[Effect]) -> tuple[Exchange, ...]:
    # A step that was run afresh uses calls that its abandoned run paid for.
    used = (record.calls.get(each.result["call"]) for each in effects if "call" in (each.result or {}))
    calls = {call.id: call for call in (*filter(None, used), *record.calls.of_step(step.id))}
    exchanges: list[Exchange] = []
    earlier: tuple[Message, ...] = ()
    for _, call in sorted(calls.items()):
        messages = record.calls.conversation(call.prompt)
        reply = record.calls.message(call.reply) if call.reply else None
        continues = bool(earlier) and messages[: len(earlier)] == earlier
        exchanges.append(
            Exchange(
                call=call.id,
                agent=call.agent,
                model=call.model,
                spent=record.calls.spent(Call.id == call.id),
                continues=exchanges[-1].call if continues else None,
                messages=messages[len(earlier) :] if continues else messages,
                reply=reply,
                reasoning=call.reasoning,
                stop=call.stop,
                error=call.error,
            )
        )
        earlier = (*messages, reply) if reply else messages
    return tuple(exchanges)
