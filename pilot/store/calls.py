"""Conversations with models, and what they cost."""

from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from typing import Any

from sqlalchemy import func, literal_column, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Session

from pilot.base.data import digest, to_json
from pilot.llm.messages import Message, Reply, Request, Usage
from pilot.schema.events import Spending
from pilot.store.content import Content
from pilot.store.tables import Call, MessageRow, Step

_TOTALS = (
    # An attempt that was turned away costs nothing, and is not counted.
    func.total(Call.reply.is_not(None) | (Call.input_tokens > 0)),
    func.total(Call.input_tokens),
    func.total(Call.cache_read_tokens),
    func.total(Call.output_tokens),
    func.total(Call.cost),
    func.total(Call.cost.is_(None) & (Call.input_tokens > 0)),
    func.total(Call.seconds),
)


class Calls:
    def __init__(self, session: Session, content: Content) -> None:
        self._session = session
        self._content = content

    def add(
        self,
        step: Step,
        agent: str,
        model: str,
        request: Request,
        *,
        reply: Reply | None,
        usage: Usage,
        cost: float | None,
        seconds: float,
        error: str = "",
    ) -> Call:
        prompt = self.put_messages(request.messages)
        call = Call(
            step_id=step.id,
            job_id=step.job_id,
            task=step.task,
            agent=agent,
            model=model,
            prompt=prompt,
            options=self._content.put_document(request.model_dump(exclude={"messages"}, exclude_defaults=True)),
            reply=reply and self.put_messages([reply.message], after=prompt),
            raw=reply.raw if reply else "",
            reasoning=reply.reasoning if reply else "",
            stop=reply and reply.stop,
            error=error,
            input_tokens=usage.input,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            output_tokens=usage.output,
            reasoning_tokens=usage.reasoning,
            cost=cost,
            seconds=seconds,
        )
        self._session.add(call)
        self._session.flush()
        return call

    def put_messages(self, messages: Sequence[Message], after: str | None = None) -> str:
        rows = []
        for message in messages:
            parts = message.model_dump(exclude={"role", "text"}, exclude_defaults=True) or None
            name = digest(to_json([after, message.role, message.text, parts]))
            rows.append({"hash": name, "parent": after, "role": message.role, "text": message.text, "parts": parts})
            after = name
        self._session.connection().execute(insert(MessageRow).on_conflict_do_nothing(), rows)
        return str(after)

    def message(self, name: str) -> Message:
        return _message(self._session.get_one(MessageRow, name))

    def conversation(self, last: str | None) -> tuple[Message, ...]:
        return tuple(self.since(last, ())[1].values())

    def since(self, last: str | None, known: Container[str | None]) -> tuple[str | None, dict[str, Message]]:
        """The last message of a conversation that is `known`, and by their hashes those that follow it."""
        rows: dict[str, MessageRow] = {}
        while last is not None and last not in rows and last not in known:
            rows[last] = self._session.get_one(MessageRow, last)
            last = rows[last].parent
        return last, {name: _message(row) for name, row in reversed(rows.items())}

    def get(self, call_id: int) -> Call | None:
        return self._session.get(Call, call_id)

    def of_step(self, step_id: int) -> Sequence[Call]:
        return self._session.scalars(select(Call).where(Call.step_id == step_id).order_by(Call.id)).all()

    def request(self, call: Call) -> Request:
        return Request(messages=self.conversation(call.prompt), **self._content.document(call.options))

    def reply(self, call_id: int) -> Reply:
        call = self._session.get_one(Call, call_id)
        return Reply.model_validate({"message": self.message(str(call.reply)), "stop": call.stop})

    def spent(self, **where: object) -> Spending:
        return _spending(self._session.execute(select(*_TOTALS).select_from(Call).filter_by(**where)).one())

    def spent_by(self, column: str, first: int = 0, last: int = 2**62, **where: object) -> dict[Any, Spending]:
        """For the steps from `first` to `last`, in the order of each group's first call."""
        totals = select(getattr(Call, column), *_TOTALS).where(Call.step_id.between(first, last)).filter_by(**where)
        rows = self._session.execute(totals.group_by(column).order_by(func.min(Call.id)))
        return {key: _spending(sums) for key, *sums in rows}

    def newest_messages(self, role: str) -> Iterator[tuple[str, str, str, str | None]]:
        """The hash, role, text and tool calls of each."""
        tool_calls = func.json_extract(MessageRow.parts, "$.tool_calls")
        found = select(MessageRow.hash, MessageRow.role, MessageRow.text, tool_calls)
        found = found.where(*([MessageRow.role == role] if role else [])).order_by(literal_column("rowid").desc())
        with closing(self._session.connection().execute(found)) as rows:
            yield from rows

    def first_calls(self) -> dict[str, int]:
        """For each message, the call in which it first appeared."""
        execute = self._session.connection().execute
        parents = dict(execute(select(MessageRow.hash, MessageRow.parent)).all())
        first: dict[str, int] = {}
        name: str | None
        for call, name in execute(select(Call.id, func.coalesce(Call.reply, Call.prompt)).order_by(Call.id)).all():
            while name is not None and name not in first:
                first[name], name = call, parents.get(name)
        return first


def _message(row: MessageRow) -> Message:
    return Message.model_validate({"role": row.role, "text": row.text, **(row.parts or {})})


def _spending(totals: Sequence[Any]) -> Spending:
    return Spending(**dict(zip(Spending.model_fields, totals, strict=True)))
