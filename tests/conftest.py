import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.scripted import WITHOUT_OPTIONAL_STEPS

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def private_settings(tmp_path_factory, monkeypatch):
    """No test sees the keys, endpoints, settings or git identity of whoever runs it."""
    home = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME", os.path.expanduser("~/.cache/huggingface")))  # noqa: PTH111
    for name in list(os.environ):
        if name.startswith(("PILOT_", "OPENAI_", "ANTHROPIC_", "OLLAMA_")) or name.endswith("_API_KEY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setattr("pilot.files.skills.users_home", lambda: home)
    for name, value in WITHOUT_OPTIONAL_STEPS.items():
        monkeypatch.setenv(name, value)
    return home
