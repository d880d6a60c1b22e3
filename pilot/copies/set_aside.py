"""Changes to data, kept beyond their lease until the user has them applied."""

import filecmp
import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from json import loads
from pathlib import Path

from pilot.base.data import to_json
from pilot.base.errors import PilotError, Refused
from pilot.copies.databases import copy_whole, is_database, refill, version_of
from pilot.copies.findings import DataChange
from pilot.files.disk import MAX_SNAPSHOT_BYTES
from pilot.files.paths import locate
from pilot.shell.cleanup import remove_tree

_PLACEHOLDER = b"[[REDACTED:"


class SetAside:
    """Everything is in `folder`, so a later run needs only its path."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._list = self.folder / "changes.json"

    @classmethod
    def keep(cls, changes: Sequence[DataChange], folder: Path) -> "SetAside":
        """Replaces whatever `folder` held."""
        aside = cls(folder)
        aside.discard()
        try:
            folder.mkdir(mode=0o700, parents=True)
            for number, change in enumerate(changes):
                if change.content:
                    _duplicate(change.content, aside.folder / str(number))
            draft = folder / "changes.draft"
            draft.write_text(to_json([[each.path, each.kind, each.size, each.replaces] for each in changes]), "utf-8")
            draft.replace(aside._list)
        except OSError as error:
            aside.discard()
            raise PilotError(f"The changed data could not be kept in {folder}: {error.strerror}.") from error
        return aside

    @property
    def changes(self) -> list[DataChange]:
        """Empty where nothing was set aside, or not all of it."""
        try:
            listed = loads(self._list.read_bytes())
        except FileNotFoundError:
            return []
        changes = []
        for number, (path, kind, size, replaces) in enumerate(listed):
            change = DataChange(path, kind, size, None, None if replaces is None else tuple(replaces))
            changes.append(change if kind == "deleted" else replace(change, content=self.folder / str(number)))
        return changes

    def obstacles(self, root: Path) -> dict[str, str]:
        """The paths that cannot be applied, each with the reason."""
        due = self._due(root)
        going = {change.path for change in due.values() if change.content is None}
        return {each.path: why for each in due.values() if (why := _obstacle(each, root, going))}

    def apply(self, root: Path, backup: Path) -> list[str]:
        """Names the files that are kept under `backup`. After an interruption, calling it again does the rest."""
        if obstacles := self.obstacles(root):
            path, why = next(iter(obstacles.items()))
            raise PilotError(f"No data was changed: {path} {why}. Run the command yourself, with `pilot run -- CMD`.")
        due = sorted(self._due(root).items(), key=lambda item: item[1].content is not None)
        try:
            for _, change in due:
                if change.replaces is not None:
                    _back_up(root / change.path, backup / change.path)
            for number, change in due:
                _write(change, root)
                (self.folder / f"{number}.applied").touch()
        except (OSError, sqlite3.Error, Refused) as error:
            raise PilotError(
                f"{change.path} could not be replaced ({error}). Mend that and try again. The backup is {backup}."
            ) from error
        return [change.path for change in self.changes if os.path.lexists(backup / change.path)]

    def discard(self) -> None:
        remove_tree(str(self.folder))

    def _due(self, root: Path) -> dict[int, DataChange]:
        return {
            number: change
            for number, change in enumerate(self.changes)
            if not (self.folder / f"{number}.applied").exists() and not _is_in_place(change, root / change.path)
        }


def _is_in_place(change: DataChange, place: Path) -> bool:
    if change.content is None or not os.path.lexists(place):
        return change.content is None and not os.path.lexists(place)
    if change.content.is_symlink() or place.is_symlink():
        return change.content.is_symlink() and place.is_symlink() and change.content.readlink() == place.readlink()
    return not os.path.lexists(f"{place}-wal") and filecmp.cmp(change.content, place, shallow=False)


def _obstacle(change: DataChange, root: Path, going: set[str]) -> str:
    folders = [folder for folder in Path(change.path).parents if folder.name and str(folder) not in going]
    if any((root / folder).is_symlink() or (root / folder).is_file() for folder in folders):
        return "no longer lies in a plain folder"
    if Path(change.path).is_absolute() or not {"..", ".git", ".pilot"}.isdisjoint(Path(change.path).parts):
        return "is not one of the project's files"
    place = root / change.path
    if place.is_dir() and not place.is_symlink():
        return "is a folder"
    if version_of(place) != change.replaces:
        return "has changed since the command was given it"
    if _holds_placeholder(change.content) and not _holds_placeholder(place):
        return "would get a placeholder in place of a secret"
    return ""


def _holds_placeholder(file: Path | None) -> bool:
    with suppress(OSError):
        if file and not file.is_symlink() and file.stat().st_size <= MAX_SNAPSHOT_BYTES and not is_database(file):
            return _PLACEHOLDER in file.read_bytes()
    return False


def _back_up(place: Path, backup: Path) -> None:
    backup.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _put(place, backup)


def _write(change: DataChange, root: Path) -> None:
    place = root / change.path
    locate(place.parent, place.name)
    if version_of(place) != change.replaces:
        raise Refused("it changed just now")
    was_database = is_database(place)
    if change.content and was_database and is_database(change.content):
        refill(place, change.content)
        return
    if change.content is None:
        place.unlink()
    else:
        place.parent.mkdir(parents=True, exist_ok=True)
        _put(change.content, place)
    # The backup holds what was in them, and they would damage the next database of this name.
    for ending in ("-wal", "-shm", "-journal") if was_database else ():
        Path(f"{place}{ending}").unlink(missing_ok=True)


def _put(origin: Path, place: Path) -> None:
    draft = place.with_name(".pilot-draft.tmp")
    try:
        draft.unlink(missing_ok=True)
        _duplicate(origin, draft)
        draft.replace(place)
    finally:
        draft.unlink(missing_ok=True)


def _duplicate(origin: Path, place: Path) -> None:
    if origin.is_symlink():
        place.symlink_to(os.readlink(origin))
        return
    copy_whole(origin, place)
    with place.open("rb") as file:
        os.fsync(file.fileno())
