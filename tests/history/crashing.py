"""Runs Pilot in a forked process that sends itself SIGKILL. The product has no hook for this."""

import json
import os
import signal
import sqlite3
import subprocess
import time
import traceback
import warnings
from contextlib import closing
from pathlib import Path

from sqlalchemy import event
from sqlalchemy.orm import Session

from pilot.cli.jsonl import JsonLines
from pilot.llm.model import Model
from tests.support.driver import BUILDING

KILLED = -signal.SIGKILL
LASTING = "touch begun; sleep 600"
_LATEST = """
    SELECT steps.id, name, status, position, kind, finished FROM steps LEFT JOIN effects ON step_id = steps.id
    ORDER BY steps.id DESC, position DESC LIMIT 1
"""


def forked(action):
    """The exit status of a child that does this."""
    # The only other threads are the scripted model's, and the child does not need them.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            os._exit(action())
        except BaseException:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


class Crashes:
    """Each run dies at the first point whose name is new. `name_of` gives None for a point that is to be passed.

    A point is the moment after a database commit, a change to a file, a program's start or a model's reply.
    """

    def __init__(self, pilot, folder, name_of, human=None):
        self._pilot, self._name_of, self._human = pilot, name_of, human
        folder.mkdir(exist_ok=True)
        self._points, self._asked = folder / "points", folder / "asked"

    @property
    def points(self):
        return [tuple(each) for each in _read(self._points)]

    @property
    def asked(self):
        return _read(self._asked)

    def run(self, *words):
        return forked(lambda: self._in_child(words))

    def _in_child(self, words):
        self._seen = set(self.points)
        event.listen(Session, "after_commit", lambda _: self._reach("record", ""))
        self._after(os, "replace", lambda _, target, **__: self._file(target))
        self._after(os, "unlink", lambda target, **_: self._file(target))
        self._after(subprocess.Popen, "__init__", lambda process, argv, *_, **__: _program(process, argv))
        self._after(Model, "send", lambda *_: ("reply", ""))
        if self._human:
            JsonLines.present, JsonLines.ask = True, lambda _, question, **__: self._answer(question)
        ran = self._pilot.bare(*words, "--json", status=None)
        if ran.status:
            os.write(2, (ran.out[-2000:] + ran.err).encode())
        return ran.status

    def _file(self, target):
        path = Path(os.fsdecode(target))
        is_the_users = path.is_relative_to(self._pilot.root) and {".git", ".pilot"}.isdisjoint(path.parts)
        return is_the_users and ("file", path.name)

    def _after(self, owner, name, point):
        original = getattr(owner, name)

        def watched(*arguments, **options):
            result = original(*arguments, **options)
            if reached := point(*arguments, **options):
                self._reach(*reached)
            return result

        setattr(owner, name, watched)

    def _reach(self, kind, detail):
        file = self._pilot.root / ".pilot" / "pilot.db"
        with closing(sqlite3.connect(file)) as database:
            number, step, status, position, effect, finished = database.execute(_LATEST).fetchone() or [""] * 6
        if kind == "record":
            detail = status if status == "done" or not effect else effect + ("" if finished else " begun")
        elif kind == "program":
            detail = effect
        name = self._name_of(step=step, kind=kind, detail=detail, place=f"{number}.{position}")
        if name and name not in self._seen:
            _append(self._points, name)
            os.kill(os.getpid(), signal.SIGKILL)

    def _answer(self, question):
        earlier = self.asked.count(question.text)
        _append(self._asked, question.text)
        return question.read(self._human(question, earlier))


def kill_at(pilot, point, *words):
    """Runs one command, which must die at this (step, kind, detail)."""

    def name_of(step, kind, detail, place):
        return (step, kind, detail) == point and point

    assert Crashes(pilot, pilot.root.with_suffix(".log"), name_of).run(*words) == KILLED


def interrupt_command(pilot, how, *words):
    """Sends the signal once an agent's command, which must be LASTING, runs in its copy. Returns the exit status."""
    cache = os.environ["XDG_CACHE_HOME"]
    with subprocess.Popen([*BUILDING, *words], stdin=subprocess.DEVNULL) as process:
        while not any("begun" in files for _, _, files in os.walk(cache)):
            assert process.poll() is None, "Pilot ended before the command began."
            time.sleep(0.05)
        process.send_signal(how)
    assert not (pilot.root / "begun").exists()
    return process.returncode


def _program(process, argv):
    if "git" in argv:
        words = argv[len(argv) - argv[::-1].index("-c") + 1 :]
        # Left running, it would race the next `pilot new`, which no person starts so soon.
        if words[0] == "init":
            process.wait()
        return "git", words[0]
    return any("supervisor.main()" in str(word) for word in argv) and ("program", "")


def _append(file, value):
    with file.open("a") as stream:
        stream.write(json.dumps(value) + "\n")


def _read(file):
    return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []
