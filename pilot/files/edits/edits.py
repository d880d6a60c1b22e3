"""Turns a model's edits into changes, all or nothing, keeping each file's format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TypeAlias

from pilot.base.errors import Refused
from pilot.files.diff import changed_blocks
from pilot.files.edits.elisions import refuse_elisions
from pilot.files.edits.matching import Missed, Splice, find_splice, lines_of
from pilot.files.file import PLAIN, Change, File, Reader
from pilot.files.paths import clean_path
from pilot.files.text import MAX_EDIT_BYTES, NotText, Text, decode, end_of, split_lines, with_lf, without_end

__all__ = ["Delete", "Edit", "Missed", "Rename", "Replace", "Write", "apply_edits"]

MAX_EDITS = 1000
LARGE_FILE_LINES = 150
LARGE_FILE_BYTES = 8000

_EXECUTABLE = 0o755


@dataclass(frozen=True, slots=True)
class Write:
    path: str
    text: str


@dataclass(frozen=True, slots=True)
class Replace:
    """An empty `search` creates the file."""

    path: str
    search: str
    replacement: str
    is_literal: bool = False
    """It comes from a tool call, where a text that starts in mid-line means just that, and not a dedented block."""


@dataclass(frozen=True, slots=True)
class Delete:
    path: str


@dataclass(frozen=True, slots=True)
class Rename:
    path: str
    to: str


Edit: TypeAlias = Write | Replace | Delete | Rename


def apply_edits(edits: Sequence[Edit], read: Reader) -> list[Change]:
    """The net changes, by path. Each edit sees the result of those before it. Nothing is written."""
    if len(edits) > MAX_EDITS:
        raise Refused(f"There are more than {MAX_EDITS} edits. Send fewer at a time.")
    draft = _Draft(read)
    for edit in edits:
        path = clean_path(edit.path)
        match edit:
            case Write():
                draft.write(path, _checked(path, edit.text))
            case Replace():
                draft.replace(
                    path, _checked(path, edit.search), _checked(path, edit.replacement), is_literal=edit.is_literal
                )
            case Delete():
                draft.delete(path)
            case Rename():
                draft.rename(path, clean_path(edit.to))
    return draft.changes()


class _Draft:
    def __init__(self, read: Reader) -> None:
        self._read = read
        self._before: dict[str, File | None] = {}
        self._now: dict[str, File | None] = {}
        self._deleted: dict[str, File] = {}

    def write(self, path: str, content: str) -> None:
        if file := self._get(path):
            text = _editable(path, file)
            self._now[path] = _rewritten(path, file, text, content)
            _refuse_large_loss(path, file, text, content)
            return
        if former := self._deleted.get(path):
            # Deleting first is how a model asks for a full rewrite, so the format still survives.
            with suppress(NotText):
                self._now[path] = _rewritten(path, former, _editable(path, former), content)
                return
        refuse_elisions(path, [], lines_of(with_lf(content)))
        is_script = content.startswith("#!") and not content.startswith("#![")  # that one is a Rust attribute
        self._now[path] = File(content.encode(), _EXECUTABLE if is_script else PLAIN)

    def replace(self, path: str, search: str, replacement: str, *, is_literal: bool) -> None:
        file = self._get(path)
        if not search.strip():
            if file and _editable(path, file).content.strip():
                raise Missed(
                    f"{path} already exists, so the search text cannot be empty. Quote the lines to change.", path
                )
            self.write(path, replacement)
            return
        if file is None:
            raise Missed(f"{path} does not exist. Check the path, or create the file by writing it whole.", path)
        text = _editable(path, file)
        if replacement.strip() and with_lf(f"{search}=======\n{replacement}") in with_lf(text.content):
            raise Refused(
                f"The '=======' in the block for {path} is one of the file's own lines. "
                "Quote the whole merge conflict, or make the block's three markers 12 characters long."
            )
        lines = [without_end(line) for line in split_lines(text.content)]
        splice = find_splice(path, lines, with_lf(search), with_lf(replacement), is_literal=is_literal)
        refuse_elisions(path, lines[splice.start : splice.stop], splice.lines)
        self._now[path] = _saved(path, file, text, _spliced(text.content, splice))

    def delete(self, path: str) -> None:
        self._deleted[path] = self._existing(path, "deleted")
        self._now[path] = None

    def rename(self, path: str, to: str) -> None:
        file = self._existing(path, "renamed")
        if to != path and self._get(to):
            raise Refused(f"{path} cannot be renamed: {to} already exists. Delete that first, or choose another name.")
        self._now[path] = None
        self._now[to] = file

    def changes(self) -> list[Change]:
        for path in filter(self._now.get, self._now):
            for parent in map(str, PurePosixPath(path).parents):
                if self._now.get(parent):
                    raise Refused(f"{parent} cannot be both a file and the folder of {path}. Rename one of them.")
        changes = (Change(path, self._before[path], self._now[path]) for path in sorted(self._now))
        return [change for change in changes if change.before != change.after]

    def _get(self, path: str) -> File | None:
        if path not in self._now:
            self._before[path] = self._now[path] = self._read(path)
        return self._now[path]

    def _existing(self, path: str, fate: str) -> File:
        file = self._get(path)
        if file is None:
            raise Refused(f"{path} does not exist, so it cannot be {fate}. Name an existing file, not a folder.")
        return file


def _checked(path: str, text: str) -> str:
    if len(text) > MAX_EDIT_BYTES:
        raise _too_large(path)
    if odd := re.search("[\0\ud800-\udfff]", text):
        raise Refused(f"The edit to {path} holds {odd[0]!r}, which is not text. Write it as an escape sequence.")
    if len(text.encode()) > MAX_EDIT_BYTES:
        raise _too_large(path)
    return text


def _too_large(path: str) -> Refused:
    return Refused(f"{path} is too large to edit: the limit is {MAX_EDIT_BYTES:,} bytes. Use smaller files.")


@contextmanager
def _naming(path: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise type(refusal)(f"{path}: {refusal}{advice}") from None


def _editable(path: str, file: File) -> Text:
    if file.mode == "link":
        target = file.data.decode("utf-8", "backslashreplace")
        raise NotText(f"{path} is a symbolic link to {target}. Edit the file it points to, or delete the link first.")
    if len(file.data) > MAX_EDIT_BYTES:
        raise _too_large(path)
    with _naming(path, " To replace it entirely, delete it first."):
        return decode(file.data)


def _rewritten(path: str, file: File, text: Text, content: str) -> File:
    content = content.removeprefix("\ufeff")
    old, new = lines_of(with_lf(text.content)), lines_of(with_lf(content))
    refuse_elisions(path, old, new)
    return _saved(path, file, text, _spliced(text.content, Splice(0, len(old), new)) if old else content)


def _saved(path: str, file: File, text: Text, content: str) -> File:
    with _naming(path):
        data = text.encode(content)
    if len(data) > MAX_EDIT_BYTES:
        raise _too_large(path)
    return replace(file, data=data)


def _spliced(content: str, splice: Splice) -> str:
    """Lines that stay keep their own ends; a new line ends like the one it replaces or follows."""
    lines = split_lines(content)
    lacks_final_newline = not end_of(lines[-1])
    if lacks_final_newline:
        lines[-1] += end_of(lines[-2]) if len(lines) > 1 else "\n"
    start, stop, new = splice
    result = lines[:start]
    position = start
    for block in changed_blocks([without_end(line) for line in lines[start:stop]], new):
        result += lines[position : start + block.old.start]
        for offset, j in enumerate(block.new):
            model = start + min(block.old.start + offset, block.old.stop - 1)
            result.append(new[j] + end_of(lines[max(model, 0)]))
        position = start + block.old.stop
    result += lines[position:]
    if lacks_final_newline and result:
        result[-1] = without_end(result[-1])
    return "".join(result)


def _refuse_large_loss(path: str, file: File, text: Text, content: str) -> None:
    """Counts words, not lines, so that reformatting is no loss."""
    if len(file.data) < LARGE_FILE_BYTES and text.content.count("\n") < LARGE_FILE_LINES:
        return
    old, new = (Counter(re.findall(r"\w+", version)) for version in (text.content, content))
    if (old & new).total() * 2 < old.total() or (not old and len(content) * 2 < len(text.content)):
        raise Refused(
            f"{path} already exists ({len(file.data):,} bytes), and this would throw away most of it. Change it with "
            f"SEARCH/REPLACE blocks. If you do mean to replace it all, delete it first (DELETE {path}), then write it."
        )
