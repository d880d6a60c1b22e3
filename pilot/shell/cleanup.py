"""Undoes what a command should not leave behind: its temporary folder, and changes to git's settings and hooks.

The supervisor runs this file as a script when Pilot was killed, so it imports only the standard library.
"""

import json
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

_DECIDES_WHAT_RUNS = ("config", "config.worktree", "commondir", "hooks", "info/attributes")
_LARGEST_FILE = 64 * 2**20
_UNREPORTED = "unreported.txt"


class Baseline(TypedDict):
    entry: str
    """The project's own `.git`, whether or not it exists."""
    git_folders: list[str]
    displaced: str
    contents: dict[str, tuple[int, str]]
    """Each path's mode, and its bytes or link target as Latin-1."""


def take_baseline(entry: Path, git_folders: list[Path], displaced: Path) -> Baseline:
    return Baseline(
        entry=str(entry),
        git_folders=[str(folder) for folder in git_folders],
        displaced=str(displaced),
        contents=_survey(entry, git_folders),
    )


def put_back(baseline: Baseline) -> list[str]:
    """Restores what differs, and says so. What it replaces is kept, as the change may have been the user's."""
    entry, folders = Path(baseline["entry"]), [Path(name) for name in baseline["git_folders"]]
    before, now = baseline["contents"], _survey(entry, folders)
    differing = {Path(name) for name in (*before, *now) if tuple(before.get(name, ())) != now.get(name, ())}
    changed = sorted(path for path in differing if differing.isdisjoint(path.parents))
    if not changed:
        return []
    try:
        Path(baseline["displaced"]).mkdir(parents=True, exist_ok=True)
        kept = Path(tempfile.mkdtemp(prefix="git-", dir=baseline["displaced"]))
        if entry in changed and stat.S_ISDIR(before.get(str(entry), (0, ""))[0]):
            _displace(entry, kept)
            return [f"The command removed or replaced {entry}. Pilot cannot bring git's history back."]
        for top in changed:
            _clear(top, kept)
            for name in sorted(name for name in before if Path(name).is_relative_to(top)):
                _recreate(Path(name), *before[name])
    except OSError as error:
        return [f"The command changed git's settings or hooks, and they could not be put back ({error}). Check them."]
    names = ", ".join(os.path.relpath(path, entry.parent) for path in changed)
    return [f"{names} changed while the command ran. Pilot put that back, and kept the changed version in {kept}."]


def take_unreported(displaced: Path) -> list[str]:
    """What was put back after Pilot was killed."""
    try:
        warnings = (displaced / _UNREPORTED).read_text(errors="replace").splitlines()
        (displaced / _UNREPORTED).unlink()
    except FileNotFoundError:
        return []
    return warnings


def remove_tree(folder: str) -> None:
    """Copes with read-only folders, as Go's cache has, and follows no link."""
    with suppress(OSError):
        if not Path(folder).is_dir() or Path(folder).is_symlink():
            Path(folder).unlink()
            return
        _unlock(Path(folder))
        for parent, names, _ in os.walk(folder):
            for name in names:
                _unlock(Path(parent, name))
    shutil.rmtree(folder, ignore_errors=True)


def _survey(entry: Path, git_folders: list[Path]) -> dict[str, tuple[int, str]]:
    watched = [folder / name for folder in git_folders for name in _DECIDES_WHAT_RUNS]
    paths = [entry, *(path for top in watched for path in _walk(top))]
    return {str(path): content for path in paths if (content := _read(path))}


def _walk(top: Path) -> Iterator[Path]:
    yield top
    with suppress(OSError):
        if top.is_dir() and not top.is_symlink():
            for child in top.iterdir():
                yield from _walk(child)


def _read(path: Path) -> tuple[int, str] | None:
    try:
        mode = path.lstat().st_mode
    except OSError:
        return None
    with suppress(OSError):
        if stat.S_ISLNK(mode):
            return mode, os.fsencode(path.readlink()).decode("latin-1")
        if stat.S_ISREG(mode):
            with path.open("rb") as file:
                return mode, file.read(_LARGEST_FILE).decode("latin-1")
    # A hooks folder that cannot be listed still runs what is in it, so its mode counts.
    return stat.S_IFMT(mode) if path.name == ".git" else mode, ""


def _clear(path: Path, kept: Path) -> None:
    # Pilot is not sandboxed: a parent that has become a link must not steer its writes.
    for parent in reversed(path.parents):
        if parent.is_symlink():
            _displace(parent, kept)
    path.parent.mkdir(parents=True, exist_ok=True)
    _unlock(path.parent)
    _displace(path, kept)


def _recreate(path: Path, mode: int, content: str) -> None:
    if stat.S_ISDIR(mode):
        path.mkdir()
        path.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
    elif stat.S_ISLNK(mode):
        path.symlink_to(os.fsdecode(content.encode("latin-1")))
    else:
        with path.open("xb") as file:
            file.write(content.encode("latin-1"))
            os.fchmod(file.fileno(), stat.S_IMODE(mode))


def _displace(path: Path, kept: Path) -> None:
    if path.is_symlink() or path.is_file() or path.is_dir():
        _unlock(path)
        shutil.move(path, kept / f"{len(list(kept.iterdir())) + 1}-{path.name}")
    else:
        path.unlink(missing_ok=True)


def _unlock(folder: Path) -> None:
    mode = folder.lstat().st_mode
    if stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)


def _after_kill(temporary: str, baseline_file: str = "") -> None:
    remove_tree(temporary)
    if not baseline_file:
        return
    baseline: Baseline = json.loads(Path(baseline_file).read_bytes())
    for warning in put_back(baseline):
        with Path(baseline["displaced"], _UNREPORTED).open("a", errors="replace") as file:
            file.write(warning + "\n")
    Path(baseline_file).unlink()


def main() -> None:
    _after_kill(*sys.argv[1:])
