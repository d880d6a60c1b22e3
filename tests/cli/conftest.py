import os

import pytest

from pilot.shell.environment import base_python
from tests.support.driver import Pilot
from tests.support.scripted import ScriptedModel


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedModel()
    monkeypatch.setenv("PILOT_MODEL", "compatible:scripted")
    monkeypatch.setenv("PILOT_BASE_URL", scripted.url)
    yield scripted
    scripted.close()
    assert not scripted.faults
    assert [reply.role for reply in scripted.replies] == [], "replies were left over"


@pytest.fixture
def pilot(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A version manager's shim takes longer to start than the calculator takes to run.
    monkeypatch.setenv("PATH", str(base_python().parent), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "80")
    # Asking every toolchain for its version takes longer than the rest of a build.
    monkeypatch.setattr("pilot.context.commands.installed", lambda _: {"python3": "3.11"})
    return Pilot(tmp_path / "app", model)
