"""Finds the secret files whose values a project's commands could print, also those that no scan visits."""

import heapq
import os
import re
import time
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from pilot.files.ignore import NEVER_SOURCE
from pilot.files.scan import Scan
from pilot.files.secrets.files import is_secret_file

_MOST_FOLDERS = 200
_MOST_ENTRIES = 10_000
_MOST_IN_A_FOLDER = 500
_SETTLED_NANOSECONDS = 2_000_000_000
_DEPENDENCIES = NEVER_SOURCE | {"site-packages", "vendor", "bower_components"}
_PROMISING = re.compile(r"secret|cred|conf|key|cert|env|private|deploy|infra|local", re.IGNORECASE)
_IN_A_SECRETS_FOLDER = re.compile(r"(?:^|/)\.?secrets?/(?:[^/]+/)?[^/.]+(?:\.(?:txt|json|ya?ml|toml|ini|conf))?$")
_WORKSPACE_MARKS = (".git", "pnpm-workspace.yaml", "package.json", "pyproject.toml", "go.work", "Cargo.toml")


class _Listing(NamedTuple):
    secret: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    size: int = 0


def secret_files(root: Path, scan: Scan) -> list[str]:
    """Paths from `root`: those that the scan met, those in folders that it left out, and those above the project."""
    found = {".env", *scan.secret}
    found.update(path for path in scan.left_out if "secret" in path and _IN_A_SECRETS_FOLDER.search(path))
    folders = [path for path in scan.left_out if path.endswith("/")]
    for above in _folders_above(root):
        listing = _listing(root, above)
        found.update(listing.secret)
        folders += (path for path in listing.folders if path.lstrip("./") in ("secret/", "secrets/"))
    found.update(_search(root, folders))
    return sorted(path for path in found if os.access(root / path, os.R_OK))


def _folders_above(root: Path) -> list[str]:
    """As `../`, `../../` and so on, up to the top of the repository or workspace. The home folder is never one."""
    parents = _parents(root, Path.home())
    marked = (n for n, folder in enumerate(parents, 1) if any(_holds(folder, mark) for mark in _WORKSPACE_MARKS))
    return ["../" * level for level in range(1, max(marked, default=0) + 1)]


@lru_cache
def _parents(root: Path, home: Path) -> tuple[Path, ...]:
    return tuple(folder for folder in root.resolve().parents[:-1] if not home.is_relative_to(folder))


def _holds(folder: Path, name: str) -> bool:
    return os.access(f"{folder}/{name}", os.F_OK, follow_symlinks=False)


def _search(root: Path, folders: list[str]) -> list[str]:
    """Looks at a bounded number of entries, those in promising and shallow folders first."""
    waiting = sorted(map(_ranked, folders))
    found: list[str] = []
    folders_left, entries_left = _MOST_FOLDERS, _MOST_ENTRIES
    while waiting and min(folders_left, entries_left) > 0:
        folder = heapq.heappop(waiting)[-1]
        if folder.split("/")[-2].lower() in _DEPENDENCIES:
            continue
        listing = _listing(root, folder)
        folders_left, entries_left = folders_left - 1, entries_left - listing.size
        found += listing.secret
        if "secret" in folder:
            found += filter(_IN_A_SECRETS_FOLDER.search, listing.others)
        if listing.size < _MOST_IN_A_FOLDER and f"{folder}pyvenv.cfg" not in listing.others:
            for below in listing.folders:
                heapq.heappush(waiting, _ranked(below))
    return found


def _ranked(folder: str) -> tuple[bool, int, str]:
    return not _PROMISING.search(folder), folder.count("/"), folder


def _listing(root: Path, folder: str) -> _Listing:
    """Every redaction asks for this, so a listing is kept for as long as its folder's time stamp vouches for it."""
    with suppress(OSError):
        changed = os.stat(f"{root}/{folder}").st_ctime_ns  # noqa: PTH116 (a Path costs more than the call)
        is_settled = changed < time.time_ns() - _SETTLED_NANOSECONDS
        return (_listed if is_settled else _listed.__wrapped__)(root, folder, changed)
    return _Listing()


@lru_cache(maxsize=2 * _MOST_FOLDERS)
def _listed(root: Path, folder: str, _changed: int) -> _Listing:
    secret, others, folders = [], [], []
    with os.scandir(root / folder) as items:
        for item in islice(items, _MOST_IN_A_FOLDER):
            path = folder + item.name
            if item.is_dir(follow_symlinks=False):
                folders.append(f"{path}/")
            elif is_secret_file(path):
                secret.append(path)
            else:
                others.append(path)
    return _Listing(tuple(secret), tuple(others), tuple(folders), len(secret) + len(others) + len(folders))
