"""Decides which of the files beside a snapshot are copied, and which are too large or too many and so are lent."""

import os
import stat
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from pilot.copies.databases import database_of, is_database
from pilot.copies.kinds import DataPaths, is_build_output, is_cache, is_dependencies, is_tagged_cache

LARGEST_COPY = 64 * 2**20
COPIED_IN_ALL = 128 * 2**20
MOST_ENTRIES = 2000
_SIZE_LIMITS = (LARGEST_COPY, 2**20, 2**16, 0)
_MOST_LENT_FOLDERS = 16
_DEEPEST = 40
_DATABASE_ENDINGS = (".db", ".sqlite", ".sqlite3")


@dataclass
class Inventory:
    sizes: dict[str, int] = field(default_factory=dict)
    links: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    lent_folders: list[str] = field(default_factory=list)
    dependencies: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.sizes) + len(self.links) + len(self.folders)

    def add(self, other: "Inventory") -> None:
        self.sizes |= other.sizes
        self.links += other.links
        self.folders += other.folders
        self.lent_folders += other.lent_folders
        self.dependencies += other.dependencies


@dataclass(frozen=True)
class Stocktaking:
    root: Path
    source_files: Container[str]
    source_folders: Container[str]
    omitted: DataPaths
    hidden: Container[str]

    def take(self, paths: Iterable[str]) -> tuple[Inventory, set[str]]:
        """What there is, and which of its files are small enough to copy."""
        whole = Inventory()
        groups: dict[str, dict[str, int]] = {}
        named = {path.rstrip("/") for path in paths}
        for path in sorted(named):
            if any(above in self.source_files or above in named for above in folders_above(path)):
                continue
            found = Inventory()
            self._note(path, found, MOST_ENTRIES, ignored=True)
            whole.add(found)
            for file, size in found.sizes.items():
                group = "databases" if file.endswith(_DATABASE_ENDINGS) else "loose" if file == path else f"{path}/"
                groups.setdefault(group, {})[file] = size
        return whole, _affordable(groups)

    def _note(self, path: str, found: Inventory, room: int, *, ignored: bool) -> None:
        place, name = f"{self.root}/{path}", os.path.basename(path)
        if path in self.source_files or path in self.omitted or place in self.hidden or is_cache(name):
            return
        try:
            status = os.lstat(place)
        except OSError:
            return
        if path in self.source_folders:
            if stat.S_ISDIR(status.st_mode):
                self._open(path, found)
        elif stat.S_ISREG(status.st_mode):
            if database_of(path) == path or not is_database(database_of(place)):
                found.sizes[path] = status.st_size
        elif is_dependencies(place, ignored=ignored):
            found.dependencies.append(path)
        elif stat.S_ISLNK(status.st_mode):
            found.links.append(path)
        elif stat.S_ISDIR(status.st_mode) and self.omitted.lie_in(path):
            self._open(path, found)
        elif stat.S_ISDIR(status.st_mode) and not is_tagged_cache(place):
            if (inside := self._listed(path, room)) is not None:
                found.add(inside)
            # A build could not write to a lent folder, and can make its own.
            elif not (ignored and is_build_output(name)):
                found.lent_folders.append(path)

    def _open(self, path: str, found: Inventory) -> None:
        """For a folder that cannot be lent whole."""
        found.folders.append(path)
        for name in self._names(path, None) or ():
            self._note(f"{path}/{name}", found, MOST_ENTRIES, ignored=False)

    def _listed(self, path: str, room: int) -> Inventory | None:
        """None for a folder that holds too much."""
        names = self._names(path, max(room, 0) + 1)
        if names is None or len(names) > room or path.count("/") > _DEEPEST:
            return None
        found = Inventory(folders=[path])
        for position, name in enumerate(names):
            self._note(f"{path}/{name}", found, room - len(found) - (len(names) - position), ignored=False)
            if len(found.lent_folders) > _MOST_LENT_FOLDERS:
                return None
        return found

    def _names(self, path: str, most: int | None) -> list[str] | None:
        try:
            with os.scandir(f"{self.root}/{path}") as listing:
                return sorted(item.name for item in islice(listing, most))
        except OSError:
            return None


def folders_above(path: str) -> Iterable[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _affordable(groups: dict[str, dict[str, int]]) -> set[str]:
    """Databases come first. Each group gets one size limit, so that no data set is copied by halves."""
    chosen: set[str] = set()
    left = COPIED_IN_ALL
    for name in sorted(groups, key=lambda name: (name != "databases", sum(groups[name].values()))):
        sizes = groups[name]
        limit = next(limit for limit in _SIZE_LIMITS if _total(sizes.values(), limit) <= left)
        left -= _total(sizes.values(), limit)
        chosen.update(path for path, size in sizes.items() if size <= limit)
    return chosen


def _total(sizes: Collection[int], limit: int) -> int:
    return sum(size for size in sizes if size <= limit)
