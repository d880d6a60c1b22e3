"""Shows a file that is too long by the parts that matter to a query."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate, pairwise

from pilot.codemap.symbols import Symbol, line_range, outline_line, symbols_of
from pilot.codemap.words import relevance

_SHARE_FOR_SIGNATURES = 0.2
_LARGEST_PART = 3000
_ROOM_FOR_LABELS = 64
"""Showing a part adds at most its own label and one for the gap beside it."""


@dataclass(frozen=True, slots=True, order=True)
class _Part:
    first: int
    last: int


class _Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self._starts = [0, *accumulate(len(line) + 1 for line in text.removesuffix("\n").split("\n"))]
        self.count = len(self._starts) - 1

    def text(self, part: _Part) -> str:
        return self._text[self._starts[part.first - 1] : self._starts[part.last]]

    def size(self, part: _Part) -> int:
        return self._starts[part.last] - self._starts[part.first - 1]

    def cut(self, part: _Part, size: int) -> list[_Part]:
        """The part in pieces of at most this size, though never less than a line."""
        pieces, first = [], part.first
        while first <= part.last:
            fitting = bisect_right(self._starts, self._starts[first - 1] + size) - 1
            pieces.append(_Part(first, min(max(fitting, first), part.last)))
            first = pieces[-1].last + 1
        return pieces


def excerpt(path: str, text: str, query: str, characters: int) -> str:
    """The whole text if it fits; else its most relevant parts, verbatim, among the signatures of the rest."""
    if len(text) <= characters:
        return text
    lines, symbols = _Lines(text), symbols_of(path, text)
    signatures = sum(len(outline_line(symbol)) + 1 for symbol in symbols)
    room = characters - min(signatures, int(characters * _SHARE_FOR_SIGNATURES)) - _ROOM_FOR_LABELS // 2
    parts = _parts(lines, symbols, max(1, min(_LARGEST_PART, room - _ROOM_FOR_LABELS)))
    shown = _joined(_fitting(lines, _best_first(path, lines, parts, symbols, query), room))
    if not shown:
        return _start_of(text, characters)
    spare = characters - len(_render(lines, shown, []))
    return _render(lines, shown, _signatures(symbols, shown, query, spare))


def _parts(lines: _Lines, symbols: list[Symbol], size: int) -> list[_Part]:
    """Divides the file at its definitions, going inside only those that are too large to show whole."""
    starts, whole_until = {1, lines.count + 1}, 0
    for symbol in symbols:
        if symbol.first_line > whole_until:
            starts.add(_with_comments_above(lines, symbol.first_line, whole_until))
            last = min(symbol.last_line, lines.count)
            if lines.size(_Part(symbol.first_line, last)) <= size // (2 if symbol.kind == "class" else 1):
                whole_until = last
    piece = size if symbols else max(1, size // 4)
    return [part for first, stop in pairwise(sorted(starts)) for part in lines.cut(_Part(first, stop - 1), piece)]


def _with_comments_above(lines: _Lines, first: int, floor: int) -> int:
    while first - 1 > floor and lines.text(_Part(first - 1, first - 1)).lstrip().startswith(("#", "//", "/*", "*")):
        first -= 1
    return first


def _best_first(path: str, lines: _Lines, parts: list[_Part], symbols: list[Symbol], query: str) -> list[_Part]:
    scores = relevance((lines.text(part) for part in parts), query)
    best = max(scores) or 1.0
    firsts = [part.first for part in parts]
    identifiers = set(re.findall(r"\w+", query))
    for symbol, score in zip(symbols, relevance((symbol.qualified_name for symbol in symbols), query), strict=True):
        is_named = symbol.name in identifiers and symbol.kind != "class"
        start, stop = bisect_right(firsts, symbol.first_line) - 1, bisect_right(firsts, symbol.last_line)
        for index in range(start, stop if is_named else start + 1):
            scores[index] += best if is_named else min(score, best) / (4 if symbol.depth else 2)
    for line in _lines_named(path, query):
        if 1 <= line <= lines.count:
            scores[bisect_right(firsts, line) - 1] += 4 * best
    scores[0] += best / 2  # Most edits need the imports.
    return [part for _, part in sorted(zip(scores, parts, strict=True), key=lambda pair: (-pair[0], pair[1]))]


def _lines_named(path: str, query: str) -> set[int]:
    """The lines of this file that a traceback or a compiler's message points to."""
    name = re.escape(path.rpartition("/")[2])
    return {int(line) for line in re.findall(rf"(?<![\w-]){name}(?:\", line |:|\()(\d{{1,9}})", query)}


def _fitting(lines: _Lines, parts: list[_Part], room: int) -> list[_Part]:
    chosen = []
    edges: set[int] = set()
    for part in parts:
        touches = part.first - 1 in edges or part.last + 1 in edges
        cost = lines.size(part) + (8 if touches else _ROOM_FOR_LABELS)
        if cost <= room:
            room -= cost
            chosen.append(part)
            edges.update((part.first, part.last))
    return chosen


def _joined(parts: list[_Part]) -> list[_Part]:
    joined: list[_Part] = []
    for part in sorted(parts):
        adjoins = joined and joined[-1].last + 1 == part.first
        joined.append(_Part(joined.pop().first, part.last) if adjoins else part)
    return joined


def _signatures(symbols: list[Symbol], shown: list[_Part], query: str, room: int) -> list[Symbol]:
    """As many as fit of the definitions that begin in a gap: the relevant first, then the outermost."""
    hidden = [each for each in symbols if not any(part.first <= each.first_line <= part.last for part in shown)]
    scores = relevance((symbol.qualified_name for symbol in hidden), query)
    kept = []
    for index in sorted(range(len(hidden)), key=lambda index: (-scores[index], hidden[index].depth)):
        cost = len(outline_line(hidden[index])) + 1
        if cost <= room:
            room -= cost
            kept.append(index)
    return [hidden[index] for index in sorted(kept)]


def _render(lines: _Lines, shown: list[_Part], signatures: list[Symbol]) -> str:
    starts = [symbol.first_line for symbol in signatures]

    def gap(first: int, last: int) -> str:
        if first > last:
            return ""
        inside = signatures[bisect_left(starts, first) : bisect_right(starts, last)]
        return f"[{line_range(first, last)} left out]\n" + "".join(f"{outline_line(each)}\n" for each in inside)

    pieces, done = [], 0
    for part in shown:
        pieces += [gap(done + 1, part.first - 1), f"[{line_range(part.first, part.last)}]\n", lines.text(part)]
        done = part.last
    return "".join(pieces) + gap(done + 1, lines.count)


def _start_of(text: str, characters: int) -> str:
    """For a budget so small, or lines so long, that no whole line fits."""
    label = "[the start only]\n"
    return label + text[: characters - len(label)] if characters > len(label) else ""
