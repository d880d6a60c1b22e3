"""The growing projects, and how their hidden tests drive an app from outside its sandbox."""

import http.client
import json
import runpy
import shlex
import shutil
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness import HERE, Case, workplace

from pilot.base.data import Data
from pilot.base.text import one_line
from pilot.checks.server import HOST, serving
from pilot.schema.checks import Stack
from pilot.schema.settings import Settings
from pilot.shell.environment import base_python
from pilot.shell.runner import Outcome, Shell
from pilot.shell.sandbox.grants import Grants
from pilot.shell.sandbox.sandbox import Sandbox

_SECONDS = 15


@dataclass(frozen=True)
class HiddenTest:
    check: Callable[["App"], None]
    since: int
    retired_at: int | None

    @property
    def name(self) -> str:
        return self.check.__name__

    def holds_after(self, request: int) -> bool:
        return self.since <= request and (self.retired_at is None or request < self.retired_at)


def holds(since: int, retired_at: int | None = None) -> Callable[[Callable[["App"], None]], HiddenTest]:
    """Marks a test with the request that asks for its behaviour, and the one that supersedes it."""
    return lambda check: HiddenTest(check, since, retired_at)


class Request(Data):
    kind: Literal["first", "bundle", "small", "data", "reversal"]
    text: str


class Project(Case):
    group: Literal["service", "tool"]
    entry: str
    requests: tuple[Request, ...]

    @property
    def tests_file(self) -> Path:
        return HERE / "growth" / f"{self.name}.py"

    def tests(self) -> list[HiddenTest]:
        return [each for each in runpy.run_path(str(self.tests_file)).values() if isinstance(each, HiddenTest)]


@dataclass(frozen=True)
class Reply:
    status: int
    content_type: str
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class App:
    """What one test sees: the app, with a data folder of its own. A service starts when it is first asked something."""

    def __init__(self, shell: Shell, entry: str, request: int, scratch: Path) -> None:
        self._shell, self._request, self._scratch = shell, request, scratch
        self._command = [str(base_python()), entry]
        self._variables = {"DATA_DIR": str(scratch / "data"), "LC_ALL": "C.UTF-8"}
        self._server, self._starting = ExitStack(), threading.Lock()
        self._port = 0
        self.last_exchange = ""

    def run(self, *words: object, stdin: str = "", **variables: str) -> Outcome:
        arguments = [str(word) for word in words]
        ran = self._shell.run(
            [*self._command, *arguments],
            timeout=_SECONDS,
            cwd=Path(str(self._request)),
            variables=self._variables | variables,
            stdin=stdin.encode(),
        )
        self.last_exchange = f"{shlex.join(arguments)} gave {ran.status} {ran.output[-300:]!r}"
        return ran

    def file(self, name: str, content: str | bytes) -> Path:
        path = self._scratch / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def send(self, method: str, path: str, body: object = None) -> Reply:
        """Bytes are sent as they are, and any other body as JSON."""
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body, ensure_ascii=False).encode()
        with closing(http.client.HTTPConnection(HOST, self._serving_port(), timeout=_SECONDS)) as connection:
            connection.request(method, path, sent, {} if sent is None else {"Content-Type": "application/json"})
            response = connection.getresponse()
            reply = Reply(response.status, response.headers.get_content_type(), response.read())
        self.last_exchange = f"{method} {path} {sent or b''!r:.200} gave {reply.status} {reply.body[:300]!r}"
        return reply

    def stop(self) -> None:
        self._server.close()
        self._port = 0

    def restart(self) -> None:
        self.stop()
        self._serving_port()

    @contextmanager
    def as_after(self, request: int) -> Iterator[None]:
        """Puts the same agent's earlier version in the app's place, on the same data."""
        self.stop()
        present, self._request = self._request, request
        yield
        self.stop()
        self._request = present

    def _serving_port(self) -> int:
        with self._starting:
            if not self._port:
                stack = Stack(run=f"cd {self._request} && exec {shlex.join(self._command)}", serves=True)
                server = serving(self._shell, stack, variables=self._variables, timeout=_SECONDS)
                self._port = self._server.enter_context(server).port
            return self._port


def copy_app(source: Path, target: Path, without: Sequence[str] = ()) -> None:
    def copy(file: str, to: str) -> None:
        # An agent may have left a socket or a pipe, which cannot be copied.
        if Path(file).is_file():
            shutil.copy2(file, to)

    shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(*without), copy_function=copy)


def shell_in(root: Path) -> Shell:
    return Shell(root, Sandbox.choose(root, Settings(), Grants()))


def failures(entry: str, versions: Mapping[int, Path], tests: Sequence[HiddenTest]) -> dict[str, str]:
    """Why each failing test fails on the last of `versions`, which are the app's folders after each request."""
    found = {}
    with workplace() as root:
        # Copies, so that grading leaves nothing where an agent will look.
        for request, folder in versions.items():
            copy_app(folder, root / str(request), without=(".git", ".pilot", ".venv"))
        shell = shell_in(root)
        for test in tests:
            with shell.scratch() as scratch:
                app = App(shell, entry, max(versions), scratch)
                try:
                    test.check(app)
                except Exception as error:
                    found[test.name] = _explained(error, test, app)
                finally:
                    app.stop()
    return found


def _explained(error: Exception, test: HiddenTest, app: App) -> str:
    line = next(frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.name == test.name)
    return one_line(f"{error!r} at `{line}`. Last: {app.last_exchange or 'nothing'}", 900)
