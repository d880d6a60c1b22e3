"""A folder that is made to hold exactly what is wanted, by writing only what differs.

What it remembers about a file counts only while the file's change time, which no command can set, is as remembered.
So a memory that is out of date, after a kill or because another process has used the folder, costs time but never
misleads.
"""

import hashlib
import os
import pickle
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pilot.base.data import Entry
from pilot.copies.databases import Version, copy_whole, last_written, outlast_tick
from pilot.copies.kinds import is_lasting_cache
from pilot.shell.cleanup import remove_tree


class Link(NamedTuple):
    target: str
    is_loan: bool = False
    """Whether it stands in for a file or folder of the user's that is too large to copy."""


class Text(NamedTuple):
    content: bytes
    mode: int = 0o644


class Copied(NamedTuple):
    origin: str
    version: Version


FOLDER = "folder"
APART = "apart"
"""A folder whose content is another mirror's business."""

Want: TypeAlias = Entry | Link | Text | Copied | str
_Stamp: TypeAlias = tuple[int, int, int, int]
_stamp: Callable[[os.stat_result], _Stamp] = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")
_FORMAT = 1
_SAVE_AFTER_WRITES = 100
_BYTES_A_WRITE = 2**18
_FOLDER_MODE = 0o755


@dataclass
class _Listing:
    files: dict[str, _Stamp] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)


@dataclass
class _Memory:
    placed: dict[str, Want] = field(default_factory=dict)
    listings: dict[str, _Listing] = field(default_factory=lambda: {"": _Listing()})
    """By each folder's path, with a closing slash."""
    digests: dict[str, bytes] = field(default_factory=dict)
    begun: int = field(default_factory=lambda: time.time_ns() - 2_000_000_000)


@dataclass
class Survey:
    touched: list[str] = field(default_factory=list)
    """Placed files that have been written to, replaced or removed."""
    strays: list[str] = field(default_factory=list)
    """Files and folders that nobody placed, without what lies in them."""
    lost_folders: list[str] = field(default_factory=list)


class Mirror:
    def __init__(self, folder: Path, memory_file: Path) -> None:
        self.folder = folder
        self._file = memory_file
        self._memory = _recalled(memory_file)
        self._unsaved = 0
        self._newest = 0

    @property
    def placed(self) -> Mapping[str, Want]:
        return self._memory.placed

    def is_as_copied(self, path: str) -> bool:
        return self._memory.digests.get(path) == _digest(f"{self.folder}/{path}")

    def survey(self) -> Survey:
        found = Survey()
        self._look(str(self.folder), None, "", found)
        return found

    def make(self, wanted: Mapping[str, Want], content: Callable[[str, Entry], Text | Link]) -> None:
        """No wanted file may lie below another."""
        if self.folder.is_symlink() or not self.folder.is_dir():
            remove_tree(str(self.folder))
            self.folder.mkdir(parents=True)
        self._undo(self.survey())
        placed = self._memory.placed
        due = [path for path, want in wanted.items() if placed.get(path) != want]
        outdated = [path for path in due if path in placed]
        if len(placed) + len(due) - len(outdated) > len(wanted):
            outdated += placed.keys() - wanted.keys()
        for path in sorted(outdated, reverse=True):
            self._remove(path)
        for path in due:
            want = wanted[path]
            self._place(path, want, content(path, want) if isinstance(want, Entry) else want)
        if self._newest:
            self._let_the_clock_pass()
        if self._unsaved > min(len(placed) // 10, _SAVE_AFTER_WRITES):
            self._save()

    def _look(self, name: str, above: int | None, path: str, found: Survey) -> None:
        listing = self._memory.listings[path]
        try:
            folder = _opened(name, above)
        except OSError:
            self._note_loss(path, found)
            with suppress(OSError):
                os.lstat(name, dir_fd=above)
                found.strays.append(path[:-1])
            return
        try:
            if self._memory.placed.get(path[:-1]) == APART:
                return
            files = listing.files
            present = {each: _stamp(os.lstat(each, dir_fd=folder)) for each in os.listdir(folder)}
            for each in listing.folders:
                present.pop(each, None)
                self._look(each, folder, f"{path}{each}/", found)
            if present != files:
                found.touched += [path + each for each, stamp in files.items() if present.get(each) != stamp]
                found.strays += [path + each for each in present.keys() - files.keys()]
        finally:
            os.close(folder)

    def _note_loss(self, path: str, found: Survey) -> None:
        listing = self._memory.listings[path]
        found.touched += [path + name for name in listing.files]
        for name in listing.folders:
            self._note_loss(f"{path}{name}/", found)
        found.lost_folders.append(path[:-1])

    def _undo(self, survey: Survey) -> None:
        for path in survey.strays:
            if not is_lasting_cache(f"{self.folder}/{path}"):
                _delete(f"{self.folder}/{path}")
        # What lay in a lost folder is gone already, and a link in the folder's place must not be followed.
        lost = set(survey.lost_folders)
        for path in survey.touched:
            if path.rpartition("/")[0] not in lost:
                _delete(f"{self.folder}/{path}")
            self._forget(path)
        for path in survey.lost_folders:
            self._forget(path)
        # A folder that was there only for a file that is gone would otherwise stay for good.
        for path in (*survey.touched, *survey.lost_folders):
            self._prune(path.rpartition("/")[0])

    def _remove(self, path: str) -> None:
        if f"{path}/" in self._memory.listings:
            self._memory.placed.pop(path, None)
            self._prune(path)
        else:
            _delete(f"{self.folder}/{path}")
            self._forget(path)
            self._prune(path.rpartition("/")[0])

    def _prune(self, path: str) -> None:
        memory = self._memory
        while path and path not in memory.placed and memory.listings.get(f"{path}/") == _Listing():
            _delete(f"{self.folder}/{path}")
            self._forget(path)
            path = path.rpartition("/")[0]

    def _forget(self, path: str) -> None:
        memory, (above, slash, name) = self._memory, path.rpartition("/")
        memory.listings[above + slash].files.pop(name, None)
        memory.listings[above + slash].folders.discard(name)
        memory.listings.pop(f"{path}/", None)
        memory.placed.pop(path, None)
        memory.digests.pop(path, None)

    def _listing_of(self, path: str) -> _Listing:
        """Makes the folder if need be. Nothing that exists is taken for it, so no link is ever followed."""
        listings = self._memory.listings
        key = path and f"{path}/"
        if key not in listings:
            above, _, name = path.rpartition("/")
            around = self._listing_of(above)
            os.mkdir(self._cleared(path), _FOLDER_MODE)
            around.folders.add(name)
            listings[key] = _Listing()
        return listings[key]

    def _cleared(self, path: str) -> str:
        place = f"{self.folder}/{path}"
        if is_lasting_cache(place):
            _delete(place)
        return place

    def _place(self, path: str, want: Want, what: Text | Link | Copied | str) -> None:
        if isinstance(what, str):
            self._listing_of(path)
            self._unsaved += 1
        else:
            above, _, name = path.rpartition("/")
            listing, place = self._listing_of(above), self._cleared(path)
            if isinstance(what, Link):
                os.symlink(what.target, place)
            elif isinstance(what, Text):
                with open(place, "xb") as file:
                    file.write(what.content)
                    os.fchmod(file.fileno(), what.mode)
            elif not self._copy(path, what):
                return
            listing.files[name] = stamp = _stamp(os.lstat(place))
            self._newest = max(self._newest, stamp[0])
            self._unsaved += 1 + stamp[2] // _BYTES_A_WRITE
        self._memory.placed[path] = want

    def _copy(self, path: str, file: Copied) -> bool:
        """False where the user's file has gone, or cannot be read."""
        place = f"{self.folder}/{path}"
        open(place, "xb").close()
        outlast_tick(last_written(file.version))
        try:
            copy_whole(file.origin, place)
            # Older than every source file here, so that no build takes the user's output for the copy's.
            written = min(file.version[1], self._memory.begun)
            os.utime(place, ns=(written, written))
            self._memory.digests[path] = _digest(place)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
            _delete(place)
            return False
        return True

    def _let_the_clock_pass(self) -> None:
        """From here on, any write gives a file a later time than the one remembered."""
        probe = self._file.with_suffix(".clock")
        for pause in _pauses():
            probe.touch()
            if probe.stat().st_ctime_ns > self._newest:
                break
            time.sleep(pause)
        self._newest = 0

    def _save(self) -> None:
        draft = self._file.with_suffix(".draft")
        draft.write_bytes(pickle.dumps((_FORMAT, self._memory)))
        draft.replace(self._file)
        self._unsaved = 0


def _pauses() -> Iterator[float]:
    """About four seconds in all, which outlasts the coarsest clock and ends even if the clock was put back."""
    return (0.001 * 2**doubling for doubling in range(12))


def _recalled(file: Path) -> _Memory:
    """The file lies outside what a sandboxed command can reach. Whatever is wrong with it, starting over mends it."""
    with suppress(Exception):
        written_as, memory = pickle.loads(file.read_bytes())
        if written_as == _FORMAT and isinstance(memory, _Memory):
            return memory
    return _Memory()


def _opened(name: str, above: int | None) -> int:
    status = os.lstat(name, dir_fd=above)
    if stat.S_ISDIR(status.st_mode) and status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(name, _FOLDER_MODE, dir_fd=above)
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=above)


def _delete(place: str) -> None:
    try:
        os.unlink(place)
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError:
        remove_tree(place)


def _digest(place: str) -> bytes:
    with open(place, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
