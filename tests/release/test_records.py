"""What a release stored opens, replays and resumes in every later one."""

import subprocess

import pytest

from tests.release.records import FOLDER, unpack
from tests.support import calculator as calc
from tests.support import replies as say

# What the model still has to say, and a sum that the app can then do.
ENDINGS = {
    "finished": ([], "mul 6 7"),
    "waiting": ([], "add 40 2"),
    "mid_command": ([say.develops(say.write("calc.py", calc.CALC)), say.hunks(1), say.review()], "add 40 2"),
    "forked": (say.built(calc.MULTIPLY), "mul 6 7"),
    "revising": ([], "mul 6 7"),
}


@pytest.mark.parametrize("archive", sorted(FOLDER.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_stored_record_opens_replays_and_resumes(pilot, model, archive, tmp_path):
    unpack(archive, pilot.root)
    steps, calls = (pilot.query(f"SELECT count(*) FROM {table}")[0][0] for table in ("steps", "calls"))
    assert len(pilot("log").events("log")) == steps
    assert sum(len(pilot("show", step).event("step_details")["calls"]) for step in range(1, steps + 1)) == calls
    assert pilot("replay").event("spec")["spec"]["requirements"][0]["text"] == "It adds."
    pilot("replay", "--into", tmp_path / "rebuilt")
    assert (tmp_path / "rebuilt/SPEC.md").read_text() == pilot.read("SPEC.md")

    replies, sum_of_42 = ENDINGS[archive.name.removesuffix(".tar.xz").partition("-")[2]]
    model.say(replies)
    pilot("resume", "--yes")
    assert subprocess.check_output(["python3", "calc.py", *sum_of_42.split()], cwd=pilot.root) == b"42\n"
    assert pilot.git("diff", "HEAD", "--ignore-matching-lines=^# Mine$") == ""


def test_every_kind_of_record_is_kept():
    kinds = {"0001": ENDINGS.keys() - {"revising"}, "0002": ENDINGS}
    assert {path.name for path in FOLDER.iterdir()} >= {f"{n}-{kind}.tar.xz" for n in kinds for kind in kinds[n]}
