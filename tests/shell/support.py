import subprocess
import sys
import time
import uuid
from contextlib import suppress
from unittest import mock

import psutil
import pytest

from pilot.schema.settings import Settings
from pilot.shell.environment import base_python
from pilot.shell.runner import Shell
from pilot.shell.sandbox import bubblewrap
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox

KINDS = ("bubblewrap", "landlock", "none")
PYTHON = str(base_python())
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt orphans")


def make_shell(root, kind=None, grants=None, **settings):
    """A shell under the given kind of sandbox, or the best one here."""
    chosen = Settings(sandbox="off" if kind == "none" else "auto", **settings), grants or Grants()
    if kind == "landlock":
        with mock.patch.object(bubblewrap, "find", side_effect=bubblewrap.Unavailable("bubblewrap is not installed")):
            sandbox = Sandbox.choose(root, *chosen)
    else:
        sandbox = Sandbox.choose(root, *chosen)
    if kind and sandbox.kind != kind:
        pytest.skip(f"{kind} is not available here")
    return Shell(root, sandbox)


def pilot_script(root, kind, body):
    """The command line of a separate Pilot process, which runs `body` with a `shell` for `root`."""
    start = f"""
from pathlib import Path
from pilot.schema.settings import Settings
from pilot.shell.sandbox.grants import Grants
from pilot.shell.runner import Shell
from pilot.shell.sandbox.sandbox import Sandbox
import dataclasses
root = Path({str(root)!r})
shell = Shell(root, dataclasses.replace(Sandbox.choose(root, Settings(), Grants()), kind={kind!r}))
"""
    return [sys.executable, "-c", start + body]


def sh(shell, command, **options):
    return shell.run(command, timeout=60, **options)


def py(shell, code, **options):
    return sh(shell, [PYTHON, "-S", "-c", code], **options)


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    path.chmod(mode)
    return path


def git(folder, *arguments, check=True):
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "protocol.file.allow=always"]
    result = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    assert not (check and result.returncode), result.stderr
    return result.stdout.removesuffix("\n")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Sleep:
    """A long sleep that can be told from every other process."""

    def __init__(self):
        self.seconds = f"120.{uuid.uuid4().int % 10**9}"

    def __str__(self):
        return f"sleep {self.seconds}"

    def count(self):
        found = 0
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += process.name() == "sleep" and process.cmdline()[1:] == [self.seconds]
        return found
