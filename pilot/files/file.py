"""A file as Pilot holds it in memory, and a change to one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

Mode: TypeAlias = int | Literal["link"]
"""Permission bits, or "link" for a symbolic link, whose data is its target."""

PLAIN = 0o644


@dataclass(frozen=True, slots=True)
class File:
    data: bytes
    mode: Mode = PLAIN


@dataclass(frozen=True, slots=True)
class Change:
    """What happens to one path. `None` means that there is no file."""

    path: str
    before: File | None
    after: File | None

    def reversed(self) -> "Change":
        return Change(self.path, self.after, self.before)


Reader: TypeAlias = Callable[[str], File | None]
"""Gives the file at a project path, which is relative and uses forward slashes."""
