"""Lends the user's terminal to an app through a terminal of its own, so that it cannot type into the real one."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pilot.shell.environment import base_python
from pilot.shell.process import Process, drain

_RESIZE_CHECK_SECONDS = 0.2
# Runs inside the sandbox, so that Ctrl-C reaches the app and not Bubblewrap.
_TAKE_CONTROL = """
import fcntl, os, signal, sys, termios
if os.getsid(0) != os.getpid():
    os.setsid()
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(sys.argv[1], sys.argv[1:])
"""


@dataclass(frozen=True)
class Terminal:
    near: int
    far: int

    @property
    def path(self) -> Path:
        return Path(os.ttyname(self.far))

    @property
    def streams(self) -> list[int | None]:
        """A stream that the user has redirected stays redirected."""
        return [self.far if os.isatty(fd) else None for fd in range(3)]

    def controlling(self, argv: list[str]) -> list[str]:
        return [str(base_python()), "-I", "-S", "-c", _TAKE_CONTROL, *argv]

    def relay(self, process: Process) -> None:
        screen = next(fd for fd in (1, 2, 0) if os.isatty(fd))
        sources, typed = [0, self.near, process.lifeline.fileno()], b""

        def show(data: bytes) -> None:
            while data:
                data = data[os.write(screen, data) :]

        os.set_blocking(self.near, False)
        # An error here means that the user's terminal has gone.
        with suppress(OSError, termios.error), _raw_keyboard():
            while True:
                # Polled, as a signal handler could only be set on the main thread.
                termios.tcsetwinsize(self.near, termios.tcgetwinsize(0))
                readable, writable, _ = select.select(sources, [self.near] if typed else [], [], _RESIZE_CHECK_SECONDS)
                if process.lifeline.fileno() in readable:
                    break
                if 0 in readable:
                    if not (keys := os.read(0, 4096)):
                        break
                    typed += keys
                with suppress(BlockingIOError):
                    if self.near in readable:
                        show(os.read(self.near, 65536))
                    if writable:
                        typed = typed[os.write(self.near, typed) :]
            drain(self.near, show)


@contextmanager
def lent_terminal() -> Iterator[Terminal | None]:
    """None where standard input is no terminal."""
    sys.stdout.flush()
    sys.stderr.flush()
    if not os.isatty(0):
        yield None
        return
    near, far = os.openpty()
    try:
        termios.tcsetattr(far, termios.TCSANOW, termios.tcgetattr(0))
        termios.tcsetwinsize(far, termios.tcgetwinsize(0))
        yield Terminal(near, far)
    finally:
        os.close(near)
        os.close(far)


@contextmanager
def _raw_keyboard() -> Iterator[None]:
    saved = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        # Flushing drops any reply that the app coaxed from the terminal, before the user's shell can read it.
        termios.tcsetattr(0, termios.TCSAFLUSH, saved)
