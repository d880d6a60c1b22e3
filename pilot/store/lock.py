"""One writer for each project. The system releases the lock when its holder dies."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pilot.base.errors import PilotError


class Busy(PilotError):
    pass


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock, holder = FileLock(folder / "lock"), folder / "holder"
    try:
        # Long enough to outlast a look by `lock_holder`.
        lock.acquire(timeout=0.2)
    except Timeout as error:
        raise Busy(f"This project is in use by {_who(folder)}. Wait for it, or stop it with Ctrl-C there.") from error
    try:
        holder.unlink(missing_ok=True)
        with suppress(OSError):
            holder.write_text(f"Pilot's process {os.getpid()} on {socket.gethostname()}", "utf-8")
        yield
    finally:
        lock.release()


def lock_holder(folder: Path) -> str | None:
    """Who is writing now, if anyone."""
    try:
        with (folder / "lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return _who(folder) if isinstance(error, BlockingIOError) else None
    return None


def _who(folder: Path) -> str:
    with suppress(OSError):
        return (folder / "holder").read_text("utf-8", "replace") or "another Pilot"
    return "another Pilot"
