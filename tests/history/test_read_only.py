"""A record on a read-only disk can be looked at and exported."""

import shutil
import subprocess

import pytest

from tests.release.records import FOLDER, unpack
from tests.support.driver import COMMAND


@pytest.mark.parametrize("upgraded", [False, True], ids=["format 0001", "current"])
def test_looking_works_and_an_answer_is_refused(pilot, tmp_path, upgraded):
    unpack(FOLDER / "0001-waiting.tar.xz", pilot.root)
    mount = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", pilot.root, pilot.root]
    if not shutil.which("bwrap") or subprocess.run([*mount, "true"]).returncode:
        pytest.skip("needs Bubblewrap")
    if upgraded:
        pilot("status")

    def run(*words, status=0):
        ran = subprocess.run([*mount, *COMMAND, *words, "-C", pilot.root], capture_output=True, text=True)
        assert ran.returncode == status, ran.stderr
        return ran.stdout + ran.stderr

    log = run("log", "--json")
    assert "Add numbers" in run("why", "calc.py:4")
    assert "Commit “Add numbers”?" in run("status")
    run("export", tmp_path / "record.db")
    assert f"Cannot use {pilot.root}/.pilot/pilot.db" in run("answer", "approve", status=1)
    assert pilot("replay", tmp_path / "record.db").out == pilot("replay").out
    assert log == pilot("log").out
