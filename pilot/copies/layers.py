"""Reads what an overlay has kept from the user's folder."""

import filecmp
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pilot.copies.databases import has_pending_writes
from pilot.copies.kinds import is_cache


def layer_contents(layer: Path, project: Path, covered: str) -> Iterator[tuple[str, Path | None]]:
    """Each file that was written, with its place in the layer, or deleted, with None."""
    return _differences(layer, project, Path(covered), replaced=False)


def _differences(upper: Path, project: Path, path: Path, *, replaced: bool) -> Iterator[tuple[str, Path | None]]:
    users = project / path
    written = _names(upper)
    replaced = replaced or _is_opaque(upper)
    for name in sorted(written | (_names(users) if replaced else set())):
        if is_cache(name):
            continue
        mode = (upper / name).lstat().st_mode if name in written else 0
        is_file = stat.S_ISREG(mode) or stat.S_ISLNK(mode)
        if _is_folder(users / name) or stat.S_ISDIR(mode):
            yield from _differences(upper / name, project, path / name, replaced=replaced or not stat.S_ISDIR(mode))
        if is_file and not _is_unchanged(upper / name, users / name):
            yield (path / name).as_posix(), upper / name
        elif not is_file and not _is_folder(users / name):
            yield (path / name).as_posix(), None


def _is_unchanged(upper: Path, users: Path) -> bool:
    """Opening a file for writing brings it into the layer, as every reader of a database does."""
    with suppress(OSError):
        if not upper.is_symlink() and not has_pending_writes(upper):
            return filecmp.cmp(upper, users, shallow=False)
    return False


def _is_opaque(folder: Path) -> bool:
    """The mark of a folder that was removed and made again."""
    with suppress(OSError):
        return os.getxattr(folder, "user.overlay.opaque", follow_symlinks=False) == b"y"
    return False


def _is_folder(place: Path) -> bool:
    return place.is_dir() and not place.is_symlink()


def _names(folder: Path) -> set[str]:
    with suppress(OSError):
        return set(os.listdir(folder)) if _is_folder(folder) else set()
    return set()
