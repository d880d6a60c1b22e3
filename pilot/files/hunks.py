"""A change cut into pieces that can be accepted, split or edited one by one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

from pilot.base.errors import Refused
from pilot.files.diff import common_lines, comparable
from pilot.files.file import Change, File
from pilot.files.patches import header, nearby_blocks, patch
from pilot.files.text import Text, end_of, escape_odd_bytes, readable, split_lines, without_end

__all__ = ["Hunk", "edited", "hunks_of", "keep", "line_origins", "patch", "split", "unified"]

_NO_NEWLINE = "\\ No newline at end of file"
_CR = "␍"
_SLACK = f" \t\n{_CR}"
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Row(NamedTuple):
    sign: str
    """A space, "-" or "+"."""
    line: str
    """Exactly as in the file, with its end."""


@dataclass(frozen=True, slots=True)
class Hunk:
    path: str
    kind: Literal["edit", "create", "delete", "binary", "mode"]
    """The kind "binary" is any change that has to be taken whole: also a link's, or a change of encoding."""
    rows: tuple[Row, ...] = ()
    old_start: int = 0
    """How many lines come before the first row."""
    new_start: int = 0
    note: str = ""
    """What to say about a change that lines cannot show."""

    @property
    def added(self) -> int:
        return sum(row.sign == "+" for row in self.rows)

    @property
    def removed(self) -> int:
        return sum(row.sign == "-" for row in self.rows)

    @property
    def old_lines(self) -> list[int]:
        """The numbers of the lines that it removes, and of those that it adds something before."""
        numbers = accumulate((row.sign != "+" for row in self.rows), initial=self.old_start + 1)
        return [number for number, row in zip(numbers, self.rows, strict=False) if row.sign != " "]

    @property
    def header(self) -> str:
        return header(self.old_start, self.new_start, self.rows)

    @property
    def text(self) -> str:
        """The lines under the header, with control characters escaped."""
        mark_cr = _has_mixed_ends(self)
        lines = [_visible(self.note)] if self.note else []
        for sign, line in self.rows:
            lines.append(sign + _shown(line, mark_cr))
            if not end_of(line):
                lines.append(_NO_NEWLINE)
        return "".join(line + "\n" for line in lines)


def hunks_of(change: Change) -> list[Hunk]:
    path, before, after = change.path, change.before, change.after
    if before == after:
        return []
    if before is None or after is None:
        return [_whole(change, "create" if before is None else "delete")]
    if "link" in (before.mode, after.mode):
        return [_whole(change, "binary")]
    hunks = []
    if before.mode != after.mode:
        hunks.append(Hunk(path, "mode", note=f"Mode changes from {before.mode:o} to {after.mode:o}"))
    if before.data == after.data:
        return hunks
    if texts := comparable(before, after):
        return hunks + _edit_hunks(path, *(split_lines(text.content) for text in texts))
    return [*hunks, _whole(change, "binary")]


def split(hunk: Hunk) -> list[Hunk]:
    """One hunk for each run of changed lines. Neighbours share the context between them."""
    runs = [tuple(run) for _, run in groupby(hunk.rows, key=lambda row: row.sign == " ")]
    if hunk.kind != "edit":
        return [hunk]
    parts = []
    old_start, new_start = hunk.old_start, hunk.new_start
    for index, run in enumerate(runs):
        if run[0].sign != " ":
            lead = runs[index - 1] if index else ()
            trail = runs[index + 1] if index + 1 < len(runs) else ()
            parts.append(Hunk(hunk.path, "edit", lead + run + trail, old_start - len(lead), new_start - len(lead)))
        old_start += sum(row.sign != "+" for row in run)
        new_start += sum(row.sign != "-" for row in run)
    return parts if len(parts) > 1 else [hunk]


def edited(hunk: Hunk, text: str) -> Hunk:
    """The hunk as a person rewrote its `text`. Lines that start with "#" or "@@" are ignored."""
    if hunk.kind in ("binary", "mode") or hunk.note:
        raise Refused("This change cannot be edited by lines. Accept or reject it whole.")
    typed = _typed_rows(text)
    if typed == _typed_rows(hunk.text):
        return hunk
    old = [row.line for row in hunk.rows if row.sign != "+"]
    typed_old = [row.line for row in typed if row.sign != "+"]
    # Editors trim trailing spaces, and may add or drop blank lines at the end.
    while len(typed_old) > len(old) and typed[-1] == Row(" ", "\n"):
        typed.pop()
        typed_old.pop()
    if [line.rstrip(_SLACK) for line in typed_old] != [_shown(line).rstrip(_SLACK) for line in old]:
        raise Refused(
            "The edited hunk no longer fits the file. Change only '+' lines; to keep a '-' line, "
            "turn its '-' into a space."
        )
    mark_cr = _has_mixed_ends(hunk)
    usual_end = "\n" if mark_cr else next((end for row in hunk.rows if (end := end_of(row.line))), "\n")
    unescaped = {_shown(row.line): without_end(row.line) for row in hunk.rows}
    old_lines = iter(old)
    rows = []
    for sign, line in typed:
        if sign == "+":
            shown = without_end(line)
            body = shown.rstrip(_CR) if mark_cr else shown
            end = "\r" * (len(shown) - len(body)) + usual_end if end_of(line) else ""
            rows.append(Row(sign, unescaped.get(body, body) + end))
        else:
            rows.append(Row(sign, next(old_lines)))
    return replace(hunk, rows=tuple(rows))


def keep(change: Change, hunks: Sequence[Hunk]) -> Change:
    """The change with only these hunks. Hunks of other paths are ignored."""
    own = [hunk for hunk in hunks if hunk.path == change.path]
    content = [hunk for hunk in own if hunk.kind != "mode"]
    before, after = change.before, change.after
    if not own:
        return replace(change, after=before)
    if before is None or after is None:
        return replace(change, after=_keep_whole(before, after, content[0]))
    if "link" in (before.mode, after.mode):
        return change
    mode = after.mode if len(content) < len(own) else before.mode
    if content and (texts := comparable(before, after)):
        return replace(change, after=File(_applied(texts[0], content), mode))
    return replace(change, after=File(after.data if content else before.data, mode))


def unified(changes: Sequence[Change]) -> str:
    """A diff to read. For one to apply, see `patch`."""
    parts = []
    for change in changes:
        if hunks := hunks_of(change):
            path = _visible(change.path)
            parts.append(f"--- {f'a/{path}' if change.before else '/dev/null'}\n")
            parts.append(f"+++ {f'b/{path}' if change.after else '/dev/null'}\n")
            parts += (f"{hunk.header}\n{hunk.text}" if hunk.rows else hunk.text for hunk in hunks)
    return "".join(parts)


def line_origins(before: File | None, after: File) -> list[int | None]:
    """For each line of `after`, its index in `before`, or None if it is new. Line ends do not count."""
    old, new = ([without_end(line) for line in _readable_lines(file)] for file in (before, after))
    origins = {j: i for i, j in common_lines(old, new)}
    return [origins.get(j) for j in range(len(new))]


def _edit_hunks(path: str, old: list[str], new: list[str]) -> list[Hunk]:
    return [
        Hunk(path, "edit", tuple(map(Row._make, rows)), old_start, new_start)
        for old_start, new_start, rows in nearby_blocks(old, new)
    ]


def _whole(change: Change, kind: Literal["create", "delete", "binary"]) -> Hunk:
    sides = [(sign, file) for sign, file in (("-", change.before), ("+", change.after)) if file]
    if len(sides) == 1 and (texts := comparable(sides[0][1])) and texts[0].content:
        return Hunk(change.path, kind, tuple(Row(sides[0][0], line) for line in split_lines(texts[0].content)))
    old, new = _readable_lines(change.before), _readable_lines(change.after)
    rows = [] if old == new else [*(Row("-", line) for line in old), *(Row("+", line) for line in new)]
    return Hunk(change.path, kind, tuple(rows), note=" becomes ".join(_summary(file) for _, file in sides).capitalize())


def _summary(file: File) -> str:
    if file.mode == "link":
        return "a symbolic link"
    if not file.data:
        return "an empty file"
    if texts := comparable(file):
        return f"{texts[0].encoding} text{' with a byte-order mark' if texts[0].bom else ''}"
    return f"a binary file of {len(file.data):,} bytes"


def _keep_whole(before: File | None, after: File | None, hunk: Hunk) -> File | None:
    """A creation or deletion, which a person may have edited."""
    file = after or before
    texts = comparable(file) if file else None
    if file is None or texts is None or hunk.note:
        return after
    lines = [row.line for row in hunk.rows if row.sign != "-"]
    return File(texts[0].encode(_joined(lines)), file.mode) if lines or after else None


def _applied(text: Text, hunks: Sequence[Hunk]) -> bytes:
    old = split_lines(text.content)
    removed: set[int] = set()
    inserted: dict[int, list[str]] = {}
    for hunk in sorted(dict.fromkeys(hunks), key=lambda hunk: hunk.old_start):
        position = hunk.old_start
        for sign, line in hunk.rows:
            if sign == "+":
                inserted.setdefault(position, []).append(line)
                continue
            if old[position : position + 1] != [line] or (sign == "-" and position in removed):
                raise Refused(f"A hunk does not fit {hunk.path} at line {position + 1}. Review the change again.")
            if sign == "-":
                removed.add(position)
            position += 1
    lines = []
    for position in range(len(old) + 1):
        lines += inserted.get(position, [])
        if position < len(old) and position not in removed:
            lines.append(old[position])
    return text.encode(_joined(lines))


def _joined(lines: list[str]) -> str:
    """An edited hunk can put lines after one that had no end."""
    usual_end = next((end for line in lines if (end := end_of(line))), "\n")
    return "".join([line if end_of(line) else line + usual_end for line in lines[:-1]] + lines[-1:])


def _typed_rows(text: str) -> list[Row]:
    rows: list[Row] = []
    for number, line in enumerate(map(without_end, split_lines(text)), 1):
        if line.startswith("\\") and rows:
            rows[-1] = Row(rows[-1].sign, without_end(rows[-1].line))
        elif line[:1] in ("", " ", "-", "+"):
            rows.append(Row(line[:1] or " ", line[1:] + "\n"))
        elif not line.startswith(("#", "@@")):
            raise Refused(f"Line {number} of the edited hunk must start with '+', '-' or a space.")
    return rows


def _readable_lines(file: File | None) -> list[str]:
    return split_lines(readable(file) or "")


def _has_mixed_ends(hunk: Hunk) -> bool:
    """Then CRs are shown, or a change of line ends would look like no change."""
    ends = {end_of(row.line) for row in hunk.rows} - {""}
    return len(ends) > 1 and "\r" not in ends


def _shown(line: str, mark_cr: bool = False) -> str:
    return _visible(without_end(line)) + (_CR * end_of(line).count("\r") if mark_cr else "")


def _visible(text: str) -> str:
    return _UNSAFE.sub(lambda unsafe: ascii(unsafe[0])[1:-1], escape_odd_bytes(text))
