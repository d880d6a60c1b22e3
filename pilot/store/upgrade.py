"""Brings a record to the current format: a backup first, then all migrations or none."""

import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Engine

from pilot.store.database import RecordError

MIGRATIONS = "pilot.migrations:"


def upgrade(engine: Engine, file: Path, found: str | None) -> None:
    if found is not None:
        copy_database(file, file.with_name(f"{file.name}.format-{found}.backup"))
    config = Config()
    config.set_main_option("script_location", MIGRATIONS)
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        # The driver opens no transaction for CREATE or ALTER, which would then survive a rollback.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise RecordError(f"{file} cannot be upgraded, and is unchanged: {error}") from error
        connection.commit()


def copy_database(source: Path, target: Path) -> None:
    """A consistent copy in one file, even while a build is writing."""
    try:
        with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
            original.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise RecordError(f"Cannot copy the record to {target}: {error}.") from error
