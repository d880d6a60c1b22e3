"""Changes as a patch for `git apply`."""

import base64
import hashlib
import io
import os
import re
import string
import zlib
from collections.abc import Iterator, Sequence

from pilot.files.diff import Block, changed_blocks
from pilot.files.file import Change, File

CONTEXT_LINES = 3

_BINARY_LINE_LENGTHS = string.ascii_uppercase + string.ascii_lowercase


def patch(changes: Sequence[Change]) -> bytes:
    parts: list[bytes] = []
    for change in changes:
        path, before, after = change.path, change.before, change.after
        if before and after and (before.mode == "link") != (after.mode == "link"):
            parts += [*_file_patch(path, before, None), *_file_patch(path, None, after)]
        else:
            parts += _file_patch(path, before, after)
    return b"".join(parts)


def nearby_blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, list[tuple[str, str]]]]:
    """Differences whose context touches, as one: the lines before it on each side, then its signed lines."""
    groups: list[list[Block]] = []
    for block in changed_blocks(old, new):
        if groups and block.old.start - groups[-1][-1].old.stop <= 2 * CONTEXT_LINES:
            groups[-1].append(block)
        else:
            groups.append([block])
    for group in groups:
        lead = min(CONTEXT_LINES, group[0].old.start)
        position = group[0].old.start - lead
        rows: list[tuple[str, str]] = []
        for block in group:
            rows += ((" ", line) for line in old[position : block.old.start])
            rows += (("-", old[i]) for i in block.old)
            rows += (("+", new[j]) for j in block.new)
            position = block.old.stop
        rows += ((" ", line) for line in old[position : position + CONTEXT_LINES])
        yield group[0].old.start - lead, group[0].new.start - lead, rows


def header(old_start: int, new_start: int, rows: Sequence[tuple[str, str]]) -> str:
    old, new = sum(sign != "+" for sign, _ in rows), sum(sign != "-" for sign, _ in rows)
    return f"@@ -{old_start + bool(old)},{old} +{new_start + bool(new)},{new} @@"


def _file_patch(path: str, before: File | None, after: File | None) -> Iterator[bytes]:
    old_mode, new_mode = _git_mode(before), _git_mode(after)
    old, new = before.data if before else b"", after.data if after else b""
    if (old, old_mode) == (new, new_mode):
        return
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if before is None:
        yield b"new file mode %s\n" % new_mode
    elif after is None:
        yield b"deleted file mode %s\n" % old_mode
    elif old_mode != new_mode:
        yield b"old mode %s\nnew mode %s\n" % (old_mode, new_mode)
    if old == new:
        return
    yield b"index %s..%s%s\n" % (_blob_id(before), _blob_id(after), b" " + old_mode if old_mode == new_mode else b"")
    if b"\0" in old or b"\0" in new:
        yield b"GIT binary patch\n" + _literal(new) + _literal(old)
        return
    yield b"--- %s\n+++ %s\n" % (old_name if before else b"/dev/null", new_name if after else b"/dev/null")
    for old_start, new_start, rows in nearby_blocks(_raw_lines(old), _raw_lines(new)):
        yield header(old_start, new_start, rows).encode() + b"\n"
        for sign, line in rows:
            yield (sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")).encode("latin-1")


def _raw_lines(data: bytes) -> list[str]:
    """Latin-1 carries any byte as one character."""
    return [line.decode("latin-1") for line in io.BytesIO(data)]


def _git_mode(file: File | None) -> bytes:
    if file is None:
        return b""
    if file.mode == "link":
        return b"120000"
    return b"100755" if file.mode & 0o100 else b"100644"


def _blob_id(file: File | None) -> bytes:
    if file is None:
        return b"0" * 40
    return hashlib.sha1(b"blob %d\0%s" % (len(file.data), file.data), usedforsecurity=False).hexdigest().encode()


def _quoted(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = re.sub(rb'["\\\x00-\x1f\x7f-\xff]', lambda odd: b"\\%03o" % ord(odd[0]), raw)
    return raw if escaped == raw and b" " not in raw else b'"%s"' % escaped


def _literal(data: bytes) -> bytes:
    packed = zlib.compress(data)
    width = len(_BINARY_LINE_LENGTHS)
    pieces = (packed[start : start + width] for start in range(0, len(packed), width))
    lines = (_BINARY_LINE_LENGTHS[len(piece) - 1].encode() + base64.b85encode(piece, pad=True) for piece in pieces)
    return b"literal %d\n%s\n\n" % (len(data), b"\n".join(lines))
