"""Finds the one place that a search text means. Only whitespace may differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import fuzz, process

from pilot.base.errors import Refused
from pilot.files.diff import common_lines

_MAX_PLACES = 20
_MAX_SHOWN_LINES = 40
_MAX_SHOWN_WIDTH = 300
_TAB_WIDTH = 4


class Missed(Refused):
    """A search text fits no place in the file, or several."""

    def __init__(self, message: str, path: str = "") -> None:
        super().__init__(message)
        self.path = path


class Splice(NamedTuple):
    """`lines` take the place of those from `start` up to `stop`."""

    start: int
    stop: int
    lines: list[str]


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def find_splice(path: str, lines: list[str], search: str, replacement: str, *, is_literal: bool = False) -> Splice:
    """How to replace `search` in `lines`, which have no ends. The strictest reading that fits anywhere decides."""
    content = "".join(line + "\n" for line in lines)
    wanted, new = lines_of(search), lines_of(replacement)
    is_block = search.endswith("\n")
    if is_block and (places := _occurrences("\n" + content, "\n" + search)):
        start = _only(path, [content.count("\n", 0, place) for place in places])
        return Splice(start, start + len(wanted), new)

    fragment = search.removesuffix("\n")
    places = _occurrences(content, fragment, whole_words=is_block) if fragment.strip() else []
    if places:
        _only(path, [content.count("\n", 0, place) for place in places])
    may_be_dedented = is_block and not is_literal
    if (may_be_dedented or not places) and (loose := _loose_places(lines, wanted)):
        _only(path, [place[0] for place in loose])
        return _loose_splice(lines, loose[0], wanted, new)
    if places:
        return _fragment_splice(content, places[0], fragment, replacement.removesuffix("\n" if is_block else ""))
    raise Missed(f"The search text is not in {path}. {_nearest(lines, wanted)}", path)


def _occurrences(content: str, text: str, *, whole_words: bool = False) -> list[int]:
    places: list[int] = []
    place = content.find(text)
    while place >= 0 and len(places) < _MAX_PLACES:
        if not (whole_words and (_inside_word(content, place) or _inside_word(content, place + len(text)))):
            places.append(place)
        place = content.find(text, place + 1)
    return places


def _inside_word(content: str, place: int) -> bool:
    return place > 0 and re.fullmatch(r"\w\w", content[place - 1 : place + 1]) is not None


def _only(path: str, starts: list[int]) -> int:
    if len(starts) == 1:
        return starts[0]
    *others, last = (str(start + 1) for start in starts)
    raise Missed(
        f"The search text is ambiguous: it occurs in {path} at lines {', '.join(others)} and {last}"
        f"{', and maybe more' if len(starts) == _MAX_PLACES else ''}. Include nearby lines so that it fits one place.",
        path,
    )


def _fragment_splice(content: str, place: int, fragment: str, replacement: str) -> Splice:
    end = place + len(fragment)
    head, tail = content[content.rfind("\n", 0, place) + 1 : place], content[end : content.index("\n", end)]
    start = content.count("\n", 0, place)
    return Splice(start, start + fragment.count("\n") + 1, (head + replacement + tail).split("\n"))


def _squeezed(line: str) -> str:
    return " ".join(line.split())


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _width(indent: str) -> int:
    return len(indent.expandtabs(_TAB_WIDTH))


def _loose_places(lines: list[str], wanted: list[str]) -> list[list[int]]:
    """For each place that fits but for whitespace, the indexes of its lines that are not blank."""
    filled = [index for index, line in enumerate(lines) if line.strip()]
    sought = [line for line in wanted if line.strip()]
    if not sought:
        return []
    content = "\n" + "".join(_squeezed(lines[index]) + "\n" for index in filled)
    starts = _occurrences(content, "\n" + "".join(_squeezed(line) + "\n" for line in sought))
    firsts = (content.count("\n", 0, start) for start in starts)
    places = [filled[first : first + len(sought)] for first in firsts]
    return places if len(places) > 1 else [p for p in places if _same_nesting(sought, [lines[i] for i in p])]


def _same_nesting(sought: list[str], found: list[str]) -> bool:
    """Indentation may be shifted or scaled, but not reshaped: in some languages that is other code."""
    widths = sorted({(_width(_indent(a)), _width(_indent(b))) for a, b in zip(sought, found, strict=True)})
    return all(a[0] < b[0] and a[1] < b[1] for a, b in pairwise(widths))


def _loose_splice(lines: list[str], place: list[int], wanted: list[str], new: list[str]) -> Splice:
    """Lines that the replacement repeats stay as the file has them; the others take the file's indentation."""
    filled = [index for index, line in enumerate(wanted) if line.strip()]
    start, stop = place[0], place[-1] + 1
    while place[0] - start < filled[0] and start > 0 and not lines[start - 1].strip():
        start -= 1
    while stop - place[-1] < len(wanted) - filled[-1] and stop < len(lines) and not lines[stop].strip():
        stop += 1

    # The file's lines that each search line stands for, and the blank lines that the search text skipped.
    own = {index: [lines[at]] for index, at in zip(filled, place, strict=True)}
    skipped: dict[int, list[str]] = {}
    for (left, at_left), (right, at_right) in pairwise(
        [(-1, start - 1), *zip(filled, place, strict=True), (len(wanted), stop)]
    ):
        blanks = lines[at_left + 1 : at_right]
        if right == left + 1:
            skipped[right] = blanks
        for offset, index in enumerate(range(left + 1, right)):
            own[index] = blanks[offset:] if index == right - 1 else blanks[offset : offset + 1]

    reindent = _reindenter([wanted[index] for index in filled], [lines[at] for at in place], lines)
    repeated = {j: i for i, j in common_lines([line.rstrip() for line in wanted], [line.rstrip() for line in new])}
    result: list[str] = []
    for j, line in enumerate(new):
        if j in repeated:
            result += skipped.pop(repeated[j], []) + own[repeated[j]] + skipped.pop(repeated[j] + 1, [])
        else:
            result.append(reindent(line) if line.strip() else "")
    return Splice(start, stop, result)


def _reindenter(sought: list[str], found: list[str], lines: list[str]) -> Callable[[str], str]:
    known = {_width(_indent(a)): _indent(b) for a, b in zip(sought, found, strict=True)}
    low, high = min(known), max(known)
    scale = (_width(known[high]) - _width(known[low])) / (high - low) if high > low else 1
    uses_tabs = next((line[0] == "\t" for line in [*found, *lines] if line.strip() and _indent(line)), False)

    def reindent(line: str) -> str:
        width = _width(_indent(line))
        if width in known:
            return known[width] + line.lstrip()
        nearest = max((each for each in known if each < width), default=low)
        target = max(0, _width(known[nearest]) + round((width - nearest) * scale))
        tabs, spaces = divmod(target, _TAB_WIDTH) if uses_tabs else (0, target)
        return "\t" * tabs + " " * spaces + line.lstrip()

    return reindent


def _nearest(lines: list[str], wanted: list[str]) -> str:
    """Each search line votes for where the block would start, given the file's lines most like it."""
    places: dict[str, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        places[_squeezed(line)[:_MAX_SHOWN_WIDTH]].append(index)
    choices = list(places)
    votes: Counter[int] = Counter()
    for offset, line in enumerate(wanted[:_MAX_SHOWN_LINES]):
        key = _squeezed(line)[:_MAX_SHOWN_WIDTH]
        for like, score, _ in process.extract(key, choices, scorer=fuzz.ratio, limit=3, score_cutoff=50) if key else []:
            for index in places[like][:1000]:
                votes[max(0, index - offset)] += round(score**3)
    if not votes:
        return "Nothing in the file is like it. Read the file again and copy the lines exactly."
    start = votes.most_common(1)[0][0]
    shown = [line[:_MAX_SHOWN_WIDTH] for line in lines[start : start + min(len(wanted) + 1, _MAX_SHOWN_LINES)]]
    return (
        f"The nearest is at lines {start + 1}-{start + len(shown)}:\n"
        + "".join(line + "\n" for line in shown)
        + "Copy the lines exactly as the file has them, leaving none out."
    )
