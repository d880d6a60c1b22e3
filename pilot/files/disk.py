"""Reads and writes project files. A change is staged whole before the first file is replaced."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pilot.base.errors import PilotError, Refused
from pilot.base.paths import RECORD_FOLDER
from pilot.files.file import Change, File
from pilot.files.paths import locate

MAX_SNAPSHOT_BYTES = 10 * 1024 * 1024


def read_file(place: Path | str) -> File | None:
    """The file or link at this place; None for a folder, a device or nothing."""
    try:
        status = os.lstat(place)
        if stat.S_ISLNK(status.st_mode):
            return File(os.fsencode(os.readlink(place)), "link")  # noqa: PTH115 (Path would normalise the target)
        if stat.S_ISREG(status.st_mode):
            return File(Path(place).read_bytes(), status.st_mode & 0o777)
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


def write_changes(root: Path, changes: Sequence[Change]) -> None:
    """Write all of the changes or none. Each file must still be as `before` says."""
    staging = root / RECORD_FOLDER / "staging"
    done: list[Change] = []
    try:
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        # Deletions go first, so that a file can give way to a folder of the same name.
        ordered = sorted(changes, key=lambda change: change.after is not None)
        for change, staged in [(change, _stage(staging, change.after)) for change in ordered]:
            _replace(root, change, staged)
            done.append(change)
    except (OSError, Refused) as error:
        for change in reversed(done):
            with suppress(OSError, Refused):
                _replace(root, change.reversed(), _stage(staging, change.before))
        cause = f"{error.strerror} ({error.filename or root})" if isinstance(error, OSError) else str(error)
        raise PilotError(f"No file was changed: {cause}. Mend that, then run the command again.") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _stage(folder: Path, file: File | None) -> Path | None:
    if file is None:
        return None
    descriptor, name = tempfile.mkstemp(dir=folder, prefix=".pilot-")
    staged = Path(name)
    with os.fdopen(descriptor, "wb") as stream:
        if file.mode == "link":
            staged.unlink()
            os.symlink(file.data, os.fsencode(staged))  # noqa: PTH211
        else:
            stream.write(file.data)
            stream.flush()
            os.fchmod(descriptor, file.mode & 0o777)
            os.fsync(descriptor)
    return staged


def _replace(root: Path, change: Change, staged: Path | None) -> None:
    place = locate(root, change.path)
    if read_file(place) != change.before:
        raise Refused(f"{change.path} changed while it was being written")
    if staged is None:
        place.unlink(missing_ok=True)
        _prune(root, place.parent)
        return
    place.parent.mkdir(parents=True, exist_ok=True)
    if change.before is not None:
        owner = place.lstat()
        with suppress(PermissionError):
            os.lchown(staged, owner.st_uid, owner.st_gid)
    elif place.is_dir():
        for folder, _, _ in os.walk(place, topdown=False):
            Path(folder).rmdir()
    try:
        staged.replace(place)
    except OSError as error:
        if error.errno != errno.EXDEV or (beside := _stage(place.parent, change.after)) is None:
            raise
        beside.replace(place)


def _prune(root: Path, folder: Path) -> None:
    with suppress(OSError):
        while folder != root:
            folder.rmdir()
            folder = folder.parent
