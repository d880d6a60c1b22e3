"""One writer for each project. The system releases the lock when its holder dies."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pilot.errors import PilotError


class Busy(PilotError):
    pass


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock, holder = FileLock(folder / "lock"), folder / "holder"
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        who = "another Pilot"
        with suppress(OSError):
            who = holder.read_text("utf-8", "replace") or who
        raise Busy(f"This project is in use by {who}. Wait for it, or stop it with Ctrl-C there.") from error
    try:
        holder.unlink(missing_ok=True)
        with suppress(OSError):
            holder.write_text(f"Pilot's process {os.getpid()} on {socket.gethostname()}", "utf-8")
        yield
    finally:
        lock.release()
