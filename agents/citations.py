"""Finds the `path:line` places in an answer, and tells which exist."""

import re
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from pilot.base.errors import Refused
from pilot.files.edits.labels import is_usual_file
from pilot.tools.draft import Draft
from pilot.tools.read import source_of

_LINES = re.compile(r":(\d{1,9})(?:[-–](\d{1,9}))?\b")
_LAST_WORD = re.compile(r"[^\s`'\"*<]*$")
_PATH_BEYOND = re.compile(r"(?:\.\./|skill:)[^\s`'\"*<]*$")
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
        if found := _beside(before, draft) or _within(paths, (before[start:] for start in starts), draft):
            path, text = found
            last = text.removesuffix("\n").count("\n") + 1
            if not 0 < int(lines[1]) <= int(lines[2] or lines[1]) <= last:
                yield Invented(path, lines)
        elif (word := _LAST_WORD.search(before)) and is_usual_file(name := word[0].lstrip("([")) and "://" not in name:
            yield Invented(name, lines)


def _within(paths: Container[str], endings: Iterable[str], draft: Draft) -> tuple[str, str] | None:
    return next(((path, draft.text(path) or "") for path in endings if path in paths), None)


def _beside(before: str, draft: Draft) -> tuple[str, str] | None:
    """A file elsewhere in the repository, or a skill's."""
    if path := _PATH_BEYOND.search(before):
        with suppress(Refused):
            return source_of(draft, path[0])
    return None


def without_invented(answer: str, draft: Draft) -> str:
    for place in reversed(list(invented_places(answer, draft))):
        answer = f"{answer[: place.lines.start()]} [no such place]{answer[place.lines.end() :]}"
    return answer
