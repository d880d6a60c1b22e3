"""Reads the edits out of a model's reply."""

import re
from itertools import islice, takewhile

from pilot.base.errors import Refused
from pilot.files.edits.edits import Delete, Edit, Rename, Replace, Write
from pilot.files.edits.elisions import PROSE_SUFFIXES
from pilot.files.edits.fences import Fence, closing_line, dedented, fence_of
from pilot.files.edits.labels import (
    commented_path,
    first_line_path,
    info_path,
    may_name_another_file,
    mentioned_path,
    path_line,
    resembles_path,
)
from pilot.files.paths import MAX_PATH_BYTES, clean_path
from pilot.files.text import MAX_REPLY_CHARACTERS, with_lf

_SEARCH = re.compile(r"([ \t]*+)(<{3,}+|-{5,}+(?= ?SEARCH\s*$)) ?(?:SEARCH|ORIGINAL)\b>?:?(.*)", re.IGNORECASE)
_DIVIDER = re.compile(r"[ \t]*+(={3,}+)\s*+")
_REPLACE = re.compile(r"[ \t]*+(?:>{3,}+|\+{5,}+) ?(?:REPLACE|UPDATED)\b[\s`]*+", re.IGNORECASE)
_CONFLICT = re.compile(r"[ \t]*+(<{7}|>{7})(?: .*)?")
_DIRECTIVE = re.compile(r"(?:[-*] )?[`*]*(DELETE|RENAME)(?: FILE)?:?\**:? +(.+)")
_ARROW = re.compile(r" (?:-+>|=>|→|to) |->")
_DIFF = re.compile(r"@@ .*@@.*|diff --git .*|--- (?:a/.*|/dev/null)")


def parse_edits(reply: str, default_path: str | None = None) -> list[Edit]:
    """The reply's edits, in order. With `default_path`, its first code block is that file and the rest is ignored."""
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise Refused(f"The reply is longer than {MAX_REPLY_CHARACTERS:,} characters. Send fewer files at a time.")
    lines = with_lf(reply.removeprefix("\ufeff")).split("\n")
    return _Parser(lines, None if default_path is None else clean_path(default_path)).parse()


class _Parser:
    """Each `_read` method takes a line's index, and returns that of the next line to read."""

    def __init__(self, lines: list[str], default_path: str | None) -> None:
        self.lines = lines
        self.default_path = default_path
        self.edits: list[Edit] = []
        self.above = ""
        """The last line of prose, unless a block has come since."""
        self.block_path: str | None = None
        """The file that a SEARCH block belongs to if it names none."""
        self.is_inherited = False
        """Whether `block_path` comes from an earlier block, and no line has named it since."""
        self.doubt = ""
        """A line since then that may name another file."""
        self.wrapper: Fence | None = None
        """The open fence around SEARCH blocks."""

    def parse(self) -> list[Edit]:
        index = 0
        while index < len(self.lines):
            line = self.lines[index]
            if search := _SEARCH.fullmatch(line):
                index = self._read_replacement(index, search)
            elif fence := fence_of(line):
                index = self._read_fence(index, fence)
            else:
                index = self._read_prose(index)
        if self.wrapper or self.above.lstrip().startswith("<<<"):
            raise Refused("The reply is cut off: its last block is never closed. Send the edits again, whole.")
        return self.edits

    def _read_prose(self, index: int) -> int:
        line = self.lines[index]
        if _REPLACE.fullmatch(line):
            raise Refused(f"Line {index + 1} ends a block that no '<<<<<<< SEARCH' line began. Send the block again.")
        if not self.default_path and (directive := _directive(line)):
            self.edits.append(directive)
            self.above = ""
            self._turn_to(directive.to if isinstance(directive, Rename) else None, is_inherited=True)
        elif line.strip():
            self.above = line
            if named := self._named_above():
                self._turn_to(named)
            elif resembles_path(line) or (self.is_inherited and may_name_another_file(line, self.block_path or "")):
                self.doubt = line
        return index + 1

    def _turn_to(self, path: str | None, *, is_inherited: bool = False) -> None:
        self.block_path, self.is_inherited, self.doubt = path, is_inherited and path is not None, ""

    def _named_above(self) -> str | None:
        return first_line_path(self.above) or path_line(self.above) or mentioned_path(self.above)

    def _read_fence(self, index: int, fence: Fence) -> int:
        if self.wrapper and not fence.info:
            self.wrapper = None
            self.above = ""
            return index + 1
        path = self.default_path or info_path(fence.info) or path_line(self.above)
        if self._wraps_replacements(index, path):
            self.wrapper = fence
            if path:
                self._turn_to(path)
            elif resembles_path(fence.info.rpartition(" ")[2]) and "." in fence.info:
                self.doubt = fence.info
            return index + 1
        end = closing_line(self.lines, index, fence, path)
        self._take_block(self.lines[index + 1 : end], fence, path)
        self.above = ""
        return len(self.lines) if self.default_path and self.edits and not self._has_replacements() else end + 1

    def _has_replacements(self) -> bool:
        return bool(self.edits) and isinstance(self.edits[0], Replace)

    def _wraps_replacements(self, index: int, path: str | None) -> bool:
        """Under a path, a SEARCH line further down is part of that file's text."""
        body = (self.lines[i] for i in range(index + 1, len(self.lines)) if self.lines[i].strip())
        for line in islice(body, 2 if path else None):
            if _SEARCH.fullmatch(line):
                return True
            if fence_of(line) or (path and not (first_line_path(line) or path_line(line))):
                break
        return False

    def _take_block(self, body: list[str], fence: Fence, path: str | None) -> None:
        if self.default_path and self._has_replacements():
            return
        if path is None and (empty := _empty_files(body)):
            self.edits += [Write(clean_path(each), "") for each in empty if not fence.illustrates(each, is_given=False)]
            return
        inner = first_line_path(body[0]) if body else None
        if inner and path is None and _is_file_body(body[1:]):
            path, body = inner, body[1:]
        elif inner and inner == path == body[0].strip():
            body = body[1:]
        if path is None:
            if fence.language in ("", "text", "plaintext"):
                directives = [_directive(line) for line in body if line.strip()]
                self.edits += filter(None, directives if all(directives) else [])
            if resembles_path(self.above) and not fence.illustrates(self.above.strip("`*: "), is_given=False):
                raise _doubtful(self.above)
        elif not fence.illustrates(path, is_given=bool(self.default_path)):
            _refuse_other_formats(path, body, fence)
            self.edits.append(Write(clean_path(path), dedented(body, fence.indent)))
            self._turn_to(path, is_inherited=True)

    def _read_replacement(self, start: int, marker: re.Match[str]) -> int:
        given = self.default_path or path_line(marker[3])
        doubt = marker[3] if resembles_path(marker[3]) else self.doubt
        if doubt and not given:
            raise _doubtful(doubt)
        path = given or self.block_path
        if path is None and re.fullmatch(r"[`*]*[\w/.-]+[`*]*", self.above.strip()):
            path = self.above
        end = self._replacement_end(start)
        if path is None:
            raise Refused(
                f"The SEARCH block on line {start + 1} names no file. Put the path alone on the line above it."
            )
        body = self.lines[start + 1 : end]
        search, replacement = _halves(path, body, len(marker[2]), start)
        indent = len(marker[1]) if all(not line[: len(marker[1])].strip() for line in body) else 0
        self.edits.append(Replace(clean_path(path), dedented(search, indent), dedented(replacement, indent)))
        self._turn_to(path, is_inherited=True)
        self.above = ""
        if "```" in self.lines[end]:
            self.wrapper = None
        return end + 1

    def _replacement_end(self, start: int) -> int:
        dividers = []
        for index in range(start + 1, len(self.lines)):
            if _REPLACE.fullmatch(self.lines[index]):
                return index
            if _SEARCH.fullmatch(self.lines[index]):
                break
            if _DIVIDER.fullmatch(self.lines[index]):
                dividers.append(index)
        # Some models end a block with its divider again. The closing fence shows that nothing is missing.
        if end := next((index for index in dividers[1:] if self._closes_wrapper(index + 1)), None):
            return end
        raise Refused(
            f"The SEARCH block on line {start + 1} is cut off: it has no '>>>>>>> REPLACE' line. Send it again, whole."
        )

    def _closes_wrapper(self, index: int) -> bool:
        line, below = [*self.lines[index : index + 2], "", ""][:2]
        if self.wrapper is None or line.strip() != self.wrapper.marker:
            return False
        # In a document, this could also be an underlined heading and the start of an example.
        return not (below.strip() and (self.block_path or "").lower().endswith(PROSE_SUFFIXES))


def _doubtful(line: str) -> Refused:
    return Refused(
        f"It is not clear which file is meant by {line.strip()[:200]!r}. "
        "Put the path alone on the line above the block, like this: File: `src/app.py`"
    )


def _empty_files(body: list[str]) -> list[str]:
    """The paths of a block that holds only a comment with a path, or only such comments for `__init__.py` files."""
    lines = [line for line in body if line.strip()]
    paths = list(takewhile(bool, (commented_path(line) or "" for line in lines)))
    if len(paths) == len(lines):
        return paths if len(paths) == 1 or all(path.endswith("__init__.py") for path in paths) else []
    if len(paths) > 1:
        raise Refused(f"One block names both {paths[0]} and {paths[1]}. Give each file a block of its own.")
    return []


def _halves(path: str, body: list[str], marker_length: int, start: int) -> tuple[list[str], list[str]]:
    """Divides a block at its `=======`, which an underlined heading or a conflict marker can resemble."""
    found = {index: len(match[1]) for index, line in enumerate(body) if (match := _DIVIDER.fullmatch(line))}
    for index in _dividers_of_conflicts(body):
        del found[index]
    dividers = [index for index, length in found.items() if length == marker_length] or list(found)
    # Models often repeat it before the last marker.
    is_repeated = len(dividers) == 2 and dividers[1] == len(body) - 1
    may_be_text = path.lower().endswith(PROSE_SUFFIXES) or any(map(_CONFLICT.fullmatch, body))
    if is_repeated and not may_be_text:
        body, dividers = body[:-1], dividers[:1]
    if not dividers:
        raise Refused(f"The SEARCH block on line {start + 1} has no '=======' between the old and the new lines.")
    if len(dividers) > 1:
        raise Refused(
            f"The SEARCH block on line {start + 1} has several '=======' lines. If the file itself holds one, make the "
            "block's three markers 12 characters long."
        )
    return body[: dividers[0]], body[dividers[0] + 1 :]


def _dividers_of_conflicts(body: list[str]) -> list[int]:
    """The `=======` of each merge conflict that the block quotes whole."""
    found: list[int] = []
    inside: list[int] | None = None
    for index, line in enumerate(body):
        if marker := _CONFLICT.fullmatch(line):
            if marker[1][0] == ">" and inside and len(inside) == 1:
                found += inside
            inside = [] if marker[1][0] == "<" else None
        elif inside is not None and line.strip() == "=" * 7:
            inside.append(index)
    return found


def _directive(line: str) -> Delete | Rename | None:
    match = _DIRECTIVE.fullmatch(line.strip()) if len(line) <= 2 * MAX_PATH_BYTES else None
    if match is None:
        return None
    names = [match[2]] if match[1] == "DELETE" else _ARROW.split(match[2])
    paths = [path for name in names if (path := _operand(name, is_definition=f"{match[1]}:" in line))]
    if match[1] == "DELETE":
        return Delete(clean_path(paths[0])) if paths else None
    return Rename(clean_path(paths[0]), clean_path(paths[1])) if len(paths) == len(names) == 2 else None


def _operand(text: str, *, is_definition: bool) -> str | None:
    """Takes "DELETE /api/users/1", "DELETE FROM users" and "DELETE: removes" for prose."""
    name = text.strip("`* ")
    if name.startswith("/") or is_definition:
        return path_line(name)
    return path_line(text) or path_line(f"File: {name}")


def _is_file_body(lines: list[str]) -> bool:
    """A listing of files starts with a path too."""
    first = next((line.strip() for line in lines if line.strip()), None)
    return (
        first is not None
        and not first.startswith(("├", "└", "│", "|-"))
        and not (first_line_path(first) or re.fullmatch(r"[\w./-]+/", first))
    )


def _refuse_other_formats(path: str, body: list[str], fence: Fence) -> None:
    """These would otherwise be saved as the file's text."""
    is_diff = fence.language in ("diff", "patch", "udiff") or any(map(_DIFF.fullmatch, body[:1]))
    if is_diff and not path.endswith((".diff", ".patch")):
        raise Refused(f"The block for {path} is a diff. Send SEARCH/REPLACE blocks, or the whole file.")
    may_quote_markers = len(fence.marker) > 3 or path.lower().endswith(PROSE_SUFFIXES)
    if not may_quote_markers and any(_SEARCH.fullmatch(line) or _REPLACE.fullmatch(line) for line in body):
        raise Refused(
            f"The block for {path} mixes file text with SEARCH/REPLACE markers. Send only blocks, or only the whole "
            "file. If the markers are part of the file, use a fence of four backticks."
        )
