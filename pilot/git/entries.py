"""Files as git lists them in a tree or an index, by their path from the top of the repository."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from pilot.files.file import File, Mode
from pilot.git.program import GitProgram

REGULAR, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Entry(NamedTuple):
    mode: str
    sha: str


def tree_entries(git: GitProgram, commit: str | None, *paths: str) -> dict[str, Entry]:
    records = git.records("ls-tree", "-r", "-z", "--end-of-options", commit, *paths) if commit else []
    rows = (record.split("\t", 1) for record in records)
    return {path: Entry(details.split()[0], details.split()[2]) for details, path in rows}


def as_stored(git: GitProgram, entry: Entry) -> File:
    return File(git.run("cat-file", "blob", entry.sha), _mode_of(entry))


def checked_out(git: GitProgram, path: str, entry: Entry) -> File:
    if entry.mode == LINK:
        return as_stored(git, entry)
    return File(git.run("cat-file", "--filters", f"--path={path}", entry.sha), _mode_of(entry))


def _mode_of(entry: Entry) -> Mode:
    return "link" if entry.mode == LINK else 0o755 if entry.mode == EXECUTABLE else 0o644


def store(git: GitProgram, path: str, file: File, old: Entry | None) -> Entry:
    """Writes a file's blob as `git add` would, through the user's line-end settings and filters."""
    if file.mode == "link":
        return Entry(LINK, store_bytes(git, file.data))
    mode, old_mode = EXECUTABLE if file.mode & 0o100 else REGULAR, old.mode if old else REGULAR
    if mode != old_mode and old_mode != LINK and not git.is_set("core.fileMode", default=True):
        mode = old_mode
    if old and b"\r\n" in file.data and _was_committed_with_crlf(git, path, old):
        return Entry(mode, store_bytes(git, file.data))
    return Entry(mode, git.line("hash-object", "-w", "--stdin", f"--path={path}", stdin=file.data))


def store_bytes(git: GitProgram, data: bytes) -> str:
    return git.line("hash-object", "-w", "--stdin", stdin=data)


def index_info(entries: Mapping[str, Entry | None], any_sha: str) -> bytes:
    """Input for `update-index --index-info`. Removals go first, so that a file can give way to a folder."""
    removal = Entry("0", "0" * len(any_sha))
    rows = sorted((entry or removal, path) for path, entry in entries.items())
    return b"".join(os.fsencode(f"{entry.mode} {entry.sha}\t{path}\0") for entry, path in rows)


def _was_committed_with_crlf(git: GitProgram, path: str, old: Entry) -> bool:
    """Git leaves the line ends of such a file alone, but `hash-object` does not look."""
    blob = git.run("cat-file", "blob", old.sha)
    if b"\r\n" not in blob:
        return False
    return git.records("check-attr", "-z", "filter", "--", path)[2] in ("unspecified", "unset")
