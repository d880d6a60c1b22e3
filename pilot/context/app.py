"""Starts the app for a person to use."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pilot.base.data import digest
from pilot.base.errors import Refused
from pilot.base.text import clipped
from pilot.checks.environment import CheckEnv
from pilot.checks.reloaders import reloads_itself
from pilot.checks.server import HOST, STARTUP_SECONDS, Server, free_port, is_cut_off, serving
from pilot.context.restarts import run_restarting
from pilot.context.session import Session
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.disk import read_file
from pilot.schema.checks import Stack
from pilot.schema.events import Note

_LOG_CHARACTERS = 6000
_FIRST_PORT, _PORTS = 20_000, 7000


def start_app(session: Session, stack: Stack, command: str, *, sign_in: str = "", restarts: bool = False) -> int:
    """Run it with the terminal and its real data, until it ends. With `restarts`, a server follows its source."""
    variables = session.app_variables(stack.secrets)
    shell = session.shell
    if stack.serves and is_cut_off(shell):
        raise Refused("The network is off, so your browser could not reach the app. Use: PILOT_NETWORK=true pilot run")
    if stack.serves:
        port = free_port(preferred=_usual_port(session))
        variables["PORT"] = str(port)
        session.frontend.show(Note(text=f"The app is at {_address(port)} until you press Ctrl-C."))
    if sign_in:
        session.frontend.show(Note(text=f"Sign in: {sign_in}"))
    session.frontend.busy("")
    if restarts and stack.serves and not _reloads_itself(session, command):
        return run_restarting(session, stack.but(run=command), variables)
    return shell.attach(command, variables)


def try_app(session: Session, stack: Stack, command: str) -> str:
    """As `start_app`, at a review: Ctrl-C ends only the app, and a server's log is kept for a bug report."""
    with session.shell.scratch() as folder:
        log = folder / "log"
        with suppress(KeyboardInterrupt):
            start_app(session, stack, f"({command}) 2>&1 | tee {shlex.quote(str(log))}" if stack.serves else command)
        return clipped(log.read_text("utf-8", "replace"), _LOG_CHARACTERS) if log.is_file() else ""


@contextmanager
def previewing(session: Session, stack: Stack, copies: Copies, source: Source) -> Iterator[Server]:
    """Serve a snapshot as an example would find it: from a working copy, on empty data. It needs no lock."""
    with copies.lease(source, without=stack.data_paths) as copy, copy.shell.scratch() as scratch:
        env = CheckEnv(copy.shell, stack, STARTUP_SECONDS, scratch, session.app_variables(stack.secrets))
        with serving(copy.shell, stack, variables=env.variables) as server:
            yield server


def usual_address(session: Session) -> str:
    return _address(_usual_port(session))


def _address(port: int) -> str:
    return f"http://{HOST}:{port}/"


def _reloads_itself(session: Session, command: str) -> bool:
    package = read_file(session.project.root / "package.json")
    return reloads_itself(command, package.data if package else b"")


def _usual_port(session: Session) -> int:
    """A browser keeps an app's storage and sign-in by its port, so a project gets the same one each time."""
    return _FIRST_PORT + int(digest(str(session.project.root)), 16) % _PORTS
