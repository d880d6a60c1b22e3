"""Reads files that no snapshot holds. Nothing outside one folder, ignored or secret is given out, by any link."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from pilot.base.errors import Refused
from pilot.files.disk import read_file
from pilot.files.file import File, Reader
from pilot.files.ignore import Ignore
from pilot.files.rules import is_for_agents
from pilot.files.secrets.files import is_secret_file
from pilot.files.text import MAX_DOCUMENT_BYTES


class Area:
    """Paths start at `top`. A refusal gives only its reason, such as "is ignored", for the caller to name the file."""

    def __init__(self, top: Path, ignoring: Callable[[Reader], Ignore] = Ignore) -> None:
        self.top = top
        self._ignoring = ignoring
        self._hidden = Ignore(lambda path: self._ignore_file(path) if path.endswith(".pilotignore") else None)

    @cached_property
    def _ignored(self) -> Ignore:
        return self._ignoring(self._ignore_file)

    def _ignore_file(self, path: str) -> File | None:
        with suppress(OSError):
            return read_file(self.top / path)
        return None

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

    def paths(self, folder: str) -> Iterator[str]:
        """What may be read under a folder, as paths from there. Links below it are not followed."""
        real = self._real(folder)
        if not os.path.lexists(self.top / real) or not self._is_spelled_exactly(real):
            raise Refused("does not exist")
        for above, folders, names in os.walk(self.top / real):
            here = Path(above).relative_to(self.top)
            folders[:] = sorted(name for name in folders if not self._reason_against(f"{here / name}/"))
            allowed = (name for name in sorted(names) if not self._reason_against(str(here / name)))
            yield from (str((here / name).relative_to(real)) for name in allowed)

    def _real(self, path: str) -> str:
        place = Path(os.path.realpath(self.top / path))
        if not place.is_relative_to(self.top):
            raise Refused("is a link that leads outside")
        return place.relative_to(self.top).as_posix()

    def _reason_against(self, path: str) -> str:
        """A folder's path ends in a slash."""
        if is_secret_file(path):
            return "holds secrets"
        # People keep their own rules and skills out of git, and still mean agents to read them.
        if (self._hidden if is_for_agents(path) else self._ignored).covers(path):
            return "is ignored (by .gitignore or .pilotignore)"
        return ""

    def _is_spelled_exactly(self, path: str) -> bool:
        """Where letter case does not count, another spelling would get past the ignore rules."""
        places = (self.top / each for each in (PurePosixPath(path), *PurePosixPath(path).parents) if each.name)
        with suppress(OSError):
            return all(place.name in os.listdir(place.parent) for place in places)  # noqa: PTH208
        return False
