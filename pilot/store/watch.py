"""Notices that a record has changed, cheaply enough to be asked many times a second."""

import sqlite3
from pathlib import Path


class Watch:
    def __init__(self, file: Path) -> None:
        self._file, self._inode = file, _inode(file)
        # It writes nothing. But only a connection that may write folds the log into the file as the last one closes.
        self._connection = sqlite3.connect(f"{file.as_uri()}?mode=rw", uri=True, check_same_thread=False)

    @property
    def is_orphaned(self) -> bool:
        return _inode(self._file) != self._inode

    def version(self) -> int | None:
        """It differs after each commit, by any process. None while the record cannot be read."""
        try:
            return int(self._connection.execute("PRAGMA data_version").fetchone()[0])
        except sqlite3.Error:
            return None

    def close(self) -> None:
        self._connection.close()


def _inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except OSError:
        return None
