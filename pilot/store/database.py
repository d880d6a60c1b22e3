"""Opens the SQLite file, and turns its failures into plain words."""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Dialect, Engine, QueuePool, create_engine, event, inspect, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.util import LRUCache

from pilot.base.data import to_json
from pilot.base.errors import RecordError
from pilot.store.tables import FORMAT

_REMEDY = "Your files are untouched: restore it, or move it away and run `pilot init`."
_compiled: LRUCache[object, object] = LRUCache(500)


def open_database(file: Path, *, create: bool = False, copy_of: Path | None = None) -> Engine:
    """A copy goes by its original's name. Once upgraded it refuses writes, which would be lost with it."""
    engine = connect(file, copy_of)
    try:
        _make_current(engine, copy_of or file, create=create, backs_up=copy_of is None)
    except BaseException:
        engine.dispose()
        raise
    if copy_of:
        engine.dispose()
        event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA query_only = ON"))
    return engine


def is_writable(file: Path) -> bool:
    """SQLite writes beside a database even to read it."""
    return os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)


@contextmanager
def private_copy(file: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="pilot-record-") as folder:
        copy = Path(folder, "record.db")
        shutil.copyfile(file, copy)
        # The last steps may be here, if Pilot was killed or the record was copied by hand.
        if (log := file.with_name(f"{file.name}-wal")).is_file():
            shutil.copyfile(log, f"{copy}-wal")
        yield copy


def _make_current(engine: Engine, file: Path, *, create: bool, backs_up: bool) -> None:
    found = _format_of(engine)
    if found is None and not create:
        raise RecordError(f"{file} is not a Pilot record, or it is damaged. Restore it from a backup, or move it away.")
    if found is not None and found > FORMAT:
        raise RecordError(f"{file} was written by a newer Pilot (format {found}; this reads {FORMAT}). Upgrade Pilot.")
    if found != FORMAT:
        from pilot.store.upgrade import upgrade

        if found is not None and backs_up:
            _back_up(file, file.with_name(f"{file.name}.format-{found}.backup"))
        upgrade(engine, file)


def verify(engine: Engine) -> None:
    with engine.connect() as connection:
        if connection.scalar(text("PRAGMA integrity_check(1)")) != "ok":
            raise damaged("its pages do not fit together")
        if connection.scalar(text("PRAGMA foreign_key_check")):
            raise damaged("rows are missing")


def connect(file: Path, copy_of: Path | None = None) -> Engine:
    """Its URL only names the record in messages."""

    def opened() -> Any:
        connection = sqlite3.connect(file, check_same_thread=False)
        # FULL, because an intent must be on disk before the write that it announces.
        for pragma in ("foreign_keys = ON", "synchronous = FULL", "busy_timeout = 30000", "trusted_schema = OFF"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    return Engine(
        QueuePool(opened, dialect=_dialect()),
        _dialect(),
        URL.create("sqlite", database=str(copy_of or file)),
        execution_options={"compiled_cache": _compiled},
    )


@cache
def _dialect() -> Dialect:
    """Compiling a statement costs more than running it, and only engines with one dialect can share the result."""
    engine = create_engine("sqlite://", json_serializer=to_json, json_deserializer=_from_json)
    # The first connection tells the dialect which SQLite it has.
    engine.connect().close()
    engine.dispose()

    @event.listens_for(engine.dialect, "handle_error")
    def explain(context: ExceptionContext) -> None:
        error = context.original_exception
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.IntegrityError):
            file = context.engine.url.database if context.engine else None
            raise RecordError(_explanation(file, error)) from error

    return engine.dialect


def copy_database(source: Path, target: Path) -> None:
    """A consistent copy in one file, even while a build is writing."""
    try:
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
            original.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise RecordError(f"Cannot copy the record to {target}: {error}.") from error


def _format_of(engine: Engine) -> str | None:
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return None if found is None else str(found)


def _explanation(file: str | None, error: sqlite3.DatabaseError) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return f"Cannot write {file} ({error}). The disk may be full: free some space, then try again."
    if code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM", "SQLITE_BUSY")):
        return f"Cannot use {file} ({error}). Check its permissions, and that no other program holds it."
    return f"{file} is damaged ({error}). {_REMEDY}"


def damaged(cause: str) -> RecordError:
    return RecordError(f"The record is damaged: {cause}. {_REMEDY}")


def _from_json(cell: str) -> object:
    try:
        return json.loads(cell)
    except ValueError as error:
        raise damaged("a cell is garbled") from error


def _back_up(file: Path, backup: Path) -> None:
    partial = backup.with_suffix(f".{os.getpid()}")
    try:
        copy_database(file, partial)
        partial.replace(backup)
    finally:
        partial.unlink(missing_ok=True)
