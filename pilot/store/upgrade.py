"""Brings a record to the current format: all migrations or none."""

import sqlite3
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Engine

from pilot.base.errors import RecordError

MIGRATIONS = "pilot.migrations:"


def upgrade(engine: Engine, file: Path) -> None:
    config = Config()
    config.set_main_option("script_location", MIGRATIONS)
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        # SQLite alters a table by replacing it, which the rows that refer to it would forbid.
        connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        # The driver opens no transaction for CREATE or ALTER, which would then survive a rollback.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
            if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise RecordError("rows would be missing")
        except Exception as error:
            cause = error.__cause__ if isinstance(error.__cause__, sqlite3.Error) else error
            raise RecordError(f"{file} cannot be upgraded, and is unchanged: {cause}.") from error
        connection.commit()
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")
