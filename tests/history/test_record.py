"""The record itself: its lock, its size, its faults and its migrations."""

import os
import random
import resource
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pilot import migrations
from pilot.project.project import writing
from pilot.store.database import connect
from pilot.store.tables import FORMAT, Table
from pilot.timeline.snapshot import record_present
from tests.history.crashing import forked
from tests.support import calculator as calc
from tests.support import replies as say

NEXT = f"{int(FORMAT) + 1:04}"
MIGRATION = f"""
import sqlalchemy as sa
from alembic import op

revision, down_revision = "{NEXT}", "{FORMAT}"


def upgrade():
    op.create_table("added", sa.Column("id", sa.Integer))
    with op.batch_alter_table("steps", recreate="always") as steps:
        steps.add_column(sa.Column("added", sa.Integer))
    op.execute("UPDATE steps SET title = 'migrated'")
"""


def database_of(pilot):
    return pilot.root / ".pilot" / "pilot.db"


def dump(file):
    with closing(sqlite3.connect(file)) as database:
        return list(database.iterdump())


def message(ran):
    return ran.event("error")["message"]


def test_a_second_terminal_is_told_who_holds_the_project_and_can_still_read(adopted):
    with writing(adopted.root):
        assert f"process {os.getpid()}" in message(adopted("resume", status=1))
        adopted("branches")
    adopted("resume")


def test_a_thousand_steps_over_the_same_megabyte_store_it_once(pilot):
    noise = random.Random(1)
    pilot.put({f"{number}.txt": noise.randbytes(25_000).hex() for number in range(20)})
    pilot("init")
    with writing(pilot.root) as project, project.record.transaction():
        for number in range(1000):
            pilot.put({"count.txt": str(number % 2)})
            record_present(project)
    assert pilot.query("SELECT (SELECT count(*) FROM steps), count(*) FROM blobs") == [(1001, 22)]
    assert database_of(pilot).stat().st_size < 1_500_000
    pilot("rewind", "1", "--yes")
    assert len(pilot.files()) == 20


def test_a_record_from_a_newer_release_is_refused_unchanged(adopted):
    adopted.query("UPDATE alembic_version SET version_num = ?", NEXT)
    before = database_of(adopted).read_bytes()
    for words in [("branches",), ("init",), ("resume",), ("rewind", "start", "--yes")]:
        assert "newer Pilot" in message(adopted(*words, status=1))
    assert database_of(adopted).read_bytes() == before


def with_room_for(size, pilot, *words):
    """Runs a command while no file can grow beyond this size, which is how a full disk looks to a program."""
    said = pilot.root.with_suffix(".said")

    def run():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        ran = pilot.text(*words, status=None)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        said.write_text(ran.err)
        return ran.status

    return forked(run), said.read_text()


@pytest.mark.parametrize("size", [0, 40_000, 300_000])
def test_a_full_disk_stops_a_rewind_clearly_and_harms_no_file(adopted, size):
    adopted.put({"z.txt": "z" * 400_000})
    start = adopted.files()
    adopted("mark", "large")
    adopted.put({"a.txt": "A\n", "z.txt": "small\n"})
    before = adopted.files()
    status, said = with_room_for(size, adopted, "rewind", "large", "--yes")
    assert (status, adopted.files()) == (1, before)
    assert "disk may be full" in said or "No file was changed" in said, said
    adopted("rewind", "large", "--yes")
    assert adopted.files() == start


def test_a_build_goes_on_once_the_disk_has_room_again(built, model):
    built("undo", "--yes")
    before = built.files()
    status, said = with_room_for(60_000, built, "resume", "--yes")
    assert (status, "disk may be full" in said, built.files()) == (1, True, before), said
    model.say(say.built(calc.MULTIPLY))
    built("resume", "--yes")
    assert built.subjects()[-1] == "Multiply numbers"


DAMAGE = {
    "emptied": lambda data: b"",
    "not a database": lambda data: b"Hello.\n" * 1000,
    "cut short": lambda data: data[: len(data) // 2],
    "pages overwritten": lambda data: data[:8192] + b"\xa5" * (len(data) - 8192),
    "a file altered": "UPDATE blobs SET zlib = x'00'",
    "a state altered": "UPDATE documents SET json = substr(json, 2)",
    "snapshots gone": "DELETE FROM trees",
    "steps gone": "DELETE FROM steps WHERE id > 20",
    "a branch gone": "UPDATE facts SET value = 'lost'",
    "a cell garbled": "UPDATE steps SET edited = '{'",
    "a table gone": "DROP TABLE effects",
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_record_says_so_and_harms_no_file(built, damage):
    file, before = database_of(built), (built.files(), built.subjects())
    built.query(damage) if isinstance(damage, str) else file.write_bytes(damage(file.read_bytes()))
    assert "damaged" in message(built("rewind", "task-2", "--yes", status=1))
    assert (built.files(), built.subjects()) == before


def test_the_models_and_the_migrations_agree(adopted):
    engine = connect(database_of(adopted))
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert (compare_metadata(context, Table.metadata), context.get_current_revision()) == ([], FORMAT)
    engine.dispose()


@pytest.fixture
def next_release(adopted, tmp_path, monkeypatch):
    """The file of one more migration, in a Pilot that expects it."""
    folder = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
    monkeypatch.setattr("pilot.store.upgrade.MIGRATIONS", str(folder))
    monkeypatch.setattr("pilot.store.database.FORMAT", NEXT)
    return folder / "versions" / "next.py"


def test_a_migration_backs_the_record_up_first(adopted, next_release):
    next_release.write_text(MIGRATION)
    before = dump(database_of(adopted))
    adopted("rewind", "start", "--yes")
    assert adopted.query("SELECT title, added FROM steps WHERE id = 1") == [("migrated", None)]
    assert dump(f"{database_of(adopted)}.format-{FORMAT}.backup") == before


@pytest.mark.parametrize("ending", ["1 / 0", "op.execute('NONSENSE')", "op.execute('DELETE FROM trees')", "kill"])
def test_a_migration_is_all_or_nothing(adopted, next_release, ending):
    last_line = "import os; os.kill(os.getpid(), 9)" if ending == "kill" else ending
    next_release.write_text(f"{MIGRATION}    {last_line}\n")
    before = dump(database_of(adopted))
    if ending == "kill":
        assert forked(lambda: adopted("branches").status) == -9
    else:
        assert "cannot be upgraded, and is unchanged" in message(adopted("branches", status=1))
    assert dump(database_of(adopted)) == before
