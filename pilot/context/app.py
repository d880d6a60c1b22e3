"""Starts the app for a person to use."""

import shlex
from contextlib import suppress

from pilot.base.data import digest
from pilot.base.errors import Refused
from pilot.base.text import clipped
from pilot.checks.server import free_port, is_cut_off
from pilot.context.session import Session
from pilot.schema.checks import Stack
from pilot.schema.events import Note

_LOG_CHARACTERS = 6000
_FIRST_PORT, _PORTS = 20_000, 7000


def start_app(session: Session, stack: Stack, command: str) -> int:
    """Run it with the terminal and its real data, until it ends."""
    variables = session.app_variables(stack.secrets)
    shell = session.shell
    if stack.serves and is_cut_off(shell):
        raise Refused("The network is off, so your browser could not reach the app. Use: PILOT_NETWORK=true pilot run")
    if stack.serves:
        variables["PORT"] = str(free_port(preferred=_usual_port(session)))
        session.frontend.show(Note(text=f"The app is at http://127.0.0.1:{variables['PORT']}/ until you press Ctrl-C."))
    session.frontend.busy("")
    return shell.attach(command, variables)


def try_app(session: Session, stack: Stack, command: str) -> str:
    """As `start_app`, at a review: Ctrl-C ends only the app, and a server's log is kept for a bug report."""
    with session.shell.scratch() as folder:
        log = folder / "log"
        with suppress(KeyboardInterrupt):
            start_app(session, stack, f"({command}) 2>&1 | tee {shlex.quote(str(log))}" if stack.serves else command)
        return clipped(log.read_text("utf-8", "replace"), _LOG_CHARACTERS) if log.is_file() else ""


def _usual_port(session: Session) -> int:
    """A browser keeps an app's storage and sign-in by its port, so a project gets the same one each time."""
    return _FIRST_PORT + int(digest(str(session.project.root)), 16) % _PORTS
