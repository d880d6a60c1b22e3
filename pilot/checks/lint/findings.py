"""Reads findings from a linter's output, in any of the usual layouts, and tells the new ones from the old."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from pilot.base.data import Data
from pilot.files.file import Reader

_PLACE = r"(?P<path>[^\s:(][^:(]*?(?:\(\w+\)[^:(]*?)*\.\w+)(?::|\()(?P<line>\d+)(?:[:,]\d+)*\)?"
_IN_ONE_LINE = re.compile(rf"\s*{_PLACE}(?::| -)?\s+(?P<message>\S.*)")
_BENEATH_ITS_MESSAGE = re.compile(rf"\s*(?:-->|[╭,][─-]\[) ?{_PLACE}\]?")
_BENEATH_ITS_FILE = re.compile(r"\s+(?P<line>\d+):\d+:?\s+(?P<message>\S.*)")
_ABOUT_A_FILE = re.compile(r"(?P<message>[Ww]ould reformat|\[warn\]):? (?P<path>\S.*\.\w+)")
_FILE = re.compile(r"\S.*\.\w+")
_QUOTED_SOURCE = re.compile(r"\s*>?\s*\d* *[|│]")
# pnpm and Turborepo put the member and the script before each line.
_MEMBER = re.compile(r"(?P<member>[\w@./-]+)[ :](?:lint|type|check)[\w:-]*: ")
_REMARK = re.compile(r"(?:note|info|information|hint)\b", re.IGNORECASE)
_WARNING = re.compile(r"warning\b", re.IGNORECASE)


class Complaint(Data):
    """One finding."""

    path: str
    line: int = 0
    message: str
    source: str = ""
    """The text of that line, by which a finding is known when it has moved."""

    @property
    def is_warning(self) -> bool:
        return _WARNING.match(self.message) is not None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}" if self.line else f"{self.path}: {self.message}"


class _Read(NamedTuple):
    path: str
    line: int
    message: str


def complaints_in(output: str, paths: Mapping[str, object], read: Reader) -> list[Complaint]:
    sources: dict[str, list[str]] = {}
    found = []

    @cache
    def located(member: str, path: str) -> str:
        """A tool that runs in a member of a workspace names files from there."""
        if known := next((each for each in (f"{member}/{path}", path) if each in paths), None):
            return known
        alike = [each for each in paths if each.endswith(f"/{path}")]
        return alike[0] if len(alike) == 1 else path

    for member, lines in _by_member(output).items():
        for written, number, message in _read(lines):
            path = located(member, written.removeprefix("./"))
            if _REMARK.match(message) or (" " in path and path not in paths):
                continue
            if path not in sources:
                sources[path] = file.data.decode(errors="replace").split("\n") if (file := read(path)) else []
            source = "".join(sources[path][number - 1 : number]).strip()
            found.append(Complaint(path=path, line=number, message=" ".join(message.split()), source=source[:200]))
    return found


def new_complaints(before: Sequence[Complaint], now: Sequence[Complaint]) -> list[Complaint]:
    """Each old one answers for one present one: on the same code, in a file that it moved to, or on edited code."""
    likenesses: tuple[Callable[[Complaint], object], ...] = (
        lambda each: (each.path, without_numbers(each.message), each.source),
        lambda each: (without_numbers(each.message), each.source or each.path),
        lambda each: (each.path, without_numbers(each.message)),
    )
    old, new = list(before), list(now)
    for likeness in likenesses:
        old, new = _unmatched(old, new, likeness), _unmatched(new, old, likeness)
    return new


def without_numbers(text: str) -> str:
    """Messages name lines, lengths and times. A rule's code, such as E501, stays."""
    return re.sub(r"(?<![A-Za-z\d])\d+(?:\.\d+)?", "#", text)


def _unmatched(
    these: list[Complaint], others: list[Complaint], likeness: Callable[[Complaint], object]
) -> list[Complaint]:
    spare, left = Counter(map(likeness, others)), []
    for each in these:
        spare[likeness(each)] -= 1
        if spare[likeness(each)] < 0:
            left.append(each)
    return left


def _by_member(output: str) -> dict[str, list[str]]:
    """Members are checked side by side, so their lines come mixed."""
    lines: dict[str, list[str]] = {}
    for line in output.splitlines():
        prefix = _MEMBER.match(line)
        lines.setdefault(prefix["member"] if prefix else "", []).append(line[prefix.end() if prefix else 0 :][:1000])
    return lines


def _read(lines: list[str]) -> Iterator[_Read]:
    file = ""
    for previous, line in zip(["", *lines], map(str.rstrip, lines), strict=False):
        if _QUOTED_SOURCE.match(line):
            continue
        if found := _BENEATH_ITS_MESSAGE.fullmatch(line):
            yield _Read(found["path"], int(found["line"]), previous.strip())
        elif file and (found := _BENEATH_ITS_FILE.fullmatch(line)):
            yield _Read(file, int(found["line"]), found["message"])
        elif found := _IN_ONE_LINE.fullmatch(line):
            yield _Read(found["path"], int(found["line"]), found["message"].rstrip(" ━"))
        elif found := _ABOUT_A_FILE.fullmatch(line):
            yield _Read(found["path"], 0, "is not formatted")
        elif _FILE.fullmatch(line):
            file = line
