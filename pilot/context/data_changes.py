"""What commands and installs did to ignored files and data in a copy. It waits here until the user accepts it."""

from collections.abc import Sequence
from pathlib import Path

from pilot.base.errors import PilotError, UsageError
from pilot.base.paths import RECORD_FOLDER
from pilot.base.text import one_line
from pilot.copies.findings import DataChange
from pilot.copies.set_aside import SetAside

_MOST_KEPT = 10


def waiting(root: Path) -> dict[str, SetAside]:
    """By name, oldest first."""
    folders = sorted(_folder(root).glob("*"), key=lambda folder: folder.lstat().st_mtime_ns)
    return {folder.name: SetAside(folder) for folder in folders if not folder.is_symlink()}


def set_aside(root: Path, changes: Sequence[DataChange], name: str, maker: str) -> str:
    """Returns the words that offer them to the user."""
    for old in list(waiting(root).values())[: 1 - _MOST_KEPT]:
        old.discard()
    SetAside.keep(changes, _folder(root) / name)
    return (
        f"{maker} changed {one_line(', '.join(change.path for change in changes), 200)} in its copy. "
        f"Yours are untouched; to have that applied, with a backup: pilot accept {name}"
    )


def accept(root: Path, name: str) -> tuple[list[str], Path]:
    kept = waiting(root).get(name)
    if kept is None or not (paths := [change.path for change in kept.changes]):
        raise UsageError(f"No changes are waiting as {name!r}. `pilot accept` lists those that are.")
    if obstacles := kept.obstacles(root):
        raise PilotError(f"Nothing was changed. {' '.join(f'{path}: {why}' for path, why in obstacles.items())}")
    backup = root / RECORD_FOLDER / "backups" / f"before-{name}"
    kept.apply(root, backup)
    kept.discard()
    return paths, backup


def _folder(root: Path) -> Path:
    return root / RECORD_FOLDER / "set-aside"
