import pytest

from pilot.llm.fallbacks import retries
from tests.llm.server import Server
from tests.llm.support import Recorder


@pytest.fixture
def server():
    with Server() as running:
        yield running
    assert not running.unscripted, "a request arrived for which no answer was scripted"


@pytest.fixture
def observer():
    return Recorder()


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that retries would have slept."""
    waited = []
    monkeypatch.setattr(retries, "sleep", waited.append)
    return waited
