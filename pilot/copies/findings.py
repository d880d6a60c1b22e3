"""Sorts what commands did in a copy into source files, data and dependencies."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pilot.base.data import Entry
from pilot.copies.databases import Version, database_of, has_pending_writes, is_database, last_written, version_of
from pilot.copies.ignored import folders_above
from pilot.copies.kinds import is_cache, is_dependencies, is_plain_name, is_tagged_cache
from pilot.copies.layers import layer_contents
from pilot.copies.mirror import Copied, Link, Mirror
from pilot.copies.plan import Plan
from pilot.copies.source import Source
from pilot.files.databases import is_database_file
from pilot.files.disk import MAX_SNAPSHOT_BYTES, read_file
from pilot.files.file import Change, File
from pilot.files.ignore import Ignore
from pilot.files.secrets.redactor import is_secret_file

_UNKNOWN: Version = ()


@dataclass(frozen=True)
class DataChange:
    """What commands did to a file that is ignored, secret, large or a database."""

    path: str
    kind: Literal["created", "changed", "deleted"]
    size: int
    content: Path | None
    """Where the new content lies."""
    replaces: Version | None
    """The user's file as the commands were given it."""


class Findings:
    def __init__(self, plan: Plan, mirror: Mirror, source: Source, started: int) -> None:
        self._plan, self._site, self._mirror, self._source, self._started = plan, plan.site, mirror, source, started
        self._folder = mirror.folder
        self._ignore = Ignore(self._rule_file, source.inherited_rules)
        self._beside = {path.rstrip("/") for path in source.beside}
        self._not_ours = {".git", *(() if plan.installing else plan.dependency_paths)}
        self._source_paths: list[str] = []
        self._data: dict[str, Path | None] = {}
        self.dependencies: list[str] = []
        """Folders of them that commands made, or that were brought in for an install."""
        survey = mirror.survey()
        for path in survey.touched:
            self._sort_placed(path)
        for path in survey.strays:
            self._sort_new(path, apart=self._lies_apart(path))

    def changes(self) -> list[Change]:
        found = []
        for path in sorted(self._source_paths):
            want = self._mirror.placed.get(path)
            before = self._source.read(want) if isinstance(want, Entry) else None
            with suppress(PermissionError):
                if (after := self._source_file(path, before)) != before:
                    found.append(Change(path, before, after))
        return found

    def data_changes(self) -> list[DataChange]:
        data = dict(self._data)
        for layer, covered in self._plan.layers.items():
            data = dict(layer_contents(layer, self._site.project, covered)) | data
        for journal in [path for path in data if database_of(path) != path]:
            database = database_of(journal)
            place = data.get(database, self._file_at(database))
            if is_database(place or self._site.project / database) or is_database(self._site.project / database):
                del data[journal]
                if place and has_pending_writes(place):
                    data[database] = place
        return [change for path in sorted(data) if (change := self._data_change(path, data[path]))]

    def _file_at(self, path: str) -> Path | None:
        """None unless a file or a link lies there, in real folders."""
        place = self._folder / path
        with suppress(OSError):
            if os.path.realpath(place.parent) == str(place.parent):
                mode = place.lstat().st_mode
                return place if stat.S_ISREG(mode) or stat.S_ISLNK(mode) else None
        return None

    def _rule_file(self, path: str) -> File | None:
        with suppress(OSError):
            return read_file(place) if (place := self._file_at(path)) else None
        return None

    def _lies_apart(self, path: str) -> bool:
        """In a folder that the user's snapshots leave out."""
        return any(above in self._beside for above in folders_above(path))

    def _is_tools_own(self, path: str) -> bool:
        return not self._not_ours.isdisjoint([path, *folders_above(path)])

    def _sort_placed(self, path: str) -> None:
        place = self._file_at(path)
        if isinstance(self._mirror.placed[path], Entry):
            if place and place.lstat().st_size > MAX_SNAPSHOT_BYTES:
                self._data[path] = place
            else:
                self._source_paths.append(path)
        elif not self._is_tools_own(path) and path not in self._plan.lent_folders:
            self._data[path] = place
        successor = self._folder / path
        if successor.is_dir() and successor.resolve() == successor:
            self._sort_new(path, apart=self._lies_apart(path))

    def _sort_new(self, path: str, *, apart: bool) -> None:
        place = f"{self._folder}/{path}"
        name, mode = os.path.basename(path), os.lstat(place).st_mode
        if self._is_tools_own(path) or not is_plain_name(name):
            return
        apart = apart or self._is_ignored(path, is_folder=stat.S_ISDIR(mode))
        if apart and is_cache(name):
            return
        if stat.S_ISDIR(mode):
            if is_dependencies(place, ignored=apart):
                self.dependencies.append(path)
            elif not is_tagged_cache(place):
                with suppress(PermissionError):
                    names = os.listdir(place)
                    for inner in names:
                        self._sort_new(f"{path}/{inner}", apart=apart or ".git" in names or path in self._beside)
        elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            if apart or self._is_data(path):
                self._data[path] = Path(place)
            else:
                self._source_paths.append(path)

    def _is_ignored(self, path: str, *, is_folder: bool) -> bool:
        above, slash, name = path.rpartition("/")
        is_below_ignored = bool(above) and self._is_ignored(above, is_folder=True)
        return is_below_ignored or self._ignore.skips(above + slash, name, is_folder=is_folder)

    def _is_data(self, path: str) -> bool:
        place = self._folder / path
        is_large = place.lstat().st_size > MAX_SNAPSHOT_BYTES or self._loan_at(place) is not None
        if is_large or is_secret_file(path):
            return True
        with suppress(PermissionError):
            return is_database_file(self._folder, path, read_file(place))
        return False

    def _loan_at(self, place: Path) -> Path | None:
        """The real file behind a link that stands in for it, which a command may have renamed."""
        with suppress(OSError, ValueError):
            path = place.readlink().relative_to(self._site.lender).as_posix()
            if self._plan.inside.get(path) == Link(f"{self._site.lender}/{path}", is_loan=True):
                layered = (layer / path for layer, covered in self._plan.layers.items() if not covered)
                written = [each for each in layered if each.is_file() and each.resolve() == each]
                return written[0] if written else self._site.project / path
        return None

    def _source_file(self, path: str, before: File | None) -> File | None:
        file = read_file(place) if (place := self._file_at(path)) else None
        if file is None or file.mode != "link":
            return file
        target = os.fsdecode(file.data)
        if before and before.mode == "link" and self._site.link(path, os.fsdecode(before.data)).target == target:
            return before
        outward = self._site.inward.reversed()
        return File(os.fsencode(outward.path(target)), "link")

    def _data_change(self, path: str, place: Path | None) -> DataChange | None:
        want, users = self._mirror.placed.get(path), self._site.project / path
        content = place and (self._loan_at(place) or place)
        if content == users or (content and content.is_dir() and not content.is_symlink()):
            return None
        if isinstance(want, Copied):
            replaces: Version | None = want.version
            if place and self._is_as_copied(path, place):
                return None
        elif (replaces := version_of(users)) and last_written(replaces) >= self._started:
            replaces = _UNKNOWN
        if content is None:
            return None if replaces is None else DataChange(path, "deleted", 0, None, replaces)
        return DataChange(
            path, "created" if replaces is None else "changed", content.lstat().st_size, content, replaces
        )

    def _is_as_copied(self, path: str, place: Path) -> bool:
        with suppress(OSError):
            return not place.is_symlink() and not has_pending_writes(place) and self._mirror.is_as_copied(path)
        return False
