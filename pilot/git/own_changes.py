"""Separates Pilot's changes from the user's uncommitted work in the same files."""

from collections.abc import Sequence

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
            files[path] = merge(_as_git_sees(change.before), committed, _as_git_sees(change.after))
        except Conflict:
            entangled[path] = None
    return {path: file for path, file in files.items() if path not in entangled}, list(entangled)


def _as_git_sees(file: File | None) -> File | None:
    if file is None or file.mode == "link":
        return file
    return File(file.data, 0o755 if file.mode & 0o100 else 0o644)
