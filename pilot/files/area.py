"""Reads files that no snapshot holds. Nothing outside one folder, ignored or secret is given out, by any link."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pilot.base.errors import Refused
from pilot.files.disk import read_file
from pilot.files.file import File, Reader
from pilot.files.ignore import Ignore
from pilot.files.rules import owner_of
from pilot.files.secrets.files import is_secret_file
from pilot.files.text import MAX_DOCUMENT_BYTES

_IGNORED = "is ignored (by .gitignore or .pilotignore)"


class Area:
    """Paths start at `top`. A refusal gives only its reason, such as "is ignored", for the caller to name the file."""

    def __init__(self, top: Path, ignoring: Callable[[Reader], Ignore] = Ignore, project: str = "") -> None:
        """`project` is the project's folder, with a slash at its end."""
        self.top = top
        self._project = project
        self._ignoring = ignoring
        self._hidden = Ignore(lambda path: self._ignore_file(path) if path.endswith(".pilotignore") else None)

    @cached_property
    def _ignored(self) -> Ignore:
        return self._ignoring(self._ignore_file)

    def _ignore_file(self, path: str) -> File | None:
        with suppress(OSError):
            return read_file(self.top / path)
        return None

    def hides(self, path: str) -> bool:
        """By `.pilotignore`, and so on purpose."""
        return self._hidden.covers(path)

    def read(self, path: str) -> tuple[str, File]:
        """The file, and its real path."""
        try:
            real = self._real(path)
            if reason := self._reason_against(path) or self._reason_against(real):
                raise Refused(reason)
            place = self.top / real
            if not place.is_file() or not self._is_spelled_exactly(real):
                raise Refused("is a folder" if place.is_dir() else "does not exist")
            if place.stat().st_size > MAX_DOCUMENT_BYTES:
                raise Refused(f"is larger than {MAX_DOCUMENT_BYTES:,} bytes")
            return real, File(place.read_bytes())
        except OSError as error:
            raise Refused(f"cannot be read ({error.strerror})") from error

    def files(self, folder: str) -> Iterator[tuple[str, str]]:
        """What may be read under a folder: each path from the top, and from there. No link below it is followed."""
        real = self._real(folder)
        if os.path.isfile(self.top / real):  # noqa: PTH113 (never raises)
            yield self.read(folder)[0], ""
            return
        if not os.path.lexists(self.top / real) or not self._is_spelled_exactly(real):
            raise Refused("does not exist")
        start = "" if real == "." else f"{real}/"
        ignore = self._rules_for(start)
        if ignore.covers(start):
            raise Refused(_IGNORED)
        for above, folders, names in os.walk(self.top / real):
            here = f"{Path(above).relative_to(self.top)}/".removeprefix("./")
            folders[:] = sorted(name for name in folders if not ignore.skips(here, name, is_folder=True))
            for name in sorted(names):
                if not is_secret_file(here + name) and not ignore.skips(here, name, is_folder=False):
                    yield here + name, here.removeprefix(start) + name

    def listed(self, path: str) -> File | None:
        """`read` for what `files` gave. It spares the checks that were made there, and so follows no link."""
        with suppress(OSError):
            place = f"{self.top}/{path}"
            file = read_file(place) if os.lstat(place).st_size <= MAX_DOCUMENT_BYTES else None
            return file if file and file.mode != "link" else None
        return None

    def _real(self, path: str) -> str:
        place = Path(os.path.realpath(self.top / path))
        if not place.is_relative_to(self.top):
            raise Refused("is a link that leads outside")
        return place.relative_to(self.top).as_posix()

    def _reason_against(self, path: str) -> str:
        return "holds secrets" if is_secret_file(path) else _IGNORED if self._rules_for(path).covers(path) else ""

    def _rules_for(self, path: str) -> Ignore:
        """People keep their own rules and skills out of git, and still mean agents to read those of the project."""
        owner = owner_of(path)
        if owner is None:
            return self._ignored
        is_within = owner.startswith(self._project) and owner != self._project and not self._ignored.covers(owner)
        return self._hidden if self._project.startswith(owner) or is_within else self._ignored

    def _is_spelled_exactly(self, path: str) -> bool:
        """Where letter case does not count, another spelling would get past the ignore rules."""
        places = (self.top / each for each in (Path(path), *Path(path).parents) if each.name)
        with suppress(OSError):
            return all(place.name in os.listdir(place.parent) for place in places)  # noqa: PTH208
        return False
