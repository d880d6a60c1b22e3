"""Opens the SQLite file, and turns its failures into plain words."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, inspect, text
from sqlalchemy.engine import ExceptionContext

from pilot.base.data import to_json
from pilot.base.errors import RecordError
from pilot.store.tables import FORMAT

_REMEDY = "Your files are untouched: restore it, or move it away and run `pilot init`."


def open_database(file: Path, *, create: bool = False) -> Engine:
    engine = connect(file)
    try:
        _make_current(engine, file, create=create)
    except BaseException:
        engine.dispose()
        raise
    return engine


def _make_current(engine: Engine, file: Path, *, create: bool) -> None:
    found = _format_of(engine)
    if found is None and not create:
        raise RecordError(f"{file} is not a Pilot record, or it is damaged. Restore it from a backup, or move it away.")
    if found is not None and found > FORMAT:
        raise RecordError(f"{file} was written by a newer Pilot (format {found}; this reads {FORMAT}). Upgrade Pilot.")
    if found != FORMAT:
        from pilot.store.upgrade import upgrade

        if found is not None:
            _back_up(file, file.with_name(f"{file.name}.format-{found}.backup"))
        upgrade(engine, file)


def verify(engine: Engine) -> None:
    with engine.connect() as connection:
        if connection.scalar(text("PRAGMA integrity_check(1)")) != "ok":
            raise damaged("its pages do not fit together")
        if connection.scalar(text("PRAGMA foreign_key_check")):
            raise damaged("rows are missing")


def connect(file: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(file)), json_serializer=to_json, json_deserializer=_from_json
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # FULL, because an intent must be on disk before the write that it announces.
        for pragma in ("foreign_keys = ON", "synchronous = FULL", "busy_timeout = 30000", "trusted_schema = OFF"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "handle_error")
    def explain(context: ExceptionContext) -> None:
        error = context.original_exception
        if isinstance(error, sqlite3.DatabaseError) and not isinstance(error, sqlite3.IntegrityError):
            raise RecordError(_explanation(file, error)) from error

    return engine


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


def _explanation(file: Path, error: sqlite3.DatabaseError) -> str:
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
