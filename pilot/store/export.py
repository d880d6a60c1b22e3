"""A record as one file: written for others, and opened without trusting it."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from pilot.base.errors import RecordError, UsageError
from pilot.base.text import one_line
from pilot.store.database import copy_database, private_copy
from pilot.store.record import Record
from pilot.store.tables import FORMAT

_SQLITE_HEADER = b"SQLite format 3\0"
_COMPUTED_COLUMNS = "SELECT 1 FROM sqlite_master m, pragma_table_xinfo(m.name) c WHERE m.type = 'table' AND c.hidden"
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, SQLAlchemyError)


@contextmanager
def opened(file: Path) -> Iterator[Record]:
    """Works on a private copy, so neither an upgrade nor SQLite's side files touch the original."""
    _require_database(file)
    with private_copy(file) as copy:
        _vet(file, copy)
        try:
            with Record(copy) as record:
                if record.history.is_empty:
                    raise UsageError(f"{file} holds no build.")
                yield record
        except (RecordError, *_MALFORMED) as error:
            # Any cell of a foreign record can hold anything, and most are first read long after it is opened.
            cause = error.__cause__ if isinstance(error.__cause__, sqlite3.Error) else error
            raise _damaged(file, str(cause).replace(str(copy), str(file))) from error


def _require_database(file: Path) -> None:
    if not file.is_file():
        raise UsageError(f"{file} is not a file. Name one that `pilot export` wrote.")
    with file.open("rb") as stream:
        if stream.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
            raise _no_record(file)


def _vet(file: Path, copy: Path) -> None:
    try:
        with closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            schema = database.execute("SELECT type, name, rootpage FROM sqlite_master").fetchall()
            # Views, triggers and virtual tables have no pages of their own. They are code, and Pilot writes none.
            if not all(page for _, _, page in schema) or ("table", "alembic_version") not in [r[:2] for r in schema]:
                raise _no_record(file)
            if database.execute(_COMPUTED_COLUMNS).fetchone():
                raise _no_record(file)
            found = str(database.execute("SELECT max(version_num) FROM alembic_version").fetchone()[0] or "")
    except (sqlite3.Error, UnicodeError) as error:
        raise _damaged(file, str(error)) from error
    if not found.isdecimal():
        raise _no_record(file)
    if found > FORMAT:
        raise UsageError(f"{file} was written by a newer Pilot (format {found}; this reads {FORMAT}). Upgrade Pilot.")


def _no_record(file: Path) -> UsageError:
    return UsageError(f"{file} is not a Pilot record. Name a file that `pilot export` wrote.")


def _damaged(file: Path, cause: str) -> UsageError:
    return UsageError(f"{file} is damaged ({one_line(cause, 100).rstrip('.')}). Export it again.")


def export(record: Record, target: Path) -> None:
    """The file appears whole or not at all, and replaces nothing."""
    if target.exists() or target.is_symlink():
        raise UsageError(f"{target} exists already. Name a new file.")
    if not target.parent.is_dir():
        raise UsageError(f"There is no folder {target.parent}. Create it, or name another file.")
    with tempfile.TemporaryDirectory(prefix=".pilot-", dir=target.parent) as folder:
        copy = Path(folder, "record.db")
        copy_database(record.file, copy)
        try:
            with closing(sqlite3.connect(copy, isolation_level=None)) as database:
                # With these, a doctored copy that came back could approve commands in this user's name.
                database.execute("UPDATE effects SET seal = NULL")
                database.execute("UPDATE inbox SET seal = NULL")
                database.execute("VACUUM")
        except sqlite3.Error as error:
            raise RecordError(f"Cannot write {target}: {error}.") from error
        copy.replace(target)
