"""Conversations with models, and what they cost."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import InstrumentedAttribute, Session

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
        rows: dict[str, MessageRow] = {}
        while last is not None and last not in rows:
            rows[last] = self._session.get_one(MessageRow, last)
            last = rows[last].parent
        return tuple(_message(row) for row in reversed(rows.values()))

    def get(self, call_id: int) -> Call | None:
        return self._session.get(Call, call_id)

    def of_step(self, step_id: int) -> Sequence[Call]:
        return self._session.scalars(select(Call).where(Call.step_id == step_id).order_by(Call.id)).all()

    def request(self, call: Call) -> Request:
        return Request(messages=self.conversation(call.prompt), **self._content.document(call.options))

    def reply(self, call_id: int) -> Reply:
        call = self._session.get_one(Call, call_id)
        return Reply.model_validate({"message": self.message(str(call.reply)), "stop": call.stop})

    def spent(self, *conditions: ColumnElement[bool]) -> Spending:
        return _spending(self._session.execute(select(*_TOTALS).where(*conditions)).one())

    def spent_by(self, column: InstrumentedAttribute[Any], *conditions: ColumnElement[bool]) -> dict[Any, Spending]:
        totals_by = select(column, *_TOTALS).where(*conditions).group_by(column)
        rows = self._session.execute(totals_by.order_by(func.min(Call.id)))
        return {key: _spending(totals) for key, *totals in rows}


def _message(row: MessageRow) -> Message:
    return Message.model_validate({"role": row.role, "text": row.text, **(row.parts or {})})


def _spending(totals: Sequence[Any]) -> Spending:
    return Spending(**dict(zip(Spending.model_fields, totals, strict=True)))
