import contextlib
import json
import os
import shutil
import sqlite3
import zlib

import pexpect
import pytest

from pilot.base.data import digest
from pilot.files.disk import read_file
from tests.support import calculator as calc
from tests.support.driver import COMMAND

KEY = "ghp_" + "k3Jd8sLq2ZpX7vNb4TcY9mWe1RfU6hGa0OiS"


@pytest.fixture
def exported(pilot, tmp_path):
    pilot.existing({"a.txt": "one\n"})
    pilot("init")
    pilot.put({"a.txt": "two\n"})
    pilot("mark", "edited")
    pilot("export", tmp_path / "record.db")
    return tmp_path / "record.db"


def doctored(file, sql, *values):
    copy = shutil.copy(file, file.with_name("doctored.db"))
    with contextlib.closing(sqlite3.connect(copy)) as database, database:
        database.execute(sql, values)
    return copy


def with_files(file, entries):
    packed = zlib.compress(json.dumps({path: [mode, digest("two\n")] for path, mode in entries.items()}).encode())
    return doctored(file, "UPDATE trees SET base = NULL, zlib = ?", packed)


def test_an_exported_build_plays_back_without_its_project(pilot, model, tmp_path):
    model.say(calc.one_task())
    built = pilot.new("--yes")
    file = tmp_path / "out" / "demo.db"
    file.parent.mkdir()
    assert pilot("export", file).event("exported")["secrets"] == []
    assert "exists already" in pilot.text("export", file, status=2).err
    shutil.rmtree(pilot.root)
    original = file.read_bytes()

    played = pilot.bare("replay", file, "--json")
    for kind in ("step", "call", "verdicts", "check", "answer", "commit", "done"):
        assert played.events(kind) == built.events(kind) != []
    assert pilot.bare("replay", file, "--json", "--at", "task-1").steps[-1] == "start_task"
    assert (file.read_bytes(), list(file.parent.iterdir())) == (original, [file])
    with contextlib.closing(sqlite3.connect(file)) as database:
        assert database.execute("SELECT count(seal) FROM effects").fetchone() == (0,)


def test_the_demo_says_how_it_was_made_and_plays_at_the_chosen_speed(pilot, monkeypatch):
    pauses = []
    monkeypatch.setattr("pilot.cli.player.time.sleep", pauses.append)
    shown = pilot.bare("replay", "--demo", "--speed", "10").out
    assert "model-written" in shown[:200]
    assert "+def tip_cents(cents, percent):\n" in shown
    assert 0 < min(pauses) <= max(pauses) <= 0.15


def test_any_steps_files_are_rebuilt_byte_for_byte(pilot, tmp_path):
    pilot.existing({"deep/er/ü ber.txt": "one\r\n", "run.sh": "true", "empty": ""}, git=False)
    (pilot.root / os.fsdecode(b"odd\xff\n.bin")).write_bytes(bytes(range(256)))
    (pilot.root / "run.sh").chmod(0o751)
    (pilot.root / "near").symlink_to("deep//er/")
    (pilot.root / "far").symlink_to("../elsewhere")

    def contents(root):
        return {path.relative_to(root): read_file(path) for path in root.rglob("*") if ".pilot" not in path.parts}

    first = contents(pilot.root)
    pilot("init")
    pilot.put({"run.sh": "false"})
    pilot("mark", "later")
    assert pilot("replay", "--into", tmp_path / "first", "--at", "1").event("rebuilt")["outward_links"] == ["far"]
    pilot("replay", "--into", tmp_path / "last")
    assert (contents(tmp_path / "first"), contents(tmp_path / "last")) == (first, contents(pilot.root))
    assert "not an empty folder" in pilot.text("replay", "--into", pilot.root, status=2).err


def test_export_warns_of_secrets_without_showing_them(pilot, tmp_path):
    pilot.existing({"a.py": f"\nTOKEN = '{KEY}'\n", "b.txt": "swordfish-9000-x\n"}, git=False)
    pilot("init")
    pilot.put({"a.py": "", ".env": "DB_PASSWORD=swordfish-9000-x\n"})
    pilot("mark", "cleaned")
    pilot.query("UPDATE jobs SET text = ?", f"Use {KEY}")
    shown = pilot.text("export", tmp_path / "record.db").out
    assert "a.py at step 1, line 2: a GitHub token" in shown
    assert "b.txt at step 1, line 1: the value of DB_PASSWORD from .env" in shown
    assert "the table jobs, row 1: a GitHub token" in shown
    assert KEY not in shown
    assert "swordfish" not in shown


def test_hostile_files_are_refused_whole(pilot, exported, tmp_path):
    hostile = [
        {"../escaped": 0o644},
        {f"{tmp_path}/escaped": 0o644},
        {"sub/.GIT/hooks/pre-commit": 0o755},
        {".pilot/pilot.db": 0o644},
        {"nul\0": 0o644},
        {"tool": 0o4755},
        {"tool": "fifo"},
        {"way": "link", "way/escaped": 0o644},
        {"way": "link", "way/escaped": "link"},
    ]
    for entries in hostile:
        file = with_files(exported, {"a.txt": 0o644, **entries})
        assert "Nothing was written" in pilot.bare("replay", file, "--into", tmp_path / "into", status=2).err
        assert not {"into", "escaped"} & {path.name for path in tmp_path.iterdir()}


def test_odd_events_neither_stop_a_replay_nor_drive_the_terminal(pilot, exported):
    note = json.dumps({"type": "note", "text": "\x1b]0;title\x07\x9b2J[bold]hello\ud800"})
    insert = "INSERT INTO events (step_id, position, type, json, at) SELECT 1, 0, 'note', value, '2030-01-01 00:00:00' "
    events = [note, '{"type": "hologram"}', '{"type": "note"}', "{cut", "[" * 100_000]
    shown = pilot.bare("replay", doctored(exported, insert + "FROM json_each(?)", json.dumps(events))).out
    assert "[bold]hello" in shown
    assert not set(shown) & set("\x1b\x07\x9b")
    assert "Left out: 4 events" in shown


def test_a_damaged_or_foreign_file_is_refused_plainly(pilot, exported, tmp_path):
    damage = {
        "UPDATE alembic_version SET version_num = '9999'": "newer Pilot",
        "DROP TABLE alembic_version": "not a Pilot record",
        "CREATE VIEW endless AS SELECT 1": "not a Pilot record",
        "DROP TABLE events": "is damaged",
        "DELETE FROM jobs": "is damaged",
        "DELETE FROM branches": "holds no build",
        "UPDATE steps SET edited = '{'": "is damaged",
        "UPDATE steps SET at = 'yesterday'": "is damaged",
        "UPDATE blobs SET zlib = x'00'": "is damaged",
    }
    for sql, message in damage.items():
        file = doctored(exported, sql)
        before = file.read_bytes()
        assert message in pilot.bare("replay", file, status=2).err, sql
        assert file.read_bytes() == before
    exported.write_bytes(exported.read_bytes()[:5000])
    assert "is damaged" in pilot.bare("replay", exported, status=2).err
    assert "not a Pilot record" in pilot.bare("replay", pilot.root / "a.txt", status=2).err
    assert "not a file" in pilot.bare("replay", tmp_path, status=2).err


def test_step_by_step_waits_at_a_terminal_and_nowhere_else(pilot, exported):
    assert "needs a terminal" in pilot.bare("replay", exported, "--step", status=2).err
    with pexpect.spawn(COMMAND[0], [*COMMAND[1:], "replay", str(exported), "--step"], encoding="utf-8") as terminal:
        terminal.expect("Enter plays step 2")
        assert "a.txt" not in terminal.before
        terminal.sendline()
        assert "+two" in terminal.read()
