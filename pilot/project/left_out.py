"""Remembers when a file was on disk and in no snapshot, so that going back to that time does not delete it.

It goes by step and not by snapshot: a large file comes and goes without changing the snapshot.
"""

import json
from collections.abc import Iterable
from pathlib import PurePosixPath

from pilot.store.record import Record

_FACT = "left out"


def note_left_out(record: Record, paths: Iterable[str]) -> None:
    """A path's spans begin and end with the steps that were the newest when it was first seen and first missed."""
    spans = _spans(record)
    still_open = {path for path, each in spans.items() if each[-1][1] is None}
    if changed := still_open.symmetric_difference(paths):
        newest = record.history.newest_id
        for path in changed:
            if path in still_open:
                spans[path][-1][1] = newest
            else:
                spans.setdefault(path, []).append([newest, None])
        record.history.set_fact(_FACT, json.dumps(spans, sort_keys=True))


def left_out_at(record: Record, step: int, paths: Iterable[str]) -> set[str]:
    """Those of `paths` that were left out at this step, alone or with their folder."""
    then = {
        path.removesuffix("/")
        for path, spans in _spans(record).items()
        if any((first or 0) <= step and (last is None or step <= last) for first, last in spans)
    }
    return {path for path in paths if path in then or not then.isdisjoint(map(str, PurePosixPath(path).parents))}


def _spans(record: Record) -> dict[str, list[list[int | None]]]:
    return dict(json.loads(record.history.fact(_FACT) or "{}"))
