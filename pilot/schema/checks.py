"""What "works" means for an app: how it is run, its checks, and their results."""

from collections.abc import Mapping
from typing import Literal

from pilot.base.data import Data
from pilot.schema.examples import Example


class Stack(Data):
    """How the app is installed, run and tested. Commands are shell text, run in the project's folder."""

    language: str = ""
    install: str = ""
    run: str = ""
    test: str = ""
    serves: bool = False
    """Whether `run` starts a web server, which listens on 127.0.0.1 at the port in $PORT."""
    data_paths: tuple[str, ...] = ()
    data_variable: str = ""
    """Names the folder that holds the app's data. Checks point it at an empty one."""
    secrets: tuple[str, ...] = ()
    """Variables that the app reads from `.env`."""

    def overruled(self, named: Mapping[str, str]) -> "Stack":
        """With the commands that the user has named."""
        stack = self.but(**{name: named[name] for name in ("install", "run", "test") if name in named})
        return stack.but(serves=self.serves or names_port(named.get("run", "")))


def names_port(command: str) -> bool:
    return "$PORT" in command or "${PORT" in command


LINT = "lint:"
"""Begins the id of a linter's result."""


class Linter(Data):
    """A linter or a type checker. Only what a change makes it find counts."""

    name: str
    command: str

    @property
    def check(self) -> str:
        return LINT + self.name

    @property
    def title(self) -> str:
        return {"lint": "Lint", "typecheck": "Type check"}.get(self.name, self.name)

    @property
    def program(self) -> str:
        """Known only where the command starts the tool that gives the linter its name."""
        return self.name if self.command.partition(" ")[0] == self.name else ""


class ShellCheck(Data):
    """A command that must exit with 0."""

    kind: Literal["shell"] = "shell"
    command: str


class SuiteCheck(Data):
    """The app's own tests."""

    kind: Literal["tests"] = "tests"
    command: str


class Check(Data):
    id: str
    title: str
    how: ShellCheck | SuiteCheck | Example
    owner: Literal["user", "model"]
    requirements: tuple[str, ...] = ()
    task: int | None = None
    """The task that must make it pass. It runs again for every later one; 0 stands for an earlier job's."""
    previous: str = ""
    """For an example that spans an upgrade: the snapshot on which its first part runs."""
    withdrawn: str = ""
    """Why it no longer counts."""
    finding: str = ""
    """For an example that the Tester wrote: what was wrong."""

    @property
    def is_example(self) -> bool:
        return not isinstance(self.how, ShellCheck | SuiteCheck)

    @property
    def origin(self) -> str:
        return "found by the Tester" if self.finding else ", ".join(self.requirements)


TestStatus = Literal["passed", "failed", "skipped"]


class Result(Data):
    check: str
    title: str
    status: Literal["passed", "failed", "not_run"]
    summary: str = ""
    """One line: "12 passed", or what went wrong."""
    evidence: str = ""
    """For a failure: what was run, what was expected and what happened. It holds no clock time or scratch path."""
    tests: dict[str, TestStatus] = {}
    """Each test's outcome, where the runner tells."""
    unproven: str = ""
    """For a suite that failed: why some of it may not have run."""
    remedy: str = ""
    """Set when the fault lies in the environment (a missing program, service or variable) and not in the code."""
    screenshots: tuple[str, ...] = ()
    """Hashes of stored PNG images."""
    seconds: float = 0


class ReadmeTrial(Data):
    """What came of following the README in a fresh clone."""

    status: Literal["passed", "failed", "not_run"]
    why: str = ""
    evidence: str = ""
    stamp: str = ""
    """Stands for the README, manifests, .gitignore and stack that it is about."""


class Suspect(Data):
    """A function that may hold the fault."""

    path: str
    first_line: int
    last_line: int
    name: str
    score: float
    why: str
