"""What a step changed or proposed, hunk by hunk, with the verdict that each hunk got."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pilot.base.text import clipped
from pilot.files.hunks import hunks_of
from pilot.schema.state import Verdict
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import own_change, verdicts_of

_MOST_FILES = 40
_MOST_LINES = 3000
_LEAST_LINES = 10
_VERDICT_CHARACTERS = 20_000
_HEADER = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")
_KINDS = {"+": "added", "-": "removed", " ": "kept"}


class Line(NamedTuple):
    kind: str
    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True)
class ShownHunk:
    header: str
    lines: list[Line]
    left_out: int
    verdict: Verdict | None
    written: bool
    """Whether its lines are in this step's files."""


@dataclass(frozen=True)
class Changes:
    kind: str
    files: dict[str, list[ShownHunk]]
    more_files: int


def changes_of(record: Record, step: Step, following: Step | None) -> Changes:
    kind, changes = own_change(record, step)
    # A proposal is judged in the step that follows it.
    judge = following if kind == "proposed" else step
    given = verdicts_of(record, judge) if judge else []
    verdicts = {(each.path, each.text): each for each in given}
    hunks: list[tuple[str, str, str, Verdict | None, bool]] = []
    for change in changes[:_MOST_FILES]:
        for hunk in hunks_of(change):
            text = hunk.text
            verdict = verdicts.get((change.path, clipped(text, _VERDICT_CHARACTERS)))
            hunks.append((change.path, hunk.header, text, verdict, kind != "proposed" and change.after is not None))
    shown = {verdict for _, _, _, verdict, _ in hunks}
    beyond = {change.path for change in changes[_MOST_FILES:]}
    unwritten = [each for each in given if kind != "proposed" and each not in shown and each.path not in beyond]
    hunks += [(each.path, each.header, each.text, each, False) for each in unwritten]

    files: dict[str, list[ShownHunk]] = {}
    room = _MOST_LINES
    for path, header, text, verdict, written in hunks:
        lines = list(_numbered(header, text))
        fitting = lines[: max(room, _LEAST_LINES)]
        room -= len(fitting)
        files.setdefault(path, []).append(ShownHunk(header, fitting, len(lines) - len(fitting), verdict, written))
    return Changes(kind, files, len(beyond))


def _numbered(header: str, text: str) -> Iterator[Line]:
    starts = _HEADER.match(header)
    old, new = (int(starts[1]), int(starts[2])) if starts else (1, 1)
    for line in text.removesuffix("\n").split("\n"):
        kind = _KINDS.get(line[:1], "note")
        in_old, in_new = kind in ("kept", "removed"), kind in ("kept", "added")
        yield Line(kind, old if in_old else None, new if in_new else None, line if kind == "note" else line[1:])
        old, new = old + in_old, new + in_new
