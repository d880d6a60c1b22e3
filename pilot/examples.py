"""Acceptance examples: data that Pilot can run. Models fill these in, so the descriptions address them."""

from typing import Literal

from pydantic import Field

from pilot.data import Data

Match = Literal["exact", "contains", "pattern"]


class Fixture(Data):
    """A file that exists in the working folder before the example starts."""

    path: str
    text: str


class Invocation(Data):
    """One run of the app's command."""

    args: tuple[str, ...] = Field(description="Arguments after the program's name, unquoted; no shell is involved.")
    stdin: str = ""
    exit_status: int = 0
    stream: Literal["stdout", "stderr"] = "stdout"
    match: Match = Field(description="exact ignores only trailing whitespace; pattern is a Python regex, searched.")
    output: str


class CommandExample(Data):
    """Runs of a command-line app, in order, sharing data that starts empty."""

    kind: Literal["command"] = "command"
    files: tuple[Fixture, ...] = ()
    runs: tuple[Invocation, ...]


Example = CommandExample
