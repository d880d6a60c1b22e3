"""Changes to git's branches and index, made so that no kill leaves a lock in the way of the next try."""

import time
from contextlib import suppress
from pathlib import Path

from pilot.shell.git_layout import GitLayout
from pilot.shell.git_program import GitFailed, GitProgram

_NOTE = "pilot-locks"
PATIENCE_SECONDS = 3.0
_TAKEN_WITHIN_SECONDS = 10


def run_locking(git: GitProgram, layout: GitLayout, locks: list[Path], *arguments: str, stdin: bytes = b"") -> None:
    """Notes the locks that git is about to take, so that they can be told from anybody else's afterwards."""
    _wait_for_release(locks)
    held = [lock for lock in locks if lock.exists()]
    if held:
        raise GitFailed(f"Another git holds {held[0]}. Let it finish, or delete that file if none runs; then resume.")
    note = layout.folder / _NOTE
    note.unlink(missing_ok=True)
    with note.open("x", errors="surrogateescape") as file:
        file.write("\0".join(map(str, locks)))
    result = git.attempt(*arguments, stdin=stdin, detached=True)
    if result.status >= 0:
        note.unlink(missing_ok=True)
    if result.status:
        raise GitFailed(f"git {arguments[0]} failed: {' '.join(result.stderr.split()) or 'it was killed'}")


def clear_own_locks(layout: GitLayout) -> None:
    """Waits for a git that outlived Pilot, and removes the locks of one that died with it."""
    note = layout.folder / _NOTE
    try:
        noted, names = note.stat().st_mtime, note.read_text(errors="surrogateescape").split("\0")
    except FileNotFoundError:
        return
    locks = [lock for lock in map(Path, names) if lock.suffix == ".lock" and _is_gits(lock, layout)]
    if _is_git_running(layout.top):
        _wait_for_release(locks)
        if _is_git_running(layout.top) and any(lock.exists() for lock in locks):
            return
    for lock in locks:
        with suppress(FileNotFoundError):
            if 0 <= lock.stat().st_mtime - noted <= _TAKEN_WITHIN_SECONDS:
                lock.unlink()
    note.unlink(missing_ok=True)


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
