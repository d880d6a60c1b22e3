"""Tells SQLite's files by their content. They are an app's data, and a copy taken while it runs is of no use."""

import os
from contextlib import suppress
from pathlib import Path

from pilot.files.file import File

_SIDE_FILES = ("-wal", "-shm", "-journal")
_DATABASE = b"SQLite format 3\0"
_LOGS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83", b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7")
_SHARED_MEMORY = tuple((3007000).to_bytes(4, order) for order in ("little", "big"))


def is_database_file(root: Path, path: str, file: File | None) -> bool:
    """Whether `file`, at this path, is a database or one of the files that SQLite keeps beside one."""
    if file is None or file.mode == "link":
        return False
    if file.data.startswith(_DATABASE):
        return True
    if path.endswith(_SIDE_FILES):
        database = _beginning(root / path.rpartition("-")[0])
        return database in (_DATABASE, b"") or file.data.startswith((*_LOGS, *_SHARED_MEMORY))
    # A new database stays empty until its first transaction ends.
    return not file.data and any(os.path.lexists(f"{root}/{path}{suffix}") for suffix in _SIDE_FILES)


def _beginning(place: Path) -> bytes | None:
    with suppress(OSError):
        if place.is_file():
            with place.open("rb") as stream:
                return stream.read(len(_DATABASE))
    return None
