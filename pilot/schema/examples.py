"""Acceptance examples: data that Pilot can run. `pilot/checks/script` reads and writes them as text."""

from typing import Literal

from pilot.base.data import Data

Match = Literal["exact", "contains", "pattern", "json", "lacks", "same_as"]
"""`json` allows further keys in objects, `pattern` is a regex that is searched, and `same_as` names a given file."""

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]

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
    "drag",
    "width",
    "dismiss_dialog",
    "answer_dialog",
    "expect_text",
    "expect_no_text",
    "expect_value",
    "expect_checked",
    "expect_unchecked",
    "expect_visible",
    "expect_count",
    "expect_url",
    "expect_style",
]


class Setup(Data):
    """Steps that examples share. The line `use NAME` includes them."""

    name: str
    script: str


class Fixture(Data):
    """A file that is put into the working folder, and that can be uploaded."""

    path: str
    text: str
    form: Literal["text", "base64", "size"] = "text"
    """With `size`, the text is a number of bytes."""


class Expectation(Data):
    """A further demand on what a run or a request gave."""

    part: Literal["output", "stdout", "stderr", "header", "file"] = "output"
    name: str = ""
    """Of the header or the file."""
    match: Match
    output: str


class CommandRun(Data):
    """One run of the app's command."""

    args: tuple[str, ...]
    """What follows the run command. No shell reads them."""
    stdin: str = ""
    exit_status: int = 0
    stream: Literal["stdout", "stderr"] = "stdout"
    match: Match
    output: str
    also: tuple[Expectation, ...] = ()


class Exchange(Data):
    """One request to the app, and its response."""

    method: Method
    path: str
    headers: tuple[str, ...] = ()
    """Each is "Name: value"."""
    body: str = ""
    body_form: Literal["text", "file", "multipart"] = "text"
    """Text is JSON or a form. `file` sends the file that the body names, and `multipart` a form such as a=1&b=@file."""
    status: int
    match: Match
    output: str
    """The expected body; for a 3xx status, the Location."""
    also: tuple[Expectation, ...] = ()


class BrowserAction(Data):
    """One thing that a user does, or sees, in the browser."""

    action: Action
    target: str
    """A label or text, or a role and a name: button "Save". Empty for the page."""
    value: str = ""
    """The path, text, option, key, file, number or width that the action takes. For `drag`, a second target."""
    within: str = ""
    """Look only in the row, item or section that holds this text."""

    @property
    def only_looks(self) -> bool:
        return self.action.startswith("expect_")

    style: str = ""
    """The CSS property that `expect_style` looks at."""


class Use(Data):
    """Runs the set-up of this name."""

    kind: Literal["use"] = "use"
    name: str


class ActAs(Data):
    """Goes on as this user, who has cookies, headers and a browser session of their own."""

    kind: Literal["as"] = "as"
    user: str


class StandingHeader(Data):
    """A header for all of the current user's later requests."""

    kind: Literal["always"] = "always"
    header: str


class Variable(Data):
    """Sets an environment variable for the app. None removes it."""

    kind: Literal["env"] = "env"
    name: str
    value: str | None


class Remember(Data):
    """Keeps a part of the latest output, for use as {{name}}."""

    kind: Literal["remember"] = "remember"
    name: str
    source: Literal["field", "header", "pattern"]
    key: str


class Restart(Data):
    """Stops the server and keeps the data. With `upgrade`, what came before ran on the app's previous version."""

    kind: Literal["restart", "upgrade"]


class Seed(Data):
    """Makes the random numbers of the app and its pages the same at each run."""

    kind: Literal["seed"] = "seed"
    number: int


class Clock(Data):
    """Sets the time of the app and its pages, which runs on from there."""

    kind: Literal["clock"] = "clock"
    moment: str
    """Such as 2026-03-02 09:00, in UTC."""


class FailedStart(Data):
    """The server must exit at its start, with this in its output."""

    kind: Literal["start_fails"] = "start_fails"
    exit_status: int | None = None
    """None stands for any but 0."""
    match: Match
    output: str


class ServiceReply(Data):
    """What the stand-in for an outside service answers. The app finds its address in `variable`."""

    kind: Literal["service"] = "service"
    variable: str
    method: Method
    path: str
    once: bool = False
    status: int
    headers: tuple[str, ...] = ()
    body: str = ""


class Received(Data):
    """A request that a stand-in must have had. Without a method, it must have had no further one."""

    kind: Literal["received"] = "received"
    variable: str
    method: Method | None = None
    path: str = ""
    headers: tuple[str, ...] = ()
    match: Match = "contains"
    output: str = ""


Direction = (
    Use | ActAs | StandingHeader | Variable | Remember | Restart | Seed | Clock | FailedStart | ServiceReply | Received
)
ExampleStep = CommandRun | Exchange | BrowserAction | Fixture | Direction


class Interlude(Data):
    """A step of another sort than the example's own, which comes after `after` of those."""

    after: int
    step: CommandRun | Exchange | Fixture | Direction


class CommandExample(Data):
    """Runs of a command-line app, in order, sharing data that starts empty."""

    kind: Literal["command"] = "command"
    files: tuple[Fixture, ...] = ()
    runs: tuple[CommandRun, ...]
    interludes: tuple[Interlude, ...] = ()


class HttpExample(Data):
    """Requests to the app's server, in order, sharing cookies and data that starts empty."""

    kind: Literal["http"] = "http"
    files: tuple[Fixture, ...] = ()
    exchanges: tuple[Exchange, ...]
    interludes: tuple[Interlude, ...] = ()


class BrowserExample(Data):
    """A visit to the app in a new browser, on data that starts empty."""

    kind: Literal["browser"] = "browser"
    signed_in: bool = False
    """Whether the shared sign-in steps come first."""
    files: tuple[Fixture, ...] = ()
    steps: tuple[BrowserAction, ...]
    interludes: tuple[Interlude, ...] = ()


Example = CommandExample | HttpExample | BrowserExample
