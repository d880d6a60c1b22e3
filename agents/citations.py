"""Finds the `path:line` places in an answer, and tells which exist."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pilot.files.edits.labels import is_usual_file
from pilot.tools.draft import Draft

_LINES = re.compile(r":(\d{1,9})(?:[-–](\d{1,9}))?\b")
_LAST_WORD = re.compile(r"[^\s`'\"*<]*$")
_LONGEST_PATH = 300


@dataclass(frozen=True)
class Invented:
    path: str
    lines: re.Match[str]

    def __str__(self) -> str:
        return self.path + self.lines[0]


def invented_places(answer: str, draft: Draft) -> Iterator[Invented]:
    paths = draft.hashes()
    for lines in _LINES.finditer(answer):
        before = answer[max(lines.start() - _LONGEST_PATH, 0) : lines.start()]
        # Paths may hold spaces and brackets, so only the project can say where one begins.
        starts = (n for n in range(len(before)) if not re.search(r"[\w-]/?$", before[max(n - 2, 0) : n]))
        if path := next((before[start:] for start in starts if before[start:] in paths), None):
            last = (draft.text(path) or "").removesuffix("\n").count("\n") + 1
            if not 0 < int(lines[1]) <= int(lines[2] or lines[1]) <= last:
                yield Invented(path, lines)
        elif (word := _LAST_WORD.search(before)) and is_usual_file(name := word[0].lstrip("([")) and "://" not in name:
            yield Invented(name, lines)


def without_invented(answer: str, draft: Draft) -> str:
    for place in reversed(list(invented_places(answer, draft))):
        answer = f"{answer[: place.lines.start()]} [no such place]{answer[place.lines.end() :]}"
    return answer
