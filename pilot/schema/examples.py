"""Acceptance examples: data that Pilot can run. Models fill these in, so the descriptions address them."""

from typing import Literal

from pydantic import Field

from pilot.base.data import Data

Match = Literal["exact", "contains", "pattern", "json"]

Action = Literal[
    "open",
    "reload",
    "fill",
    "select",
    "check",
    "uncheck",
    "click",
    "hover",
    "press",
    "upload",
    "download",
    "expect_text",
    "expect_no_text",
    "expect_value",
    "expect_checked",
    "expect_unchecked",
    "expect_visible",
    "expect_count",
    "expect_url",
]


class Fixture(Data):
    """A file that exists in the working folder before the example starts."""

    path: str
    text: str


class CommandRun(Data):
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
    runs: tuple[CommandRun, ...]


class Exchange(Data):
    """One request to the app, and its response."""

    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
    path: str = Field(description="Starts with /; may hold a query.")
    headers: tuple[str, ...] = Field(default=(), description='Each is "Name: value".')
    body: str = Field(default="", description="JSON, or a form as a=1&b=2.")
    status: int
    match: Match = Field(description="json allows further keys in objects; pattern is a Python regex, searched.")
    output: str = Field(description="The expected body; for a 3xx status, the Location.")


class HttpExample(Data):
    """Requests to the app's server, in order, sharing cookies and data that starts empty."""

    kind: Literal["http"] = "http"
    exchanges: tuple[Exchange, ...]


class BrowserAction(Data):
    """One thing that a user does, or sees, in the browser."""

    action: Action
    target: str = Field(description='A label or text, or a role and a name: button "Save". Empty for the page.')
    value: str = Field(default="", description="The path, text, option, key, file or number that the action takes.")
    within: str = Field(default="", description="Look only in the row, item or section that holds this text.")


class BrowserExample(Data):
    """A visit to the app in a new browser, on data that starts empty."""

    kind: Literal["browser"] = "browser"
    signed_in: bool = Field(description="Whether the shared sign-in steps come first.")
    files: tuple[Fixture, ...] = ()
    steps: tuple[BrowserAction, ...]


Example = CommandExample | HttpExample | BrowserExample
