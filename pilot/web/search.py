"""Finds text in the stored conversations, and the call in which each message first appeared."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from pilot.store.record import Record
from pilot.store.tables import Call, Step
from pilot.web.formats import pattern_for, pieces, shown_arguments, shown_text, visible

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


def search(record: Record, query: str, role: str, page: int) -> tuple[list[Hit], bool]:
    """One page, and whether there is another."""
    matches = list(islice(_matches(record, query, role), (page - 1) * PAGE, page * PAGE + 1))
    first_calls = record.calls.first_calls() if matches else {}
    hits = []
    for name, speaker, text in matches[:PAGE]:
        if call := name in first_calls and record.calls.get(first_calls[name]):
            hits.append(Hit(name, speaker, _excerpt(text, query), call, record.history.step(call.step_id)))
    return hits, len(matches) > PAGE


def _matches(record: Record, query: str, role: str) -> Iterator[tuple[str, str, str]]:
    """Newest first, and in the text as a step's page shows it, which LIKE cannot see through JSON's escapes."""
    pattern, longest = pattern_for(query), max(query.lower().split(), key=len)
    for name, speaker, stored, calls in record.calls.newest_messages(role):
        parts = [shown_text(speaker, stored)]
        for call in json.loads(calls) if calls else ():
            parts += [call["name"], *chain.from_iterable(shown_arguments(call["arguments"]))]
        if "\\" in query:
            parts = [str(visible(part)) for part in parts]
        # Looking for one word first is many times faster.
        if any(longest in part.lower() and pattern.search(part) for part in parts):
            yield name, speaker, " ".join(parts)


def _excerpt(text: str, query: str) -> str:
    parts = pieces(" ".join(text.split()), query)
    text, at = "".join(parts), len(parts[0])
    start, stop = max(at - _AROUND, 0), at + len(query) + _AROUND
    return "…" * (start > 0) + text[start:stop].strip() + "…" * (stop < len(text))
