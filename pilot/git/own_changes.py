"""Separates Pilot's changes from the user's uncommitted work in the same files."""

from collections.abc import Sequence
from contextlib import suppress

from pilot.files.file import Change, File
from pilot.files.merge import Conflict, merge
from pilot.git.repository import Repository


def on_head(repository: Repository, changes: Sequence[Change]) -> tuple[dict[str, File | None], list[str]]:
    """Each file as HEAD has it, plus only these changes; and the files where they rest on uncommitted work."""
    head = repository.position().head
    files: dict[str, File | None] = {}
    entangled: dict[str, None] = {}
    for change in changes:
        path = change.path
        committed = files[path] if path in files else _as_git_sees(repository.file_at(head, path))
        try:
            files[path] = _applied(repository, head, change, committed)
        except Conflict:
            entangled[path] = None
    return {path: file for path, file in files.items() if path not in entangled}, list(entangled)


def held_in_head(repository: Repository, changes: Sequence[Change]) -> list[bool]:
    """For successive changes to the user's files: whether each has been committed, by anyone."""
    head = repository.position().head
    files: dict[str, File | None] = {}
    held = []
    for change in reversed(changes):
        path = change.path
        files[path] = committed = files[path] if path in files else _as_git_sees(repository.file_at(head, path))
        with suppress(Conflict):
            files[path] = _applied(repository, head, change.reversed(), committed)
        held.append(files[path] != committed)
    return held[::-1]


def _applied(repository: Repository, head: str | None, change: Change, committed: File | None) -> File | None:
    """A file can be unchanged for git and still differ from a fresh checkout: in line ends, `$Id$` or by a filter."""
    before, after = _as_git_sees(change.before), _as_git_sees(change.after)
    if committed in (before, after):
        return after
    ancestor, ours, theirs = repository.cleaned(head, change.path, [before, committed, after])
    try:
        merged = merge(ancestor, ours, theirs)
    except Conflict:
        # A filter that compresses or encrypts stores no lines to merge.
        return merge(before, committed, after)
    return after if merged == theirs else merged and repository.smudged(change.path, merged)


def _as_git_sees(file: File | None) -> File | None:
    if file is None or file.mode == "link":
        return file
    return File(file.data, 0o755 if file.mode & 0o100 else 0o644)
