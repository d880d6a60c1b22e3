"""Follows a README's steps in a fresh clone, as a stranger would."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPCookieProcessor, HTTPRedirectHandler, ProxyHandler, Request, build_opener

from pilot.base.errors import Stopped
from pilot.base.text import one_line
from pilot.checks.environment import Unmet, Unrunnable, collect
from pilot.checks.readme import Steps, is_bare_run
from pilot.checks.results.evidence import compose, ending, tidy, timeless
from pilot.checks.results.remedies import cannot_start, is_offline
from pilot.checks.server import HOST, STARTUP_SECONDS, Server, free_port, listening_address
from pilot.schema.checks import ReadmeTrial, Stack
from pilot.shell.runner import Shell
from pilot.shell.sandbox.access import Mount
from pilot.shell.view import View

_RESPONSE_SECONDS = 30
_LONGEST_USAGE = 20_000
_LOWEST_STATUS_OF_THE_SHELL = 126
_TRACEBACK = re.compile(r"^Traceback \(most recent call last\)|^\s+at .*:\d+\)?$|^panic: | panicked at ", re.MULTILINE)


def try_readme(shell: Shell, commit: str, steps: Steps, stack: Stack, *, timeout: float) -> ReadmeTrial:
    """`shell` is the one for the user's own folder."""
    with shell.scratch() as scratch:
        used = steps.on_port(free_port()) if steps.sets_port else steps

        def as_written(text: str) -> str:
            text = re.sub(rf"\b{used.port}\b", str(steps.port), text)
            return tidy(text, {str(scratch / "app"): "", str(scratch): "<tmp>"})

        try:
            with _cloned(shell, commit, scratch, timeout) as inside:
                reader = _Reader(inside, used, stack, scratch, timeout)
                if stack.serves:
                    reader.open_the_address()
                else:
                    reader.run_to_the_end()
        except Unrunnable as obstacle:
            return ReadmeTrial(status="not_run", why=as_written(str(obstacle)))
        except Unmet as fault:
            evidence = compose({title: as_written(text) for title, text in fault.sections.items()})
            return ReadmeTrial(status="failed", why=as_written(str(fault)), evidence=evidence)
    return ReadmeTrial(status="passed")


@contextmanager
def _cloned(shell: Shell, commit: str, scratch: Path, timeout: float) -> Iterator[Shell]:
    """Under Bubblewrap an empty folder covers the user's, so that not even an absolute path reaches their files."""
    clone, cover = scratch / "app", scratch / "cover"
    clone.mkdir()
    cover.mkdir()
    mounts = (Mount(cover, shell.project, writable=True),) if shell.sandbox.kind == "bubblewrap" else ()
    with closing(shell.within(View(clone, clone, mounts))) as inside:
        cloning = f"git clone --quiet --no-local --no-checkout {shlex.quote(str(shell.project))} ."
        outcome = inside.run(f"{cloning} && git checkout --quiet {shlex.quote(commit)}", timeout=timeout)
        if not outcome.ok:
            raise Unrunnable(f"git could not clone it: {one_line(shell.relative(outcome.output), 200)}")
        yield inside


@dataclass(frozen=True)
class _Reader:
    """Types the commands into one shell, so that a `cd` or an `export` holds for those after it."""

    shell: Shell
    steps: Steps
    stack: Stack
    scratch: Path
    timeout: float

    def run_to_the_end(self) -> None:
        outcome = self.shell.run(self._script(), timeout=self.timeout)
        for number, command in enumerate(self.steps.commands):
            status, said = self._noted(f"status-{number}").strip(), self._noted(f"said-{number}")
            if status.isdecimal() and not _is_usage(int(status), said):
                raise self._fault(f"`{one_line(command, 80)}` exited with status {status}.", outcome.output)
        if not outcome.ok:
            raise self._fault(f"{self._at_hand} {ending(outcome)}.", outcome.output)
        if _TRACEBACK.search(outcome.output):
            raise self._fault("A command printed a traceback.", outcome.output)

    def open_the_address(self) -> None:
        port, last = self.steps.port, len(self.steps.commands) - 1
        # Whoever listens there already is not the clone, and is sent nothing.
        if free_port(port) != port:
            raise Unrunnable(f"The README leaves the port to the app, and its port {port} is in use here.")
        with self.shell.start(self._script(), variables={"BROWSER": "none"}) as process:
            server, deadline = Server(port, process), time.monotonic() + self.timeout
            while not listening_address(port):
                if self.shell.cancelled.is_set():
                    raise Stopped
                if process.status is not None:
                    fault = f"{self._at_hand} exited with status {process.status}, and no server answered."
                    raise self._fault(fault, server.settled_log())
                if self._reached == last:
                    deadline = min(deadline, time.monotonic() + min(STARTUP_SECONDS, self.timeout))
                if time.monotonic() > deadline:
                    raise self._fault(
                        f"{self._at_hand} kept running, but nothing listened on port {port}.", server.log()
                    )
                time.sleep(0.05)
            if error := _error_at(server.url + self.steps.path):
                raise self._fault(f"{server.url}{self.steps.path} {error}.", server.settled_log())

    def _script(self) -> list[str]:
        lines = ["exec 2>&1"]
        for number, command in enumerate(self.steps.commands):
            lines.append(f"echo {number} > {self._note('reached')}; printf '$ %s\\n' {shlex.quote(command)}")
            typed = f"eval {shlex.quote(command)}"
            if is_bare_run(command, self.stack) and not self.stack.serves:
                # It may fail with its usage message, so it is judged afterwards, by what it said.
                noting = f"({typed}); echo $? > {self._note(f'status-{number}')}"
                lines.append(f"({noting}) 2>&1 | head -c {_LONGEST_USAGE} | tee {self._note(f'said-{number}')}")
            else:
                lines.append(f"{typed} || exit")
        # READMEs are written for bash and zsh, with `source` and the like.
        return [self.shell.which("bash") or "sh", "-c", "\n".join([*lines, "wait" * self.stack.serves]), "sh"]

    def _note(self, name: str) -> str:
        return shlex.quote(str(self.scratch / name))

    def _noted(self, name: str) -> str:
        with suppress(OSError):
            return collect(self.scratch / name).decode(errors="replace")
        return ""

    @property
    def _reached(self) -> int:
        text = self._noted("reached").strip()
        return min(int(text), len(self.steps.commands) - 1) if text.isdecimal() else 0

    @property
    def _at_hand(self) -> str:
        return f"`{one_line(self.steps.commands[self._reached], 80)}`"

    def _fault(self, fault: str, output: str) -> Exception:
        is_installing = self._reached < len(self.steps.commands) - 1
        if is_installing and is_offline(output):
            return Unrunnable(f"{self._at_hand} could not reach the network.")
        return Unmet(fault, {"The terminal showed": timeless(output)})


def _is_usage(status: int, said: str) -> bool:
    """A usage message may be in any language, so whatever is no crash counts as one."""
    is_crash = status >= _LOWEST_STATUS_OF_THE_SHELL or _TRACEBACK.search(said) or cannot_start(said)
    return status == 0 or (bool(said.strip()) and not is_crash)


class _StayingWithTheApp(HTTPRedirectHandler):
    def redirect_request(self, req: Request, *rest: Any) -> Request | None:
        onward = super().redirect_request(req, *rest)
        place, port = urlsplit(onward.full_url if onward else ""), urlsplit(req.full_url).port
        return onward if place.netloc in (f"{HOST}:{port}", f"localhost:{port}") else None


def _error_at(address: str) -> str:
    opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(), _StayingWithTheApp())
    try:
        opener.open(Request(address, headers={"Accept": "text/html,*/*"}), timeout=_RESPONSE_SECONDS).close()
    except HTTPError as error:
        with error:
            asks_to_sign_in = error.code == 401 and "WWW-Authenticate" in error.headers
            return "" if asks_to_sign_in else f"answered with status {error.code}"
    except (OSError, HTTPException, ValueError) as error:
        return f"gave no answer ({error})"
    return ""
