"""Lists a project's files. Only those whose status has changed are read again."""

import json
import os
import stat
import time
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import TypeAlias

from pilot.base.data import Entry, to_json
from pilot.files.databases import is_database_file
from pilot.files.disk import MAX_SNAPSHOT_BYTES, read_file
from pilot.files.file import File, Reader
from pilot.files.ignore import Ignore
from pilot.files.secrets.redactor import is_secret_file

_Stamp: TypeAlias = tuple[int, int, int, int]
_stamp: Callable[[os.stat_result], _Stamp] = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino")
_SECOND = 1_000_000_000
_SAVE_AFTER_READS = 200
# A saved stamp also says that the file belongs in snapshots, so this changes whenever that rule does.
_CACHE_VERSION = "2"


@dataclass
class Scan:
    tree: dict[str, Entry] = field(default_factory=dict)
    secret: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Ignored, oversize or unreadable files and folders, databases, and nested repositories."""
    unstored: list[str] = field(default_factory=list)
    """Those of `left_out` that no rule ignores."""


@dataclass
class _Folder:
    """What one folder held. That stands while its own stamp and those of its files stay the same."""

    rules: object
    kinds: dict[tuple[str, bool], str]
    stamp: _Stamp | None = None
    names: list[str] = field(default_factory=list)
    stamps: list[_Stamp | None] = field(default_factory=list)
    found: Scan = field(default_factory=Scan)
    below: list[str] = field(default_factory=list)


class Scanner:
    def __init__(self, root: Path, keep: Callable[[File], Entry | None]) -> None:
        self._root = root
        self._keep = keep
        self.inherited_rules = b""
        self.tracked: Callable[[], Container[str]] = tuple
        """Gives what git tracks, as the same object while that stays the same. It is asked only about ignored paths."""
        self._tracked: Container[str] | None = None
        self._answers: dict[str, bool] = {}
        self._known: dict[str, tuple[_Stamp, Entry]] = {}
        self._folders: dict[str, _Folder] = {}
        self._unsaved = 0

    def ignore(self, read: Reader | None = None) -> Ignore:
        """By the rule files that `read` gives, or else by those on disk."""
        self._notice_tracking()
        return Ignore(read or self._rule_file, self.inherited_rules, self._is_tracked)

    def _is_tracked(self, path: str) -> bool:
        if self._tracked is None:
            self._tracked = self.tracked()
        return self._answers.setdefault(path, path in self._tracked)

    def _notice_tracking(self) -> None:
        """Every commit changes what is tracked, but folders need a new look only if an ignored path is affected."""
        if self._tracked is None or (tracked := self.tracked()) is self._tracked:
            return
        self._tracked = tracked
        if any(answer != (path in tracked) for path, answer in self._answers.items()):
            self._answers.clear()
            self._folders.clear()

    def _rule_file(self, path: str) -> File | None:
        with suppress(OSError):
            return read_file(f"{self._root}/{path}")
        return None

    def scan(self) -> Scan:
        scan, ignore, started = Scan(), self.ignore(), time.time_ns()
        waiting = [""]
        while waiting:
            path = waiting.pop()
            try:
                folder = self._folder(path, ignore, started)
            except OSError:
                if not path:
                    raise
                folder = None
            if folder is None:
                scan.left_out.append(path)
                scan.unstored.append(path)
                continue
            scan.tree.update(folder.found.tree)
            scan.secret += folder.found.secret
            scan.left_out += folder.found.left_out
            scan.unstored += folder.found.unstored
            waiting += folder.below
        return scan

    def _folder(self, path: str, ignore: Ignore, started: int) -> _Folder | None:
        """None for a nested repository or a virtual environment."""
        descriptor = os.open(f"{self._root}/{path}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            earlier, status = self._folders.get(path), os.fstat(descriptor)
            if earlier and earlier.rules != ignore.rules(path):
                earlier = None
            if earlier and earlier.stamp == _stamp(status) and _stamps(earlier.names, descriptor) == earlier.stamps:
                return earlier
            with os.scandir(descriptor) as listing:
                items = list(listing)
            if path and any(item.name in (".git", "pyvenv.cfg") for item in items):
                return None
            # Matching patterns costs more than the listing itself, so verdicts last as long as the rules do.
            folder = _Folder(ignore.rules(path), earlier.kinds if earlier else {})
            self._fill(folder, path, items, ignore, started)
        finally:
            os.close(descriptor)
        if _is_settled(status, started) and None not in folder.stamps:
            folder.stamp = _stamp(status)
        self._folders[path] = folder
        return folder

    def _fill(self, folder: _Folder, above: str, items: list[os.DirEntry[str]], ignore: Ignore, started: int) -> None:
        found, kinds = folder.found, folder.kinds
        for item in items:
            path, key = above + item.name, (item.name, item.is_dir(follow_symlinks=False))
            kind = kinds.get(key) or kinds.setdefault(key, _kind(above, *key, ignore))
            stamp, entry = self._entry(path, item, started) if kind == "file" else (None, None)
            if kind == "file":
                folder.names.append(item.name)
                folder.stamps.append(stamp)
            if entry:
                found.tree[path] = entry
            elif kind == "folder":
                folder.below.append(path + "/")
            else:
                (found.secret if kind == "secret" else found.left_out).append(path + "/" * key[1])
                if kind == "file":
                    found.unstored.append(path)

    def _entry(self, path: str, item: os.DirEntry[str], started: int) -> tuple[_Stamp | None, Entry | None]:
        """The stamp is None where it cannot vouch for the content next time."""
        try:
            status = item.stat(follow_symlinks=False)
            stamp = _stamp(status)
            if (known := self._known.get(path)) and known[0] == stamp:
                # An empty file turns out to be a database when a journal appears beside it.
                return known if status.st_size or not is_database_file(self._root, path, File(b"")) else (None, None)
            if status.st_size > MAX_SNAPSHOT_BYTES or stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
                return stamp, None
            file = read_file(f"{self._root}/{path}")
        except OSError:
            return None, None
        entry = self._keep(file) if file and not is_database_file(self._root, path, file) else None
        if entry is None or not _is_settled(status, started):
            return None, entry
        self._known[path] = (stamp, entry)
        self._unsaved += 1
        return stamp, entry

    def load(self, cache: Path, stored: Mapping[str, Entry]) -> None:
        """Trust saved stamps only for content that the record is known to hold."""
        with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
            for path, (mtime, ctime, size, inode, blob) in json.loads(cache.read_bytes())[_CACHE_VERSION].items():
                if (entry := stored.get(path)) and entry.blob.startswith(blob):
                    self._known[path] = ((mtime, ctime, size, inode), entry)

    def save(self, cache: Path) -> None:
        if self._unsaved >= _SAVE_AFTER_READS:
            stamps = {path: (*stamp, entry.blob[:16]) for path, (stamp, entry) in self._known.items()}
            with suppress(OSError):
                cache.unlink(missing_ok=True)
                cache.write_text(to_json({_CACHE_VERSION: stamps}), "utf-8")
            self._unsaved = 0

    def forget(self) -> None:
        self._known.clear()
        self._folders.clear()


def _stamps(names: list[str], folder: int) -> list[_Stamp] | None:
    try:
        return [_stamp(os.lstat(name, dir_fd=folder)) for name in names]
    except OSError:
        return None


def _is_settled(status: os.stat_result, started: int) -> bool:
    """What was written within the last clock tick could change again under the same stamp."""
    tick = _SECOND // 50 if status.st_ctime_ns % _SECOND else 2 * _SECOND
    return status.st_ctime_ns < started - tick


def _kind(folder: str, name: str, is_folder: bool, ignore: Ignore) -> str:
    if not is_folder and is_secret_file(folder + name):
        return "secret"
    if ignore.skips(folder, name, is_folder=is_folder):
        return "ignored"
    return "folder" if is_folder else "file"
