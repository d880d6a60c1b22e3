"""Whole projects, as a release left them. `python -m tests.release.records` adds those of the current format."""

import os
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path

from pilot.store.tables import FORMAT
from tests.history.crashing import LASTING, interrupt_command
from tests.support import calculator as calc
from tests.support import notes
from tests.support import replies as say
from tests.support.driver import Pilot
from tests.support.scripted import WITHOUT_OPTIONAL_STEPS, ScriptedModel

FOLDER = Path(__file__).with_name("records")
_LEFT_OUT = (".git/hooks", ".git/logs", ".pilot/holder", ".pilot/stamps.json")


def unpack(archive, root):
    root.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", root, "--no-same-owner"], check=True)


def finished(pilot):
    pilot.model.say(calc.three_tasks_planned(("Whole numbers only?", "Yes", "No")))
    pilot.model.say(
        say.develops(say.write("calc.py", calc.WRONG)), say.hunks(1), say.diagnosis("A minus.", "Add", "Swap")
    )
    pilot.model.say(say.fix("calc.py", "a - b", "a + b"), say.hunks(1), say.review())
    pilot.model.say(say.built(calc.SUBTRACT), say.built(calc.MULTIPLY))
    pilot.new("--yes")


def waiting(pilot):
    pilot.model.say(calc.one_task())
    pilot.new(status=3)
    pilot.answer("approve", "approve")


def mid_command(pilot):
    running = say.developer(say.write("calc.py", calc.CALC), say.call("run_command", command=LASTING))
    pilot.model.say(calc.one_task_planned(), running)
    interrupt_command(pilot, signal.SIGKILL, "new", calc.DESCRIPTION, "--dir", pilot.root, "--yes")


def forked(pilot):
    finished(pilot)
    pilot.put({"notes.txt": "Mine\n"})
    pilot("mark", "all-three")
    pilot("rewind", "task-3", "--yes", "--keep-mine")


def revising(pilot):
    """It waits at the review of an adapted task, with two tasks and a hand edit still to carry."""
    finished(pilot)
    pilot.put({"calc.py": pilot.read("calc.py") + "# Mine\n"})
    pilot.model.say(notes.consequences(("T1", "Say what it is.")))
    pilot.model.say(say.built(say.edit("calc.py", "import sys", '"""A calculator."""\n\nimport sys')))
    pilot("revise", "language", "--to", "Python 3", status=3)
    pilot.answer("approve")


def _anonymous(entry):
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return None if entry.name.removeprefix("./") in _LEFT_OUT else entry


def _add(build):
    archive = FOLDER / f"{FORMAT}-{build.__name__}.tar.xz"
    if archive.exists():
        return
    with tempfile.TemporaryDirectory() as scratch:
        model = ScriptedModel()
        os.environ.update(PILOT_MODEL="compatible:scripted", PILOT_BASE_URL=model.url, XDG_CONFIG_HOME=scratch)
        os.environ.update(XDG_CACHE_HOME=scratch, GIT_CONFIG_GLOBAL=os.devnull, **WITHOUT_OPTIONAL_STEPS)
        # A job notes the path of an activated environment.
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
            os.environ.pop(name, None)
        build(pilot := Pilot(Path(scratch, "app"), model))
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(pilot.root, ".", filter=_anonymous)


if __name__ == "__main__":
    for each in (finished, waiting, mid_command, forked, revising):
        _add(each)
