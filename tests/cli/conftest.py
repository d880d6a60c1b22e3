import pytest

from tests.cli.driver import Pilot
from tests.cli.scripted import ScriptedModel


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
    monkeypatch.setenv("COLUMNS", "80")
    # Asking every toolchain for its version takes longer than the rest of a build.
    monkeypatch.setattr("pilot.agents.architect.installed", lambda _: {"python3": "3.11"})
    return Pilot(tmp_path / "app", model)
