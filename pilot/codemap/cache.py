"""Keeps digests between runs. The file is disposable: whatever goes wrong with it costs only time."""

import sqlite3
import threading
import zlib
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from pilot.codemap.digests import Digest

VERSION = 3
"""Raise this whenever the same file would give another digest."""

_BATCH = 500
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS digests (
        key TEXT PRIMARY KEY, checksum INTEGER, length INTEGER, codes BLOB, counts BLOB, refs TEXT
    )
"""


class DigestCache:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._known: dict[str, Digest] | None = None
        self._lock = threading.Lock()

    def get(self, keys: Mapping[str, str], compute: Callable[[str], Digest]) -> dict[str, Digest]:
        """The digest for each path, given its key. Those that are missing are computed and kept."""
        with self._lock:
            if self._known is None:
                self._known = self._load()
            known, unsaved = self._known, {}
            for path, key in keys.items():
                if key not in known:
                    known[key] = unsaved[key] = compute(path)
                    if len(unsaved) == _BATCH:  # An interrupted first build keeps most of its work.
                        self._save(unsaved, [])
                        unsaved = {}
            self._save(unsaved, self._evict(known, set(keys.values())))
            return {path: known[key] for path, key in keys.items()}

    @staticmethod
    def _evict(known: dict[str, Digest], live: set[str]) -> list[str]:
        """Some old content is worth keeping, since a rewind brings it back."""
        if len(known) - len(live) <= max(200, len(live) // 4):
            return []
        stale = [key for key in known if key not in live]
        for key in stale:
            del known[key]
        return stale

    def _load(self) -> dict[str, Digest]:
        try:
            with closing(self._connect()) as database:
                rows = database.execute("SELECT key, checksum, length, codes, counts, refs FROM digests")
                stored = ((key, checksum, Digest(*fields)) for key, checksum, *fields in rows)
                return {key: digest for key, checksum, digest in stored if checksum == _checksum(key, digest)}
        except (sqlite3.Error, OSError, TypeError, ValueError) as error:
            self._discard(error)
            return {}

    def _save(self, digests: Mapping[str, Digest], stale: list[str]) -> None:
        if not digests and not stale:
            return
        rows = [(key, _checksum(key, digest), *digest) for key, digest in digests.items()]
        try:
            with closing(self._connect()) as database, database:
                database.executemany("DELETE FROM digests WHERE key = ?", [(key,) for key in stale])
                database.executemany("INSERT OR REPLACE INTO digests VALUES (?, ?, ?, ?, ?, ?)", rows)
        except (sqlite3.Error, OSError, ValueError) as error:
            self._discard(error)

    def _connect(self) -> sqlite3.Connection:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        if self._file.is_symlink():  # A cloned project could point it at any file of the user's.
            self._file.unlink()
        database = sqlite3.connect(self._file, timeout=1)
        try:
            database.execute("PRAGMA synchronous = OFF")
            if database.execute("PRAGMA user_version").fetchone()[0] != VERSION:
                database.executescript(
                    f"PRAGMA auto_vacuum = FULL; DROP TABLE IF EXISTS digests; PRAGMA user_version = {VERSION};"
                )
            database.execute(_SCHEMA)
        except BaseException:
            database.close()
            raise
        return database

    def _discard(self, error: Exception) -> None:
        if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:  # Another Pilot is using a sound file.
            with suppress(OSError):
                self._file.unlink()


def _checksum(key: str, digest: Digest) -> int:
    """SQLite notices damage to its structure, but not to the values it holds."""
    fields = f"{key} {digest.length} {digest.references}".encode("utf-8", "surrogatepass")
    return zlib.crc32(fields + digest.codes + digest.counts)
