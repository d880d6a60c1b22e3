"""A change as the page shows it: masked, highlighted, and with each hunk's verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Any

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String, _TokenType
from pygments.util import ClassNotFound

from pilot.base.data import digest
from pilot.files.file import Change, File
from pilot.files.hunks import Hunk, Row, hunks_of, split
from pilot.files.review import line_numbers, verdict_for
from pilot.files.secrets.mask import Mask
from pilot.files.text import end_of, readable, split_lines, without_end
from pilot.schema.state import Verdict
from pilot.web.formats import visible

_QUICKLY_LEXED_BYTES = 50_000
_MOST_LEXED_LINES = 20_000
_LONGEST_LEXED_LINE = 1000
_COLOURS = (
    (Comment, "comment"),
    (String, "string"),
    (Number, "number"),
    (Keyword.Constant, "number"),
    (Keyword, "keyword"),
    (Operator.Word, "keyword"),
    *((kind, "name") for kind in (Name.Function, Name.Class, Name.Tag, Name.Decorator)),
    *((kind, "builtin") for kind in (Name.Builtin, Name.Attribute)),
)

Pieces = list[tuple[str, str]]
"""One line, as runs of text with their colour."""


def is_slow_to_colour(changes: Sequence[Change]) -> bool:
    return sum(len(file.data) for each in changes for file in (each.before, each.after) if file) > _QUICKLY_LEXED_BYTES


def shown_files(
    changes: Sequence[Change], verdicts: Sequence[Verdict], mask: Mask, *, in_colour: bool
) -> list[dict[str, Any]]:
    """Hunks are cut from the files as they are, as the engine cuts them. Only their lines are masked."""
    return [
        {"path": visible(change.path), "hunks": list(_shown_hunks(change, hunks, verdicts, mask, in_colour))}
        for change in changes
        if (hunks := hunks_of(change))
    ]


def _shown_hunks(
    change: Change, hunks: list[Hunk], verdicts: Sequence[Verdict], mask: Mask, in_colour: bool
) -> Iterator[dict[str, Any]]:
    # A little more than is shown, so that a string which is open there can close.
    reach = max(max(each.old_start, each.new_start) + len(each.rows) for each in hunks) + 200 if in_colour else 0
    before, after = (_Side(change.path, file, mask, reach) for file in (change.before, change.after))
    own = [each for each in verdicts if each.path == change.path]
    exact = {each.text: each for each in own if each.by != "You"}
    seen: Counter[str] = Counter()
    for hunk in hunks:
        # By its content, so that a choice outlasts a change to other hunks.
        name = digest(f"{hunk.path}\0{hunk.text}")
        seen[name] += 1
        verdict = exact.get(hunk.text) or verdict_for(hunk, own)
        yield {
            "id": f"{name}-{seen[name]}",
            "kind": hunk.kind,
            "note": visible(hunk.note),
            "verdict": verdict and {"verdict": verdict.verdict, "by": verdict.by, "reason": visible(verdict.reason)},
            "rows": list(_rows(hunk, before, after)),
            "parts": _parts(hunk),
        }


def _rows(hunk: Hunk, before: "_Side", after: "_Side") -> Iterator[list[object]]:
    """Each row's sign, its two numbers, its text in pieces, and whether it lacks a line end."""
    numbers = line_numbers(hunk)
    places = [(after, new) if new else (before, old or 0) for old, new in numbers]
    masked = [
        Row(row.sign, side.line(number) + end_of(row.line))
        for row, (side, number) in zip(hunk.rows, places, strict=True)
    ]
    # As the terminal writes them: with control characters escaped, and mixed line ends marked.
    written = [line[1:] for line in replace(hunk, rows=tuple(masked), note="").text.split("\n") if line[:1] != "\\"]
    for row, (old, new), (side, number), text in zip(hunk.rows, numbers, places, written, strict=False):
        yield [row.sign, old, new, side.pieces(number, text), not row.line.endswith(("\n", "\r"))]


def _parts(hunk: Hunk) -> list[tuple[int, int]]:
    """The rows that each part would have, from and to, if the hunk can be split."""
    parts, ranges, start = split(hunk), [], 0
    for part in parts:
        ranges.append((start, start + len(part.rows)))
        shared = next(count for count, row in enumerate(reversed(part.rows)) if row.sign != " ") if part.rows else 0
        start += len(part.rows) - shared
    return ranges if len(parts) > 1 else []


class _Side:
    """A file before or after. It is lexed from its top, since a hunk may begin inside a string or a comment."""

    def __init__(self, path: str, file: File | None, mask: Mask, reach: int) -> None:
        self._path, self._reach = path, reach
        self._lines = split_lines(readable(file and mask.file(file)) or "")
        self._lexed: list[Pieces] | None = None

    def line(self, number: int) -> str:
        """Without its end, which is not the file's own."""
        return without_end(self._lines[number - 1]) if number <= len(self._lines) else ""

    def pieces(self, number: int, text: str) -> Pieces:
        if self._lexed is None:
            self._lexed = _highlighted(self._path, tuple(self._lines[: self._reach])) if self._reach else []
        pieces = self._lexed[number - 1] if number <= len(self._lexed) else []
        return pieces if "".join(piece for _, piece in pieces) == text else [("", text)]


@lru_cache(maxsize=32)
def _highlighted(path: str, lines: tuple[str, ...]) -> list[Pieces]:
    if len(lines) > _MOST_LEXED_LINES:
        return []
    # A lexer may take minutes over one minified line.
    source = "".join((line.rstrip("\r\n") if len(line) <= _LONGEST_LEXED_LINE else "") + "\n" for line in lines)
    try:
        lexer = get_lexer_for_filename(PurePosixPath(path).name, stripnl=False)
    except ClassNotFound:
        return []
    found: list[Pieces] = [[]]
    for kind, value in lexer.get_tokens(source):
        colour = _colour(kind)
        for index, text in enumerate(value.split("\n")):
            if index:
                found.append([])
            line = found[-1]
            if line and line[-1][0] == colour:
                line[-1] = colour, line[-1][1] + text
            elif text:
                line.append((colour, text))
    return found


@cache
def _colour(kind: _TokenType) -> str:
    return next((colour for family, colour in _COLOURS if kind in family), "")
