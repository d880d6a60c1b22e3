"""Notices that a record has changed, cheaply enough to be asked many times a second."""

import sqlite3
from pathlib import Path


class Watch:
    def __init__(self, file: Path) -> None:
        self._connection = sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, check_same_thread=False)

    def version(self) -> int | None:
        """It differs after each commit, by any process. None while the record cannot be read."""
        try:
            return int(self._connection.execute("PRAGMA data_version").fetchone()[0])
        except sqlite3.Error:
            return None

    def close(self) -> None:
        self._connection.close()
