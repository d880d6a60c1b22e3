"""Copies the app's data aside before a move, since older code may not understand it.

A backup is a folder of ordinary files. A file that an earlier backup holds already is a hard link to that one.
"""

import filecmp
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import glob
from pathlib import Path

from pilot.base.data import to_json
from pilot.base.errors import PilotError
from pilot.base.paths import RECORD_FOLDER
from pilot.project.project import Project
from pilot.shell.cleanup import remove_tree
from pilot.store.tables import Step

# A move can lead to a time before the plan declared them, and the data is still there.
_DECLARED = "data paths"
_FOLDER = f"{RECORD_FOLDER}/backups"
_UNFINISHED = ".unfinished"


def back_up_data(project: Project, step: Step) -> Path | None:
    """The backup that holds the data as it is now. That is an earlier one, if nothing has changed."""
    root, history = project.root, project.record.history
    stack = project.record.content.state(step.state).stack
    declared = sorted({*stack.data_paths, *json.loads(history.fact(_DECLARED) or "[]")})
    if not declared:
        return None
    history.set_fact(_DECLARED, to_json(declared))
    found = [each for path in declared for each in (path, *glob(path, root_dir=root, recursive=True))]  # noqa: PTH207
    places = [place for path in dict.fromkeys(found) if _is_data(root, place := (root / path).resolve())]
    if not places:
        return None
    try:
        return _back_up(root, {each.relative_to(root) for place in places for each in _data_at(place)}, step)
    except OSError as error:
        remove_tree(str(root / _FOLDER / _UNFINISHED))
        raise PilotError(f"Nothing was changed: the app's data cannot be backed up ({error}).") from error


def backups_in(root: Path) -> list[Path]:
    """The one that was last made or used comes first."""
    found = (each for each in (root / _FOLDER).glob("*") if _is_folder(each) and each.name != _UNFINISHED)
    return sorted(found, key=lambda each: (each.stat().st_mtime_ns, each.name), reverse=True)


def added_bytes(backups: Sequence[Path]) -> dict[Path, int]:
    """How much room each takes beyond those before it in the list."""
    seen: set[int] = set()
    added = {}
    for backup in backups:
        sizes = {(status := each.lstat()).st_ino: status.st_size for each in _below(backup) if not _is_folder(each)}
        added[backup] = sum(size for inode, size in sizes.items() if inode not in seen)
        seen |= sizes.keys()
    return added


def discard(backup: Path) -> None:
    """It loses its name first, so that a kill leaves no half of a backup."""
    doomed = backup.with_name(_UNFINISHED)
    remove_tree(str(doomed))
    remove_tree(str(backup.rename(doomed)))


def _back_up(root: Path, paths: set[Path], step: Step) -> Path:
    paths = paths | {folder for path in paths for folder in path.parents[:-1]}
    earlier = backups_in(root)
    # Its verdicts go by size and time, which a quick write can leave as they were.
    filecmp.clear_cache()
    for backup in earlier:
        holds_all = all(_is_same(root / path, backup / path) for path in paths)
        if holds_all and paths == {each.relative_to(backup) for each in _below(backup)}:
            os.utime(backup)
            return backup
    draft = root / _FOLDER / _UNFINISHED
    remove_tree(str(draft))
    # Whatever the data's own folders allowed, nobody else may read the copy.
    draft.mkdir(mode=0o700, parents=True)
    for path in sorted(paths):
        _copy(root / path, draft / path, [backup / path for backup in earlier])
    backup = draft.with_name(f"step-{step.id}")
    while os.path.lexists(backup):
        backup = backup.with_name(backup.name + "+")
    return draft.rename(backup)


def _is_data(root: Path, place: Path) -> bool:
    return root in place.parents and RECORD_FOLDER not in place.relative_to(root).parts and place.exists()


def _is_folder(place: Path) -> bool:
    return place.is_dir() and not place.is_symlink()


def _below(folder: Path) -> Iterator[Path]:
    for each in folder.iterdir():
        yield each
        if _is_folder(each):
            yield from _below(each)


def _data_at(place: Path) -> list[Path]:
    """A SQLite database keeps its latest changes in a file beside it. Sockets and pipes hold no data."""
    others = _below(place) if place.is_dir() else (Path(f"{place}{suffix}") for suffix in ("-wal", "-journal"))
    return [each for each in (place, *others) if each.is_symlink() or each.is_file() or each.is_dir()]


def _is_same(place: Path, copy: Path) -> bool:
    with suppress(OSError):
        if _is_folder(place):
            return _is_folder(copy)
        if place.is_symlink():
            return place.readlink() == copy.readlink()
        return place.lstat().st_mode == copy.lstat().st_mode and filecmp.cmp(place, copy, shallow=False)
    return False


def _copy(place: Path, copy: Path, earlier: Sequence[Path]) -> None:
    if _is_folder(place):
        copy.mkdir()
        return
    # An earlier backup may hold a link where this one has a folder, and that may lead to the live data.
    twins = (each for each in earlier if each.resolve() == each and _is_same(place, each))
    if twin := next(twins, None):
        # Some disks have no hard links.
        with suppress(OSError):
            copy.hardlink_to(twin)
            return
    shutil.copy2(place, copy, follow_symlinks=False)
