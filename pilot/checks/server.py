"""Starts the app's server on a free port, and always stops it."""

import re
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from pilot.base.errors import PilotError
from pilot.checks.results.evidence import timeless
from pilot.schema.checks import Stack
from pilot.shell.runner import Running, Shell

HOST = "127.0.0.1"
STARTUP_SECONDS = 60.0
_choosing = threading.Lock()
_handed_out: deque[int] = deque(maxlen=64)


class NotServing(PilotError):
    def __init__(self, message: str, log: str = "", status: int | None = None) -> None:
        super().__init__(message)
        self.log = log
        self.status = status
        """None unless the server has exited."""


@dataclass(frozen=True)
class Server:
    port: int
    process: Running

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def log(self) -> str:
        return self.process.log()

    def log_since(self, position: int = 0) -> str:
        """The log as evidence, without its port and its clock."""
        return timeless(re.sub(rf"\b{self.port}\b", "PORT", self.settled_log(0.1)[position:]))

    def settled_log(self, pause: float = 0.025) -> str:
        """The log once it has stopped growing, as a server may write just after it answers."""
        log = self.log()
        for _ in range(10):
            time.sleep(pause)
            log, earlier = self.log(), log
            if log == earlier:
                break
        return log


def free_port(preferred: int = 0) -> int:
    """Never one that was handed out a moment ago, to a server that may not have taken it yet."""
    with _choosing:
        port = _unused_port(preferred)
        while port != preferred and port in _handed_out:
            port = _unused_port(0)
        _handed_out.append(port)
    return port


def _unused_port(preferred: int) -> int:
    with socket.socket() as probe:
        # As a server does: connections that are still closing do not count against a port.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, bool(preferred))
        try:
            probe.bind((HOST, preferred))
        except OSError:
            probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def is_cut_off(shell: Shell) -> bool:
    """Whether the sandbox keeps Pilot from reaching a server inside it."""
    return shell.sandbox.kind != "none" and not shell.sandbox.access.network


@contextmanager
def serving(
    shell: Shell,
    stack: Stack,
    *,
    variables: Mapping[str, str] = {},
    timeout: float = STARTUP_SECONDS,
    port: int = 0,
) -> Iterator[Server]:
    """Yields once the server accepts connections, or raises `NotServing`. It gets `port` if that is free."""
    if is_cut_off(shell):
        raise NotServing("With the network off, the app's server cannot be reached. Switch the `network` setting on.")
    port = free_port(port)
    variables = {**variables, "HOST": HOST, "PORT": str(port), "BROWSER": "none"}
    with shell.start(stack.run, variables=variables) as process:
        server = Server(port, process)
        deadline = time.monotonic() + timeout
        while not accepts(port):
            if (status := process.status) is not None:
                raise NotServing(f"The server exited with status {status} at its start.", server.log_since(), status)
            if time.monotonic() > deadline:
                raise NotServing(f"The server does not listen on {HOST} at the port in $PORT.", server.log_since())
            time.sleep(0.02)
        yield server


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        # A socket that is given this very port as its own connects to itself.
        return probe.connect_ex((HOST, port)) == 0 and probe.getsockname()[1] != port
