import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.shell.support import KINDS, make_shell


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder of the test's own, with Pilot's settings and cache in their usual places."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("XDG_CONFIG_HOME")
    monkeypatch.delenv("XDG_CACHE_HOME")
    return folder


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "the app"
    folder.mkdir()
    return folder


@pytest.fixture
def short_folder():
    """For sockets, whose paths are limited to about 100 bytes."""
    folder = Path(tempfile.mkdtemp())
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(params=KINDS[:2])
def confined(request):
    return request.param


@pytest.fixture
def shell(root, kind):
    return make_shell(root, kind)


@pytest.fixture
def best_shell(root):
    return make_shell(root)
