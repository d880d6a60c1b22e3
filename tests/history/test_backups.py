"""The app's data is backed up before a move: once, as ordinary files, until the user prunes it."""

import os

import pytest

from tests.support import calculator as calc


@pytest.fixture
def app(pilot, model):
    model.say(calc.one_task(data_paths=["data"], data_variable="DATA"))
    pilot.new("--yes")
    pilot.put({"data/deep/large.csv": "1,2\n" * 1000, "data/small.csv": "1\n"})
    return pilot


def move(app):
    """The backup that the move names."""
    return app.root / app("rewind", "task-1", "--yes").notes.partition("backed up in ")[2].split()[0].rstrip(".")


def test_unchanged_data_is_stored_once(app):
    (first,) = {move(app) for _ in range(4)}
    assert list((app.root / ".pilot/backups").iterdir()) == [first]
    small = app.root / "data/small.csv"
    before = small.stat()
    small.write_text("2\n")
    os.utime(small, ns=(before.st_atime_ns, before.st_mtime_ns))
    second = move(app)
    assert [(each / "data/small.csv").read_text() for each in (first, second)] == ["1\n", "2\n"]
    assert (first / "data/deep/large.csv").samefile(second / "data/deep/large.csv")
    assert not (first / "data/deep/large.csv").samefile(app.root / "data/deep/large.csv")
    small.unlink()
    assert not (move(app) / "data/small.csv").exists()


def test_old_backups_are_pruned_only_with_consent(app):
    made = []
    for text in ("1\n", "2\n", "3\n", "1\n"):
        app.put({"data/small.csv": text})
        made.append(move(app))
    assert [each["bytes"] for each in app("backups").event("backups")["backups"]] == [4002, 2, 2]
    assert made[1].name in app("backups", "--keep", "1", status=3).question["detail"]
    assert all(each.exists() for each in made)
    assert "Deleted 2 backups" in app.text("backups", "--keep", "1", "--yes").out
    assert list((app.root / ".pilot/backups").iterdir()) == [made[-1]]
    assert (made[-1] / "data/deep/large.csv").read_text() == "1,2\n" * 1000
    app("backups", "--keep", "-1", status=2)
    assert "no backups" in app.text("backups", "--keep", "0", "--yes").out
