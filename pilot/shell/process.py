"""Pilot's end of a running command: starts its supervisor, carries its input and output, and stops it."""

import marshal
import os
import selectors
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import IO

from pilot.shell.environment import base_python

_CHUNK = 65536
_STOP_SECONDS = 10
_LONGEST_WAIT = 0.1

Sink = Callable[[bytes], None]


@dataclass(frozen=True)
class Launch:
    """A command, made ready by a sandbox."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    cwd: Path
    ruleset: int | None = None
    """A Landlock ruleset to enter first."""
    arguments: int | None = None
    """The file that Bubblewrap reads its options from."""


def script(name: str) -> list[str]:
    """Runs the `main` of one of this package's scripts, deaf to the environment and the current folder."""
    # An import uses the cached bytecode, where a file that is run would be compiled for every command.
    start = f"import sys; sys.path.append(sys.argv.pop(1)); import {name}; {name}.main()"
    return [str(base_python()), "-I", "-S", "-B", "-c", start, str(Path(__file__).parent)]


class Process:
    def __init__(
        self,
        launch: Launch,
        streams: Sequence[int | None],
        after_kill: Sequence[str],
        cancelled: Event,
        lock: int | None = None,
    ) -> None:
        """The supervisor keeps `lock` open until the command's last process is gone, even if Pilot is killed."""
        self._cancelled = cancelled
        order = {
            "argv": list(launch.argv),
            "environment": dict(launch.environment),
            "cwd": str(launch.cwd),
            "ruleset": launch.ruleset,
            "wrapped": launch.arguments is not None,
            "after_kill": list(after_kill),
            "lock": lock,
        }
        message = marshal.dumps(order)
        self.lifeline, far_end = socket.socketpair()
        with far_end:
            # The supervisor is outside the sandbox, so the command's variables (LD_PRELOAD, say) must not apply to it.
            self._supervisor = subprocess.Popen(
                [*script("supervisor"), str(far_end.fileno())],
                stdin=streams[0],
                stdout=streams[1],
                stderr=streams[2],
                env={"LC_ALL": "C.UTF-8"},
                cwd="/",
                pass_fds=[fd for fd in (far_end.fileno(), launch.ruleset, launch.arguments, lock) if fd is not None],
                start_new_session=True,
            )
        with suppress(ConnectionError):
            self.lifeline.sendall(len(message).to_bytes(4) + message)

    @property
    def status(self) -> int | None:
        code = self._supervisor.poll()
        return 128 - code if code is not None and code < 0 else code

    def listening(self) -> list[tuple[str, int]]:
        """The addresses and ports at which the command's processes take connections."""
        import psutil

        places = []
        with suppress(psutil.Error):
            for child in psutil.Process(self._supervisor.pid).children(recursive=True):
                with suppress(psutil.Error):
                    places += [each.laddr for each in child.net_connections("tcp") if each.status == psutil.CONN_LISTEN]
        return [(place.ip, place.port) for place in places if place]

    def exchange(self, stdout: Sink, stderr: Sink, *, stdin: bytes = b"", timeout: float = float("inf")) -> bool:
        """Moves bytes until the command ends, stopping it at the time limit. Tells whether it came to that."""
        deadline, timed_out, unsent = time.monotonic() + timeout, False, memoryview(stdin)
        sinks = {pipe.fileno(): sink for pipe, sink in self._outputs(stdout, stderr)}
        with selectors.DefaultSelector() as selector:
            for fd in (self.lifeline.fileno(), *sinks):
                selector.register(fd, selectors.EVENT_READ)
            if self._supervisor.stdin:
                os.set_blocking(self._supervisor.stdin.fileno(), False)
                selector.register(self._supervisor.stdin, selectors.EVENT_WRITE)
            while True:
                ready = [key.fd for key, _ in selector.select(min(deadline - time.monotonic(), _LONGEST_WAIT))]
                if self.lifeline.fileno() in ready:
                    break
                for fd in ready:
                    if fd not in sinks:
                        unsent = self._feed(unsent, selector)
                    elif data := os.read(fd, _CHUNK):
                        sinks[fd](data)
                    else:
                        selector.unregister(fd)
                if time.monotonic() >= deadline or (self._cancelled.is_set() and not timed_out):
                    if timed_out:
                        break
                    timed_out, deadline = True, time.monotonic() + _STOP_SECONDS
                    self.ask_to_stop()
        for fd, sink in sinks.items():
            drain(fd, sink)
        return timed_out

    def wait(self) -> None:
        self._supervisor.wait()

    def stop(self) -> int:
        """Returns the command's status, once all of its processes are gone."""
        self.ask_to_stop()
        try:
            code = self._supervisor.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._supervisor.kill()
            code = self._supervisor.wait()
        return code if code >= 0 else 128 - code

    def close(self) -> None:
        try:
            self.stop()
        finally:
            for stream in (self._supervisor.stdin, self._supervisor.stdout, self._supervisor.stderr, self.lifeline):
                if stream:
                    stream.close()

    def ask_to_stop(self) -> None:
        with suppress(OSError):
            self.lifeline.send(b".")

    def _outputs(self, stdout: Sink, stderr: Sink) -> list[tuple[IO[bytes], Sink]]:
        return [
            (pipe, sink)
            for pipe, sink in ((self._supervisor.stdout, stdout), (self._supervisor.stderr, stderr))
            if pipe
        ]

    def _feed(self, unsent: memoryview, selector: selectors.BaseSelector) -> memoryview:
        pipe = self._supervisor.stdin
        assert pipe
        try:
            unsent = unsent[os.write(pipe.fileno(), unsent[:_CHUNK]) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:
            unsent = unsent[:0]
        if not unsent:
            selector.unregister(pipe)
            pipe.close()
        return unsent


def drain(fd: int, sink: Sink) -> None:
    """Takes what is already waiting, and no more than a pipe can hold: something may still have the other end."""
    os.set_blocking(fd, False)
    with suppress(OSError):
        for _ in range(256):
            if not (data := os.read(fd, _CHUNK)):
                return
            sink(data)
