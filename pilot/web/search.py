"""Finds text in the stored conversations, and the call in which each message first appeared."""

import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import func, literal_column, select

from pilot.store.record import Record
from pilot.store.tables import Call, MessageRow, Step
from pilot.web.formats import arguments, pieces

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
    matches = list(islice(_matches(record, query, role), (page - 1) * PAGE, page * PAGE + 1))
    first_calls = _first_calls(record) if matches else {}
    hits = []
    for name, speaker, text in matches[:PAGE]:
        if call := name in first_calls and record.calls.get(first_calls[name]):
            hits.append(Hit(name, speaker, _excerpt(text, query), call, record.history.step(call.step_id)))
    return Found(hits, len(matches) > PAGE)


def _matches(record: Record, query: str, role: str) -> Iterator[tuple[str, str, str]]:
    """Newest first. Not by LIKE, which knows the cases of ASCII only and cannot see through JSON's escapes."""
    tool_calls = func.json_extract(MessageRow.parts, "$.tool_calls")
    messages = select(MessageRow.hash, MessageRow.role, MessageRow.text, tool_calls)
    messages = messages.where(*([MessageRow.role == role] if role else [])).order_by(literal_column("rowid").desc())
    wanted = query.lower()
    with closing(record.session.connection().execute(messages)) as rows:
        for name, speaker, text, calls in rows:
            for call in json.loads(calls) if calls else ():
                text += f"\n{call['name']} {' '.join(value for _, value in arguments(call['arguments']))}"
            if wanted in text.lower():
                yield name, speaker, text


def _first_calls(record: Record) -> dict[str, int]:
    database = record.session.connection()
    parents = dict(database.execute(select(MessageRow.hash, MessageRow.parent)).all())
    first: dict[str, int] = {}
    name: str | None
    for call, name in database.execute(select(Call.id, func.coalesce(Call.reply, Call.prompt)).order_by(Call.id)).all():
        while name is not None and name not in first:
            first[name], name = call, parents.get(name)
    return first


def _excerpt(text: str, query: str) -> str:
    before, *found = pieces(text, query)
    at = len(before) if found else 0
    start, stop = max(at - _AROUND, 0), at + len(query) + _AROUND
    return "…" * (start > 0) + text[start:stop].strip() + "…" * (stop < len(text))
