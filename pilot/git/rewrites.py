"""What becomes of the working files when a pre-commit hook rewrites what it is shown, as formatters do."""

from collections.abc import Sequence
from contextlib import suppress

from pilot.files.disk import read_file
from pilot.files.file import Change, File, Reader
from pilot.files.merge import Conflict, merge
from pilot.git.repository import Repository


def taken_over(repository: Repository, rewrites: Sequence[Change], before: Reader) -> list[Change]:
    """The hook's work, as changes to the working files as they were `before` it ran.

    Only what it staged is surely its own. Anything else on disk may have been saved by the user meanwhile.
    """
    changes = []
    for rewrite in rewrites:
        old = before(rewrite.path)
        with suppress(Conflict):
            new = _staged_from_disk(repository, rewrite) or merge(rewrite.before, old, rewrite.after)
            if old and new and new.data != old.data:
                changes.append(Change(rewrite.path, old, File(new.data, old.mode)))
    return changes


def taken_back(repository: Repository, before: Reader) -> list[Change]:
    """Undoes on disk what the last commit's hook staged, since that commit was made without it."""
    found = ((each.path, _staged_from_disk(repository, each), before(each.path)) for each in repository.rewrites)
    return [Change(path, now, old) for path, now, old in found if now and old and now != old]


def _staged_from_disk(repository: Repository, rewrite: Change) -> File | None:
    """The working file, if that is what the hook staged."""
    file = read_file(repository.root / rewrite.path)
    on_disk, staged = repository.cleaned(repository.position().head, rewrite.path, [file, rewrite.after])
    return file if on_disk and staged and on_disk.data == staged.data else None
