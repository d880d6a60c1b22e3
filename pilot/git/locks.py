"""Changes to git's branches and index, made so that no kill leaves a lock in the way of the next try."""

import fcntl
import os
import time
from contextlib import suppress
from pathlib import Path

from pilot.git.program import GitFailed, GitProgram
from pilot.shell.sandbox.git_layout import GitLayout

_NOTE = "pilot-locks"
PATIENCE_SECONDS = 3.0
_TAKEN_WITHIN_SECONDS = 10
_WRITER_SECONDS = 60


def run_locking(git: GitProgram, layout: GitLayout, locks: list[Path], *arguments: str, stdin: bytes = b"") -> None:
    """Notes the locks that git is about to take, so that they can be told from anybody else's afterwards."""
    _wait_for_release(locks)
    held = [lock for lock in locks if lock.exists()]
    if held:
        raise GitFailed(f"Another git holds {held[0]}. Let it finish, or delete that file if none runs; then resume.")
    note = layout.folder / _NOTE
    note.unlink(missing_ok=True)
    with note.open("xb", buffering=0) as file:
        file.write(os.fsencode("\0".join(map(str, locks))))
        # Git inherits this lock, so it is held for exactly as long as git may still write.
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX)
        result = git.attempt(*arguments, stdin=stdin, holding=file.fileno())
    if result.status >= 0:
        note.unlink(missing_ok=True)
    if result.status:
        raise GitFailed(f"git {arguments[0]} failed: {' '.join(result.stderr.split()) or 'it was killed'}")


def clear_own_locks(layout: GitLayout) -> None:
    """Waits for a git that outlived Pilot, and removes the locks of one that died with it."""
    note = layout.folder / _NOTE
    try:
        with note.open("rb") as file:
            _wait_for_writer(file.fileno())
            noted, names = os.fstat(file.fileno()).st_mtime, os.fsdecode(file.read()).split("\0")
    except FileNotFoundError:
        return
    locks = [lock for lock in map(Path, names) if lock.suffix == ".lock" and _is_gits(lock, layout)]
    if any(lock.exists() for lock in locks) and _is_git_running(layout.top):
        return
    for lock in locks:
        with suppress(FileNotFoundError):
            if 0 <= lock.stat().st_mtime - noted <= _TAKEN_WITHIN_SECONDS:
                lock.unlink()
    note.unlink(missing_ok=True)


def _wait_for_writer(note: int) -> None:
    deadline = time.monotonic() + _WRITER_SECONDS
    while time.monotonic() < deadline:
        try:
            return fcntl.flock(note, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        except OSError:
            return None  # This file system has no locks.
    raise GitFailed("A git that an earlier Pilot started is still at work. Let it finish, then resume.")


def _is_gits(lock: Path, layout: GitLayout) -> bool:
    return any(lock.resolve().is_relative_to(folder) for folder in (layout.folder, layout.common))


def _wait_for_release(locks: list[Path]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while any(lock.exists() for lock in locks) and time.monotonic() < deadline:
        time.sleep(0.02)


def _is_git_running(top: Path) -> bool:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "git" and Path(process.cwd()).is_relative_to(top):
                return True
    return False
