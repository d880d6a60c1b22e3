"""Git's log and the files that commits changed, inside the project's folder. Nothing here writes."""

import re
from collections.abc import Iterable

from pilot.base.errors import Refused
from pilot.files.file import File
from pilot.git.commits import Commit, commits
from pilot.git.entries import SUBMODULE, Entry, as_stored, tree_entries
from pilot.git.repository import Repository

_REVISION = re.compile(r"[\w@][\w./@~^+-]{0,200}")
_LARGEST_FILE = 2**20


def resolved(repository: Repository, name: str) -> str:
    """Only the commit's hash reaches git from here on, so a name can be neither an option nor a file."""
    commit = repository.git.commit_named(name) if _REVISION.fullmatch(name) and ".." not in name else None
    if commit is None:
        raise Refused(f"{name[:80]!r} names no commit. Give a hash, a branch, a tag, HEAD~2, or two of them as A..B.")
    return commit


def log(repository: Repository, since: str | None, until: str, path: str, most: int) -> list[Commit]:
    span = f"{since}..{until}" if since else until
    return commits(repository.git, span, f"--max-count={most}", path=_place(repository, path))


def parting(repository: Repository, a: str, b: str) -> str | None:
    """The last commit that both have."""
    return repository.git.optional("merge-base", "--end-of-options", a, b)


def entries_at(repository: Repository, commit: str | None, path: str) -> dict[str, Entry]:
    """By their paths in the project."""
    found = tree_entries(repository.git, commit, _place(repository, path))
    prefix = f"{repository.scope}/"
    return {name.removeprefix(prefix): entry for name, entry in found.items() if entry.mode != SUBMODULE}


def uncommitted(repository: Repository, path: str = "") -> list[str]:
    """The tracked files that differ from HEAD. Unlike `git diff`, this never refreshes the index."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules")
    listed = repository.git.records("status", *options, "--", _place(repository, path))
    return repository.from_root(record[3:] for record in listed)


def are_small(repository: Repository, entries: Iterable[Entry | None]) -> bool:
    names = "".join(f"{entry.sha}\n" for entry in entries if entry).encode()
    sizes = repository.git.line("cat-file", "--batch-check=%(objectsize)", stdin=names).split("\n")
    return all(size.isdigit() and int(size) <= _LARGEST_FILE for size in sizes if size)


def content(repository: Repository, entry: Entry | None) -> File | None:
    return as_stored(repository.git, entry) if entry else None


def _place(repository: Repository, path: str) -> str:
    return repository.from_top(path) if path else repository.scope
