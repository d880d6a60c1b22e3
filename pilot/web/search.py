"""Finds text in the stored conversations, and the call in which each message first appeared."""

import json
import re
from dataclasses import dataclass

from sqlalchemy import ColumnElement, SQLColumnExpression, func, literal_column, or_, select

from pilot.llm.messages import Message
from pilot.store.record import Record
from pilot.store.tables import Call, MessageRow, Step
from pilot.web.formats import arguments

PAGE = 30
LONGEST_QUERY = 200
_AROUND = 110


@dataclass(frozen=True)
class Hit:
    message: str
    role: str
    excerpt: str
    call: Call
    step: Step


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    more: bool


def search(record: Record, query: str, role: str, page: int) -> Found:
    """Newest first, whatever the case of the letters."""
    tool_calls = func.json_extract(MessageRow.parts, "$.tool_calls")
    # Arguments are JSON inside JSON, so a quote in them is escaped twice.
    escaped = json.dumps(json.dumps(query, ensure_ascii=False)[1:-1], ensure_ascii=False)[1:-1]
    matching = select(MessageRow.hash).where(or_(_holds(MessageRow.text, query), _holds(tool_calls, escaped)))
    if role:
        matching = matching.where(MessageRow.role == role)
    window = matching.order_by(literal_column("rowid").desc()).offset((page - 1) * PAGE).limit(PAGE + 1)
    names = record.session.scalars(window).all()
    first_calls = _first_calls(record) if names else {}
    hits = []
    for name in names[:PAGE]:
        if call := name in first_calls and record.calls.get(first_calls[name]):
            message = record.calls.message(name)
            hits.append(Hit(name, message.role, _excerpt(message, query), call, record.history.step(call.step_id)))
    return Found(hits, len(names) > PAGE)


def _holds(column: SQLColumnExpression[str], text: str) -> ColumnElement[bool]:
    if text.isascii():
        return column.contains(text, autoescape=True)
    # LIKE knows the cases of ASCII only.
    return column.bool_op("GLOB")(f"*{''.join(map(_either_case, text))}*")


def _either_case(character: str) -> str:
    cases = {each for each in (character, character.lower(), character.upper()) if len(each) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character


def _first_calls(record: Record) -> dict[str, int]:
    database = record.session.connection()
    parents = dict(database.execute(select(MessageRow.hash, MessageRow.parent)).all())
    first: dict[str, int] = {}
    name: str | None
    for call, name in database.execute(select(Call.id, func.coalesce(Call.reply, Call.prompt)).order_by(Call.id)).all():
        while name is not None and name not in first:
            first[name], name = call, parents.get(name)
    return first


def _excerpt(message: Message, query: str) -> str:
    calls = (f"{call.name} {' '.join(value for _, value in arguments(call.arguments))}" for call in message.tool_calls)
    text = "\n".join([message.text, *calls])
    match = re.search(re.escape(query), text, re.IGNORECASE)
    start, stop = (max(match.start() - _AROUND, 0), match.end() + _AROUND) if match else (0, 2 * _AROUND)
    return "…" * (start > 0) + text[start:stop].strip() + "…" * (stop < len(text))
