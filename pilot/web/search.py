"""Finds text in the stored conversations, and the call in which each message first appeared."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from pilot.store.record import Record
from pilot.store.tables import Call, Step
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
    first_calls = record.calls.first_calls() if matches else {}
    hits = []
    for name, speaker, text in matches[:PAGE]:
        if call := name in first_calls and record.calls.get(first_calls[name]):
            hits.append(Hit(name, speaker, _excerpt(text, query), call, record.history.step(call.step_id)))
    return Found(hits, len(matches) > PAGE)


def _matches(record: Record, query: str, role: str) -> Iterator[tuple[str, str, str]]:
    """Newest first. Not by LIKE, which knows the cases of ASCII only and cannot see through JSON's escapes."""
    wanted = query.lower()
    for name, speaker, text, calls in record.calls.newest_messages(role):
        for call in json.loads(calls) if calls else ():
            text += f"\n{call['name']} {' '.join(value for _, value in arguments(call['arguments']))}"
        if wanted in text.lower():
            yield name, speaker, text


def _excerpt(text: str, query: str) -> str:
    before, *found = pieces(text, query)
    at = len(before) if found else 0
    start, stop = max(at - _AROUND, 0), at + len(query) + _AROUND
    return "…" * (start > 0) + text[start:stop].strip() + "…" * (stop < len(text))
