import shutil

import pytest

from tests.cli.conftest import model, pilot
from tests.support import calculator as calc
from tests.support import notes

__all__ = ["model", "pilot"]

_built = []


@pytest.fixture
def built(pilot, model, tmp_path_factory):
    """The finished three-task calculator. It is built once, and copied for each test."""
    if _built:
        shutil.copytree(_built[0], pilot.root, symlinks=True)
    else:
        model.say(calc.three_tasks(("Whole numbers only?", "Yes", "No")))
        pilot.new("--yes")
        _built.append(shutil.copytree(pilot.root, tmp_path_factory.mktemp("built") / "app", symlinks=True))
    return pilot


@pytest.fixture
def six(pilot, tmp_path_factory):
    return notes.six_tasks(pilot, tmp_path_factory)


@pytest.fixture
def adopted(pilot):
    """A project of the user's own, with the marker `start`."""
    pilot.existing({"a.txt": "one\ntwo\nthree\n", "b.txt": "b\n"})
    pilot("init")
    pilot("mark", "start")
    return pilot
