"""Runs the `pilot` command on one project, in this process or in one of its own."""

import contextlib
import io
import json
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from pilot.cli.main import main
from pilot.project.project import reading
from tests.support.calculator import DESCRIPTION

COMMAND = [sys.executable, "-m", "pilot"]
_ONE_TOOLCHAIN = "import pilot.shell.toolchains as t; t._PROGRAMS = 'python3'; import pilot.__main__"
BUILDING = [sys.executable, "-c", _ONE_TOOLCHAIN]
"""For a build in a process of its own. Asking every toolchain for its version would take longer than the rest."""


@dataclass
class Ran:
    status: int
    out: str
    err: str

    def events(self, kind=None):
        return [event for event in map(json.loads, self.out.splitlines()) if kind in (None, event["type"])]

    def event(self, kind):
        return self.events(kind)[-1]

    @property
    def question(self):
        return self.event("question")

    @property
    def steps(self):
        return [event["name"] for event in self.events("step")]

    @property
    def notes(self):
        return "\n".join(event["text"] for event in self.events("note"))


class Pilot:
    def __init__(self, root: Path, model):
        self.root = root
        self.model = model

    def bare(self, *words, status=0):
        """Exactly these arguments. The exit status must be `status`, unless that is None."""
        out, err, argv = io.StringIO(), io.StringIO(), sys.argv
        sys.argv = ["pilot", *map(str, words)]
        try:
            with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
                main()
        except SystemExit as ending:
            ran = Ran(ending.code or 0, out.getvalue(), err.getvalue())
        finally:
            sys.argv = argv
        assert not self.model.faults, self.model.faults[0]
        assert status in (None, ran.status), f"exit status {ran.status}\n{ran.out[-3000:]}\n{ran.err}"
        return ran

    def text(self, name, *words, status=0):
        return self.bare(name, "-C", self.root, *words, status=status)

    def __call__(self, name, *words, status=0):
        return self.text(name, "--json", *words, status=status)

    def new(self, *words, description=DESCRIPTION, status=0):
        return self.bare("new", description, "--dir", self.root, "--json", *words, status=status)

    def answer(self, *answers, status=3):
        """Answers the waiting questions in turn, and returns the last run."""
        for answer in answers[:-1]:
            self("resume", "--answer", answer, status=3)
        return self("resume", "--answer", answers[-1], status=status)

    def grant_pytest(self):
        """Lets commands run the pytest that runs these tests, which may lie outside the environment's own folder."""
        self("grant", "--path", sys.prefix, "--path", Path(find_spec("pytest").origin).parents[1])

    def git(self, *words):
        identity = ["-c", "user.name=User", "-c", "user.email=user@example.com"]
        return subprocess.run(
            ["git", *identity, *words], cwd=self.root, check=True, capture_output=True, text=True
        ).stdout

    def subjects(self):
        return self.git("log", "--all", "--reverse", "--format=%s").splitlines()

    def read(self, path):
        return (self.root / path).read_text()

    def put(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

    def existing(self, files, *, git=True):
        """A project of the user's own."""
        self.put(files)
        if git:
            self.git("init", "-q", "-b", "main")
            self.git("add", "-A")
            self.git("commit", "-qm", "Theirs")

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        found = {path.relative_to(self.root).as_posix(): path for path in paths}
        hidden = {".git", ".pilot", "__pycache__", ".pytest_cache"}
        return {name: path.read_bytes() for name, path in found.items() if hidden.isdisjoint(name.split("/"))}

    def state(self):
        with reading(self.root) as project:
            return project.record.content.state(project.record.history.head.state)

    def query(self, sql, *values):
        with contextlib.closing(sqlite3.connect(self.root / ".pilot" / "pilot.db")) as database, database:
            return database.execute(sql, values).fetchall()
