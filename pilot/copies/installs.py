"""An install works on a real copy of the dependencies, which takes the place of the user's only once it is whole."""

import ctypes
import errno
import os
import re
import shutil
import stat
import sys
from collections.abc import Container, Iterator
from pathlib import Path

from pilot.base.errors import PilotError
from pilot.copies.kinds import PACKAGE_CACHES
from pilot.copies.relocation import Relocation
from pilot.shell.cleanup import remove_tree

_WORKPLACE = ".pilot-install"
_NAMES_ITS_FOLDER = re.compile(r"[^/]+|(?:.*/)?(?:\.?bin/[^/]+|site-packages/[^/]+|direct_url\.json)")
_LARGEST_SCRIPT = 2**20
_CURRENT_FOLDER, _EXCHANGE = -100, 2


def bring(origin: Path, place: Path, inward: Relocation) -> None:
    remove_tree(str(place))
    place.parent.mkdir(parents=True, exist_ok=True)
    _copy(origin, place)
    _relocate(place, origin, inward, fresh=())


def packages_in(folder: Path) -> list[str]:
    """Enough to notice an install by somebody else."""
    lists = [folder, *folder.glob("@*"), *folder.glob(".pnpm"), *folder.glob("lib/*/site-packages")]
    names = (f"{each}/{name}" for each in lists if each.is_dir() for name in os.listdir(each))
    return sorted(name for name in names if not os.path.basename(name).startswith((".", "__pycache__")))


def was_written(place: Path, since: int) -> bool:
    return place.lstat().st_ctime_ns >= since or any(status.st_ctime_ns >= since for _, status in _walk(place))


def deliver(place: Path, origin: Path, outward: Relocation, since: int) -> None:
    """Leaves `place` as it is, so that the lease can go on."""
    # A folder that is a volume of its own, as in many containers, cannot be renamed.
    is_volume = os.path.ismount(origin)
    workplace = (origin if is_volume else origin.parent) / _WORKPLACE
    try:
        remove_tree(str(workplace))
        workplace.mkdir(parents=True)
        (workplace / ".gitignore").write_text("*\n")
        fresh = {path for path, status in _walk(place) if status.st_ctime_ns >= since}
        _copy(place, incoming := workplace / "incoming")
        _relocate(incoming, place, outward, fresh=fresh)
        if is_volume:
            for name in sorted({*os.listdir(incoming), *os.listdir(origin)} - {_WORKPLACE}):
                _swap(incoming / name, origin / name)
        else:
            _swap(incoming, origin)
    except OSError as error:
        raise PilotError(f"The install could not be put into {origin}: {error}. Mend that and try again.") from error
    finally:
        remove_tree(str(workplace))


def _copy(origin: Path, place: Path) -> None:
    def left_behind(folder: str, names: list[str]) -> list[str]:
        caches = (_WORKPLACE, *PACKAGE_CACHES) if folder == str(origin) else ()
        return [name for name in names if name in caches or _is_special(f"{folder}/{name}")]

    shutil.copytree(origin, place, symlinks=True, ignore=left_behind)


def _is_special(place: str) -> bool:
    return stat.S_IFMT(os.lstat(place).st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


def _relocate(folder: Path, came_from: Path, relocation: Relocation, fresh: Container[str]) -> None:
    if not relocation.moves:
        return
    for path, status in _walk(folder):
        place = folder / path
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(place)
            if (moved := relocation.link(f"{came_from}/{path}", target)) != target:
                place.unlink()
                place.symlink_to(moved)
        elif stat.S_ISREG(status.st_mode) and (path in fresh or _NAMES_ITS_FOLDER.fullmatch(path)):
            _rewrite(place, status, relocation)


def _rewrite(file: Path, status: os.stat_result, relocation: Relocation) -> None:
    content = file.read_bytes() if status.st_size <= _LARGEST_SCRIPT else b""
    if (moved := relocation.text(content)) != content:
        file.unlink()
        file.write_bytes(moved)
        file.chmod(stat.S_IMODE(status.st_mode))


def _walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    waiting = [""]
    while waiting:
        above = waiting.pop()
        for name in os.listdir(f"{folder}/{above}"):
            status = os.lstat(f"{folder}/{above}{name}")
            yield above + name, status
            if stat.S_ISDIR(status.st_mode):
                waiting.append(f"{above}{name}/")


def _swap(new: Path, old: Path) -> None:
    """In one step where the system can, so that no kill finds the project without its dependencies."""
    if not os.path.lexists(old):
        new.rename(old)
    elif not os.path.lexists(new):
        old.rename(new)
    elif not _exchanged(os.fsencode(new), os.fsencode(old)):
        aside = old.rename(new.with_name(f"{new.name}.replaced"))
        try:
            new.rename(old)
        except BaseException:
            aside.rename(old)
            raise


def _exchanged(one: bytes, other: bytes) -> bool:
    library = ctypes.CDLL(None, use_errno=True)
    if sys.platform == "darwin":
        failed = library.renamex_np(one, other, _EXCHANGE)
    elif hasattr(library, "renameat2"):
        failed = library.renameat2(_CURRENT_FOLDER, one, _CURRENT_FOLDER, other, _EXCHANGE)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
        raise OSError(code, os.strerror(code))
    return not failed
