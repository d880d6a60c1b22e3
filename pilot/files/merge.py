"""Three-way merging of one file, by lines."""

from itertools import pairwise
from typing import NamedTuple, TypeVar

from pilot.files.diff import changed_blocks, comparable
from pilot.files.file import File
from pilot.files.text import end_of, split_lines

T = TypeVar("T")


class Conflict(Exception):
    """Both sides changed the same thing, differently."""


class _Splice(NamedTuple):
    start: int
    stop: int
    lines: tuple[str, ...]

    @property
    def is_line_for_line(self) -> bool:
        return len(self.lines) == self.stop - self.start


def merge(ancestor: File | None, ours: File | None, theirs: File | None) -> File | None:
    if ours == theirs or theirs == ancestor:
        return ours
    if ours == ancestor:
        return theirs
    if ancestor is None:
        raise Conflict("both sides created the file, differently")
    if ours is None or theirs is None:
        raise Conflict("one side deleted the file and the other changed it")
    if "link" in (ancestor.mode, ours.mode, theirs.mode):
        raise Conflict("both sides changed a symbolic link")
    mode = _one_change(ancestor.mode, ours.mode, theirs.mode, "the file's mode")
    texts = comparable(ancestor, ours, theirs)
    if texts is None:
        return File(_one_change(ancestor.data, ours.data, theirs.data, "a binary or re-encoded file"), mode)
    base, left, right = (split_lines(text.content) for text in texts)
    return File(texts[0].encode("".join(_merged_lines(base, left, right))), mode)


def _one_change(ancestor: T, ours: T, theirs: T, what: str) -> T:
    if ours == ancestor:
        return theirs
    if theirs in (ancestor, ours):
        return ours
    raise Conflict(f"both sides changed {what}")


def _merged_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    splices: list[_Splice] = []
    for splice in sorted(_splices(base, ours) | _splices(base, theirs)):
        if splices and _collide(splices[-1], splice):
            splices[-1] = _combined(base, splices[-1], splice)
        else:
            splices.append(splice)
    lines: list[str] = []
    position = 0
    for start, stop, replacement in splices:
        lines += [*base[position:start], *replacement]
        position = stop
    lines += base[position:]
    if any(not end_of(line) for line, _ in pairwise(lines)):
        raise Conflict("both sides changed the end of the file")
    return lines


def _splices(base: list[str], side: list[str]) -> set[_Splice]:
    return {_Splice(old.start, old.stop, tuple(side[new.start : new.stop])) for old, new in changed_blocks(base, side)}


def _collide(first: _Splice, second: _Splice) -> bool:
    if first.stop != second.start:
        return first.stop > second.start
    # Where they only touch, an insertion has a certain place only beside lines that were changed one for one.
    for insertion, other in ((first, second), (second, first)):
        if insertion.start == insertion.stop:
            return not other.is_line_for_line or bool(set(insertion.lines) & set(other.lines))
    # Each may have added the same line at the seam.
    return bool(first.lines) and first.lines[-1:] == second.lines[:1]


def _combined(base: list[str], first: _Splice, second: _Splice) -> _Splice:
    if not (first.is_line_for_line and second.is_line_for_line):
        raise Conflict(f"both sides changed line {second.start + 1}")
    ours, theirs = dict(enumerate(first.lines, first.start)), dict(enumerate(second.lines, second.start))
    stop = max(first.stop, second.stop)
    lines = (
        _one_change(base[i], ours.get(i, base[i]), theirs.get(i, base[i]), f"line {i + 1}")
        for i in range(first.start, stop)
    )
    return _Splice(first.start, stop, tuple(lines))
