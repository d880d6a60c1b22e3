"""A repository of the copy's own, which reads the user's history and has nothing of theirs to write to."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from pilot.copies.databases import version_of
from pilot.copies.mirror import FOLDER, Copied, Text, Want
from pilot.git.program import GitFailed, GitProgram
from pilot.shell.sandbox.git_layout import GitLayout

_OF_WORKTREE = ("HEAD", "MERGE_HEAD", "ORIG_HEAD", "info/sparse-checkout")
_OF_REPOSITORY = ("packed-refs", "shallow", "info/attributes", "refs", "reftable")
_SETTINGS = b"\n[core]\nworktree = ..\nbare = false\nfsmonitor = false\nhooksPath = /dev/null\n[gc]\nauto = 0\n"


def stand_in_repository(layout: GitLayout, project: Path, base: Path, links: Iterable[str]) -> dict[str, Want]:
    """What to place in `.git`. `links` stand in for the user's files, and are not to show as new."""
    excluded = [_content(layout.common / "info/exclude"), *(os.fsencode(_as_rule(path)) for path in links)]
    wanted: dict[str, Want] = {
        "refs": FOLDER,
        "objects/info/alternates": Text(os.fsencode(layout.common / "objects") + b"\n"),
        "config": Text(_content(layout.common / "config") + _SETTINGS),
        "info/exclude": Text(b"\n".join(excluded) + b"\n"),
    }
    index = layout.folder / "index" if layout.top == project else _index_without_siblings(layout, project, base)
    shared_indexes = [file.name for file in layout.folder.glob("sharedindex.*")]
    wanted |= _copies(index.parent, [index.name])
    wanted |= _copies(layout.folder, [*_OF_WORKTREE, *shared_indexes])
    wanted |= _copies(layout.common, _OF_REPOSITORY)
    return {f".git/{path}": want for path, want in wanted.items()}


def _copies(folder: Path, paths: Iterable[str]) -> Iterator[tuple[str, Want]]:
    for path in paths:
        place = f"{folder}/{path}"
        with suppress(OSError):
            if os.path.isdir(place):
                yield from _copies(folder, [f"{path}/{name}" for name in os.listdir(place)])
            elif not path.endswith(".lock") and (version := version_of(place)):
                yield path, Copied(place, version)


def _index_without_siblings(layout: GitLayout, project: Path, base: Path) -> Path:
    """The rest of the repository is only linked to, which git would take for its deletion."""
    index, made_from = base / "index", base / "index.origin"
    version = str(version_of(layout.folder / "index")).encode()
    if _content(made_from) != version:
        for leftover in (made_from, index, base / "index.lock"):
            leftover.unlink(missing_ok=True)
        with suppress(FileNotFoundError, GitFailed):
            index.write_bytes((layout.folder / "index").read_bytes())
            git, variables = GitProgram(layout.top, layout.folder), {"GIT_INDEX_FILE": str(index)}
            own = os.fsencode(f"{project.relative_to(layout.top)}/")
            paths = git.attempt("ls-files", "-z", variables=variables).stdout.split(b"\0")
            others = b"".join(path + b"\0" for path in paths if path and not path.startswith(own))
            git.attempt("update-index", "--skip-worktree", "-z", "--stdin", stdin=others, variables=variables)
            made_from.write_bytes(version)
    return index


def _as_rule(path: str) -> str:
    return "/" + "".join(f"\\{each}" if each in "\\*?[ " else each for each in path.replace("\n", "?"))


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
