"""What snapshots hold and leave out, and what that means for moves, commits and prompts."""

import os
import sqlite3
from contextlib import closing

import pytest

from pilot.project.project import reading
from tests.support import replies as say
from tests.support import shop

PASSWORD = "Zq8rT2mV9xK4pL7wN3bH"


def change(pilot, model, *replies):
    model.say(say.requests("change: Tidy up"), *replies)
    return pilot("change", "Tidy up", "--yes")


def recorded(pilot):
    with reading(pilot.root) as project:
        return sorted(project.record.content.tree(project.record.history.head.tree))


def opened(file, mode):
    database = sqlite3.connect(file, isolation_level=None)
    database.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS t (n)")
    return closing(database)


def add_rows(database, count):
    database.executemany("INSERT INTO t VALUES (?)", [(n,) for n in range(count)])


def rows(file):
    with closing(sqlite3.connect(file)) as database:
        return database.execute("SELECT count(*) FROM t").fetchone()[0]


def test_a_pilotignore_in_windows_1252_keeps_its_folder_from_the_model(pilot, model):
    pilot.existing(shop.FILES | {"privé/tidy.txt": "Board minutes\n"})
    (pilot.root / ".pilotignore").write_bytes("privé/\r\n".encode("cp1252"))
    pilot("init")
    looking = say.developer(say.call("read_file", path="privé/tidy.txt"))
    change(pilot, model, looking, say.built(say.write("notes.md", "Tidy\n")))
    assert "Board minutes" not in "".join(model.prompts())


@pytest.mark.parametrize("place", ["secrets/prod.env", "secrets/db_password.txt", "../.env"])
def test_secrets_in_an_ignored_folder_or_above_the_project_are_redacted(pilot, model, tmp_path, place):
    pilot.existing({f"shop/{path}": text for path, text in shop.FILES.items()} | {".gitignore": "secrets/\n"})
    pilot.root /= "shop"
    pilot.put({place: PASSWORD if place.endswith("txt") else f"DB_PASSWORD={PASSWORD}\n"})
    pilot("init")
    # The sandbox may hide the file itself, so the command puts its value together.
    printing = say.call("run_command", command=f"printf 'Login failed: %s%s' {PASSWORD[:9]} {PASSWORD[9:]}")
    change(pilot, model, say.developer(printing), say.built(say.write("notes.md", "Tidy\n")))
    assert "Login failed: [[REDACTED:" in model.prompts("Developer")[1]
    assert PASSWORD not in "".join(model.prompts())
    pilot.put({"pasted.txt": f"{PASSWORD}\n"})
    pilot("mark", "pasted")
    assert "pasted.txt" in pilot.text("export", tmp_path / "record.db").out


def test_a_tracked_file_under_an_ignored_folder_is_merged_and_committed(pilot, model):
    pilot.existing(shop.FILES | {"build/deep/notes.txt": "one\ntwo\nthree\n"})
    pilot.put({".gitignore": "build/\n__pycache__/\n", "build/deep/out.txt": "made\n"})
    pilot("init")
    typing = {"build/deep/notes.txt": "Mine\none\ntwo\nthree\n"}
    edit = say.develops(say.edit("build/deep/notes.txt", "three", "3")).during(lambda: pilot.put(typing))
    change(pilot, model, edit, say.hunks(1), say.review())
    assert pilot.read("build/deep/notes.txt") == "Mine\none\ntwo\n3\n"
    assert pilot.git("show", "HEAD:build/deep/notes.txt") == "one\ntwo\n3\n"
    pilot("undo", "--yes")
    assert pilot.git("show", "HEAD:build/deep/notes.txt") == "one\ntwo\nthree\n"


def test_tracking_outranks_gitignore_and_nothing_else(pilot):
    tracked = ["a.log", "build/a.txt", "build/.env", "build/private.txt", "node_modules/a.js"]
    pilot.existing(dict.fromkeys(tracked, "x\n"))
    pilot.put({".gitignore": "*.log\nbuild/\n!b.txt\n", ".pilotignore": "private.txt\n"})
    pilot.put({"b.log": "x\n", "build/b.txt": "x\n"})
    pilot("init")
    assert recorded(pilot) == [".gitignore", ".pilotignore", "a.log", "build/a.txt"]


def test_a_file_that_git_begins_to_track_is_noticed_and_outlives_a_rewind(pilot, model):
    pilot.existing(shop.FILES | {".gitignore": "build/\n__pycache__/\n", "build/a.txt": "x\n"})
    pilot("init")
    pilot("mark", "start")
    tidy = say.develops(say.write("notes.md", "Tidy\n")).during(lambda: pilot.git("add", "-f", "build/a.txt"))
    change(pilot, model, tidy, say.hunks(1), say.review())
    assert "build/a.txt" in recorded(pilot)
    pilot("rewind", "start", "--yes")
    assert pilot.read("build/a.txt") == "x\n"


@pytest.mark.parametrize("mode", ["WAL", "PERSIST", "TRUNCATE"])
@pytest.mark.parametrize("rules", ["", "/store\n"])
def test_no_move_touches_a_live_database(adopted, mode, rules):
    adopted.put({".gitignore": rules, "travel-journal": "Text.\n"})
    with opened(adopted.root / "store", mode) as database:
        add_rows(database, 51)
        adopted("mark", "some")
        assert recorded(adopted) == [".gitignore", "a.txt", "b.txt", "travel-journal"]
        adopted("rewind", "start", "--yes")
        add_rows(database, 50)
        adopted("undo", "--yes")
    assert rows(adopted.root / "store") == 101


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_database_in_an_old_snapshot_is_not_restored(adopted, monkeypatch, is_deleted):
    file = adopted.root / "app.db"
    with opened(file, "WAL") as database:
        add_rows(database, 51)
        with monkeypatch.context() as first_release:
            first_release.setattr("pilot.files.scan.is_database_file", lambda *_: False, raising=False)
            adopted("mark", "old")
        assert {"app.db", "app.db-wal", "app.db-shm"} < set(recorded(adopted))
        add_rows(database, 50)
    if is_deleted:
        file.unlink()
    adopted("rewind", "old", "--yes")
    assert sorted(adopted.files()) == ["a.txt", *["app.db"] * (not is_deleted), "b.txt"]
    adopted("rewind", "start", "--yes")
    adopted("undo", "--yes")
    assert is_deleted or rows(file) == 101


@pytest.mark.parametrize("only_change", [False, True])
def test_a_file_that_was_too_large_at_the_target_stays(adopted, only_change):
    adopted.put({"big.csv": "", "lib/x": "x\n"} | ({} if only_change else {"a.txt": "A\n"}))
    os.truncate(adopted.root / "big.csv", 11 * 2**20)
    adopted.git("init", "-q", "lib")
    adopted("mark", "large")
    (adopted.root / "lib/.git").rename(adopted.root.parent / "gone")
    adopted.put({"big.csv": "small\n", "new.txt": "new\n"})
    preview = adopted("rewind", "large", "--yes").event("preview")
    assert {"big.csv", "lib/x"} <= set(preview["not_restored"])
    assert sorted(adopted.files()) == ["a.txt", "b.txt", "big.csv", "lib/x"]
    assert adopted.read("big.csv") == "small\n"


def test_a_file_that_was_large_only_at_another_time_is_removed(adopted):
    adopted.put({"a.txt": "A\n"})
    adopted("mark", "before")
    adopted.put({"big.csv": "", "a.txt": "B\n"})
    os.truncate(adopted.root / "big.csv", 11 * 2**20)
    adopted("mark", "large")
    adopted.put({"big.csv": "small\n"})
    adopted("rewind", "start", "--yes")
    assert "big.csv" not in adopted.files()
