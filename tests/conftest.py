import os
import signal
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock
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
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setattr("pilot.files.skills.users_home", lambda: home)
    for name, value in WITHOUT_OPTIONAL_STEPS.items():
        monkeypatch.setenv(name, value)
    return home


@pytest.fixture(scope="session")
def installed_tools():
    checkout = Path(__file__).parents[1]
    with FileLock(checkout / ".tools" / "lock"):
        subprocess.run([checkout / "scripts/setup-tools"], check=True)
    return checkout / ".tools/bin"


@pytest.fixture
def package_managers(installed_tools, monkeypatch):
    """The real uv, Poetry and pnpm. Each is on PATH as a link, as their installers leave them."""
    monkeypatch.setenv("PATH", str(installed_tools), prepend=os.pathsep)
