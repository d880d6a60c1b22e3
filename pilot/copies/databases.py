"""Copies files that may be in use. A SQLite database and its journals are copied as one, at one moment."""

import os
import shutil
import sqlite3
import stat
import threading
import time
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import TypeAlias

_JOURNALS = ("-wal", "-shm", "-journal")
_HEADER = b"SQLite format 3\0"
_WAL_FLAG = 18
_LOCK_SECONDS = 5
_ATTEMPTS = 3
_SECOND = 1_000_000_000
# Closing a file drops every lock that this process holds on it, SQLite's in other threads included.
_one_at_a_time = threading.RLock()

Version: TypeAlias = tuple[int, ...]


def database_of(path: str) -> str:
    """The path itself, unless it names a database's journal."""
    return path.rpartition("-")[0] if path.endswith(_JOURNALS) else path


def is_database(place: str | Path) -> bool:
    return _header(place).startswith(_HEADER)


def has_pending_writes(place: str | Path) -> bool:
    return bool(_status_of_log(place))


def version_of(place: str | Path) -> Version | None:
    """Differs once a file has been written to. None where there is nothing."""
    try:
        status = os.lstat(place)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, *_status_of_log(place))


def last_written(version: Version) -> int:
    return max((version[0], *version[4:5]))


def outlast_tick(written: int) -> None:
    """Within one tick of the file system's clock, a second write could leave a file's times as they are."""
    tick = _SECOND // 80 if written % _SECOND else 2 * _SECOND
    time.sleep(max(min(written + tick - time.time_ns(), tick), 0) / _SECOND)


def copy_whole(origin: str | Path, place: str | Path) -> None:
    """`place` must be free. A database arrives as one file, and nothing is left beside the original."""
    with _one_at_a_time:
        if not is_database(origin):
            shutil.copyfile(origin, place)
        elif not (_may_be_open(origin) and _backed_up(origin, place)):
            _copy_with_journals(origin, place)
    shutil.copymode(origin, place)


def refill(database: Path, replacement: Path) -> None:
    """Through SQLite, so that an app which has the database open sees the change, and its log stays in step."""
    with _one_at_a_time, _connected(replacement, "immutable=1") as reader, _connected(database, "mode=rw") as writer:
        reader.backup(writer, progress=_give_up_when_locked)


def _connected(database: str | Path, options: str) -> AbstractContextManager[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{Path(database).absolute().as_uri()}?{options}", timeout=_LOCK_SECONDS, uri=True))


def _header(place: str | Path) -> bytes:
    with _one_at_a_time, suppress(OSError):
        if stat.S_ISREG(os.lstat(place).st_mode):
            with open(place, "rb") as file:
                return file.read(_WAL_FLAG + 1)
    return b""


def _status_of_log(place: str | Path) -> tuple[int, ...]:
    with suppress(OSError):
        if (status := os.lstat(f"{place}-wal")).st_size:
            return status.st_mtime_ns, status.st_size
    return ()


def _may_be_open(database: str | Path) -> bool:
    """Merely reading a closed database in WAL mode would leave two files beside it."""
    return _header(database)[_WAL_FLAG:] != b"\2" or os.path.lexists(f"{database}-shm")


def _backed_up(origin: str | Path, place: str | Path) -> bool:
    try:
        with _connected(origin, "mode=ro") as reader, _connected(place, "mode=rwc") as writer:
            writer.execute("PRAGMA synchronous = OFF")
            reader.backup(writer, progress=_give_up_when_locked)
    except sqlite3.Error:
        return False
    return True


def _give_up_when_locked(status: int, *_: int) -> None:
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("database is locked")


def _copy_with_journals(origin: str | Path, place: str | Path) -> None:
    for _ in range(_ATTEMPTS):
        before = version_of(origin)
        shutil.copyfile(origin, place)
        journals = [ending for ending in ("-wal", "-journal") if _copied(f"{origin}{ending}", f"{place}{ending}")]
        if version_of(origin) == before:
            break
    if journals:
        # Opening the copy plays its journal back, and closing it removes that.
        with suppress(sqlite3.Error), _connected(place, "mode=rw") as copy:
            copy.execute("SELECT count(*) FROM sqlite_master").fetchall()


def _copied(journal: str, place: str) -> bool:
    Path(place).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        if stat.S_ISREG(os.lstat(journal).st_mode):
            shutil.copyfile(journal, place)
            return True
    return False
