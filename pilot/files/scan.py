"""Lists a project's files. Only those whose status has changed are read again."""

import json
import os
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from pilot.data import Entry, to_json
from pilot.files.disk import MAX_SNAPSHOT_BYTES, read_file
from pilot.files.ignore import Ignore
from pilot.files.model import File
from pilot.files.secrets import is_secret_file

_Stamp: TypeAlias = tuple[int, int, int, int]
_SECOND = 1_000_000_000
_SAVE_AFTER_READS = 200


@dataclass
class Scan:
    tree: dict[str, Entry] = field(default_factory=dict)
    secret: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Ignored, oversize or unreadable files and folders, and nested repositories."""


class Scanner:
    def __init__(self, root: Path, keep: Callable[[File], Entry | None], inherited_rules: bytes = b"") -> None:
        self._root = root
        self._keep = keep
        self._inherited = inherited_rules
        self._known: dict[str, tuple[_Stamp, Entry]] = {}
        self._kinds: dict[str, tuple[object, dict[tuple[str, bool], str]]] = {}
        self._unsaved = 0

    def ignore(self) -> Ignore:
        return Ignore(self._rule_file, self._inherited)

    def _rule_file(self, path: str) -> File | None:
        with suppress(OSError):
            return read_file(f"{self._root}/{path}")
        return None

    def scan(self) -> Scan:
        scan, ignore, started = Scan(), self.ignore(), time.time_ns()
        folders = [""]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(f"{self._root}/{folder}") as listing:
                    items = list(listing)
            except OSError:
                if not folder:
                    raise
                items = None
            if items is None or (folder and any(item.name in (".git", "pyvenv.cfg") for item in items)):
                scan.left_out.append(folder)
            else:
                folders += self._scan_folder(folder, items, ignore, scan, started)
        return scan

    def _scan_folder(
        self, folder: str, items: list[os.DirEntry[str]], ignore: Ignore, scan: Scan, started: int
    ) -> list[str]:
        # Matching patterns costs more than the listing itself, so verdicts last as long as the rules do.
        rules, kinds = self._kinds.get(folder, (None, {}))
        if rules != ignore.rules(folder):
            _, kinds = self._kinds[folder] = (ignore.rules(folder), {})
        below = []
        for item in items:
            path, key = folder + item.name, (item.name, item.is_dir(follow_symlinks=False))
            kind = kinds.get(key) or kinds.setdefault(key, _kind(folder, *key, ignore))
            if kind == "file" and (entry := self._entry(path, item, started)):
                scan.tree[path] = entry
            elif kind == "folder":
                below.append(path + "/")
            else:
                (scan.secret if kind == "secret" else scan.left_out).append(path + "/" * key[1])
        return below

    def _entry(self, path: str, item: os.DirEntry[str], started: int) -> Entry | None:
        try:
            status = item.stat(follow_symlinks=False)
            stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
            known = self._known.get(path)
            if known and known[0] == stamp:
                return known[1]
            if status.st_size > MAX_SNAPSHOT_BYTES or stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
                return None
            file = read_file(item.path)
        except OSError:
            return None
        entry = self._keep(file) if file else None
        # A file written within the last clock tick could change again under the same stamp.
        tick = _SECOND // 50 if status.st_ctime_ns % _SECOND else 2 * _SECOND
        if entry and status.st_ctime_ns < started - tick:
            self._known[path] = (stamp, entry)
            self._unsaved += 1
        return entry

    def load(self, cache: Path, stored: Mapping[str, Entry]) -> None:
        """Trust saved stamps only for content that the record is known to hold."""
        with suppress(OSError, ValueError, TypeError, AttributeError):
            for path, (mtime, ctime, size, inode, blob) in json.loads(cache.read_bytes()).items():
                if (entry := stored.get(path)) and entry.blob.startswith(blob):
                    self._known[path] = ((mtime, ctime, size, inode), entry)

    def save(self, cache: Path) -> None:
        if self._unsaved >= _SAVE_AFTER_READS:
            stamps = {path: (*stamp, entry.blob[:16]) for path, (stamp, entry) in self._known.items()}
            with suppress(OSError):
                cache.unlink(missing_ok=True)
                cache.write_text(to_json(stamps), "utf-8")
            self._unsaved = 0

    def forget(self) -> None:
        self._known.clear()


def _kind(folder: str, name: str, is_folder: bool, ignore: Ignore) -> str:
    if not is_folder and is_secret_file(folder + name):
        return "secret"
    if ignore.skips(folder, name, is_folder=is_folder):
        return "ignored"
    return "folder" if is_folder else "file"
