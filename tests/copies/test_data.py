import sqlite3
import threading
from contextlib import closing

import pytest

from pilot.base.errors import PilotError
from pilot.copies import ignored
from pilot.copies.set_aside import SetAside
from tests.copies.conftest import contents, data_changes, ran

LARGE = "L" * 2000


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(ignored, "_SIZE_LIMITS", (1000, 0))
    monkeypatch.setattr(ignored, "MOST_ENTRIES", 10)


def with_large_data(project):
    many = {f"data/many/{number}": "m" for number in range(12)}
    project.write({".gitignore": "data/\n", "data/large": LARGE, "data/small": "s", "data/many/in/x": "x", **many})


def sql(statement):
    return (
        f"""python -c 'import sqlite3; c = sqlite3.connect("app.db"); print(*c.execute("{statement}")); c.commit()'"""
    )


def database(project, mode="wal"):
    project.write({".gitignore": "app.db*\n"})
    connection = sqlite3.connect(project.root / "app.db", isolation_level=None, check_same_thread=False)
    connection.executescript(f"pragma journal_mode={mode}; create table t (x); insert into t values (1)")
    return closing(connection)


def test_large_data_is_read_without_being_copied(project, small_limits):
    with_large_data(project)
    with project.lease() as copy:
        assert ran(copy, "cat data/large data/small data/many/3; echo t > data/small; touch data/new") == f"{LARGE}sm"
        copied = [path for path, each in contents(copy.shell.folder).items() if isinstance(each, str)]
        assert sorted(copied) == [".gitignore", "data/new", "data/small"]
        assert data_changes(copy) == {"data/new": "created", "data/small": "changed"}
    assert ("a write to those is real" in project.copies.describe()) == (project.platform == "none")


def test_a_write_to_large_data_is_private_or_refused_as_described(confined, small_limits):
    with_large_data(confined)
    before = contents(confined.root)
    writes = "echo z >> data/large && echo z > data/many/1 && rm -r data/many/2 data/many/in && mkdir data/many/in"
    with confined.lease() as copy:
        outcome = copy.shell.run(f"{writes} && : >> data/many/3 && touch data/many/new", timeout=60)
        assert outcome.ok == ("read-only" not in confined.copies.describe())
        copy.shell.run("echo z > data/many/1", timeout=60)
        gone = dict.fromkeys(["data/many/2", "data/many/in/x"], "deleted")
        written = {"data/large": "changed", "data/many/1": "changed", "data/many/new": "created", **gone}
        assert data_changes(copy) == (written if outcome.ok else {})
    assert contents(confined.root) == before
    assert confined.output("cat data/large data/many/1 data/many/2") == f"{LARGE}mm"


def test_renaming_a_large_file_loses_nothing(project, small_limits, tmp_path):
    with_large_data(project)
    with project.lease() as copy:
        ran(copy, "mv data/large data/renamed")
        copy.set_aside(tmp_path / "aside").apply(project.root, tmp_path / "backup")
    assert not (project.root / "data/large").exists()
    assert (project.root / "data/renamed").read_text() == LARGE


def test_source_under_an_ignored_folder_wins_and_large_build_output_starts_empty(project, small_limits):
    with_large_data(project)
    project.write({".gitignore": "data/\n.next/\n", **{f".next/{number}": "" for number in range(12)}})
    draft = {"data/many/1": "tracked", "data/small/x": "folder"}
    assert project.output("mkdir .next && cat data/many/1 data/many/2 data/small/x", draft) == "trackedmfolder"


def test_a_data_set_is_not_copied_by_halves(plain, monkeypatch):
    monkeypatch.setattr(ignored, "_SIZE_LIMITS", (5000, 100, 0))
    monkeypatch.setattr(ignored, "COPIED_IN_ALL", 5000)
    plain.write({".gitignore": "data/\n", "data/app.db": LARGE, "data/notes": "n"})
    plain.write({f"data/{number}/part": LARGE for number in range(3)})
    with plain.lease() as copy:
        copied = [path for path, each in contents(copy.shell.folder / "data").items() if isinstance(each, str)]
    assert sorted(copied) == ["app.db", "notes"]


def test_declared_data_can_be_left_out_but_its_folder_stays(plain):
    plain.write(
        {".gitignore": "*.db*\nvar/\n", "db/a.db": "", "db/a.db-wal": "", "var/x/up": "", "var/keep": "", "s.json": ""}
    )
    with plain.lease(without=["*.db", "var/x/", "./s.json"]) as copy:
        assert ran(copy, "find . | sort").split() == [".", "./.gitignore", "./db", "./var", "./var/keep"]
        assert (copy.changes(), copy.data_changes()) == ([], [])


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_database_in_use_is_copied_whole(plain, mode):
    with database(plain, mode) as app:
        app.executescript("pragma synchronous=off; pragma wal_autocheckpoint=20; create table u (x, filler)")
        app.execute("insert into u values (1, '')")
        stop = threading.Event()

        def keep_writing():
            while not stop.wait(0.001):
                app.executescript("begin; insert into t values (1); insert into u values (1, zeroblob(2000)); commit")

        writer = threading.Thread(target=keep_writing)
        writer.start()
        try:
            for _ in range(5):
                with plain.lease() as copy:
                    assert ran(copy, sql("select count(*) - (select count(*) from u) from t")) == "(0,)"
                    assert ran(copy, sql("pragma integrity_check")) == "('ok',)"
                    assert copy.data_changes() == []
        finally:
            stop.set()
            writer.join()


def test_a_closed_database_gets_no_files_beside_it(plain):
    with database(plain):
        pass
    before = contents(plain.root)
    assert plain.output(sql("select x from t")) == "(1,)"
    assert contents(plain.root) == before


def test_a_migration_is_applied_later_under_the_running_app_with_a_backup(project, tmp_path):
    with database(project) as app:
        project.write({".env": "A=1\n", "old.pem": "old"})
        with project.lease() as copy:
            # It ends without closing the database, so the row is only in the log.
            ran(copy, sql("insert into t values (2)").replace("commit()", 'commit(); __import__("os")._exit(0)'))
            ran(copy, "echo B=2 >> .env; rm old.pem; mkdir keys; echo new > keys/new.pem")
            copy.set_aside(tmp_path / "aside")
        project.output("true")
        aside = SetAside(tmp_path / "aside")
        assert [change.kind for change in aside.changes] == ["changed", "changed", "created", "deleted"]
        assert app.execute("select x from t").fetchall() == [(1,)]
        for _ in range(2):
            assert aside.apply(project.root, tmp_path / "backup") == [".env", "app.db", "old.pem"]
        assert app.execute("select x from t").fetchall() == [(1,), (2,)]
    assert (project.root / ".env").read_text() == "A=1\nB=2\n"
    assert sorted(contents(project.root)) == [".env", ".gitignore", "app.db", "keys/new.pem"]
    assert (tmp_path / "backup/.env").read_text() == "A=1\n"
    with closing(sqlite3.connect(tmp_path / "backup/app.db")) as backup:
        assert backup.execute("select x from t").fetchall() == [(1,)]


@pytest.mark.parametrize("path", ["app.db", "data/small", "data/new", "data/large"])
def test_nothing_is_applied_over_what_the_user_has_written_since(plain, small_limits, tmp_path, path):
    with database(plain) as app:
        with_large_data(plain)
        plain.write({".gitignore": "data/\napp.db*\n"})
        with plain.lease() as copy:
            ran(copy, "rm app.db data/large; for f in data/small data/new data/large; do echo z > $f; done")
            app.execute("insert into t values (3)") if path == "app.db" else plain.write({path: "mine"})
            aside = copy.set_aside(tmp_path / "aside")
        before = contents(plain.root)
        assert list(aside.obstacles(plain.root)) == [path]
        with pytest.raises(PilotError, match=f"No data was changed: {path} has changed"):
            aside.apply(plain.root, tmp_path / "backup")
        assert contents(plain.root) == before


def test_a_placeholder_is_never_applied(plain, tmp_path):
    plain.write({".env": "PASSWORD=hunter2\n"})
    with plain.lease() as copy:
        ran(copy, "echo 'PASSWORD=[[REDACTED:PASSWORD]]' > .env")
        with pytest.raises(PilotError, match="placeholder"):
            copy.set_aside(tmp_path / "aside").apply(plain.root, tmp_path / "backup")
    assert (plain.root / ".env").read_text() == "PASSWORD=hunter2\n"
