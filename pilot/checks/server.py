"""Starts the app's server on a free port, and always stops it."""

import errno
import re
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from itertools import count

from pilot.base.errors import PilotError
from pilot.checks.results.evidence import timeless
from pilot.schema.checks import Stack
from pilot.shell.runner import Running, Shell

HOST = "127.0.0.1"
_IPV6_HOST = "::1"
_WILDCARDS = {"0.0.0.0": HOST, "::": _IPV6_HOST}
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
    address: str = HOST
    """The loopback address at which it listens."""

    @property
    def host(self) -> str:
        return f"[{self.address}]" if ":" in self.address else self.address

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"

    def siblings(self) -> Iterator["Server"]:
        """All that its command serves on loopback, such as a back end on a port of its own."""
        for address, port in self.process.listening():
            address = _WILDCARDS.get(address, address)
            if ip_address(address).is_loopback:
                yield Server(port, self.process, address)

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
        while (port != preferred and port in _handed_out) or _is_taken_on_ipv6(port):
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


def _is_taken_on_ipv6(port: int) -> bool:
    """Whatever listens there would be taken for the app."""
    try:
        socket.create_server((_IPV6_HOST, port), family=socket.AF_INET6).close()
    except OSError as error:
        return error.errno == errno.EADDRINUSE
    return False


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
        attempts = count(1)
        further: list[str] = []
        while not (address := listening_address(port, further)):
            # It may listen at 127.0.1.1, say, which is a machine's own name on Debian. Asking is slow.
            if next(attempts) % 50 == 0:
                further = [each.address for each in server.siblings() if each.port == port]
            if (status := process.status) is not None:
                raise NotServing(f"The server exited with status {status} at its start.", server.log_since(), status)
            if time.monotonic() > deadline:
                raise NotServing("The server does not listen at the port in $PORT in time.", server.log_since())
            time.sleep(0.02)
        yield Server(port, process, address)


def listening_address(port: int, further: Sequence[str] = ()) -> str | None:
    return next((address for address in (HOST, _IPV6_HOST, *further) if _accepts(address, port)), None)


def _accepts(address: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((address, port), timeout=1) as probe:
        # A socket that is given this very port as its own connects to itself.
        return bool(probe.getsockname()[1] != port)
    return False
