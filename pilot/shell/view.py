"""The folder that a shell's commands work in: the user's own, or a copy that stands in for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pilot.shell.sandbox.access import Mount


@dataclass(frozen=True)
class View:
    root: Path
    """Its path as commands see it."""
    folder: Path
    """Its path as Pilot sees it."""
    mounts: tuple[Mount, ...] = ()
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    lock: int | None = None
    """An open file that keeps others out of the folder."""
    moves: Mapping[Path, Path] = field(default_factory=dict)
    """The user's folders that commands see elsewhere, innermost first."""
    installs: bool = False

    def seen(self, users: Path) -> Path:
        """Where commands see one of the user's paths."""
        moved = (new / users.relative_to(old) for old, new in self.moves.items() if users.is_relative_to(old))
        return next(moved, users)

    def on_disk(self, seen: Path) -> Path:
        """Where Pilot finds what commands see at this path."""
        around = [mount for mount in self.mounts if seen.is_relative_to(mount.target)]
        nearest = max(around, key=lambda mount: len(mount.target.parts), default=None)
        return nearest.source / seen.relative_to(nearest.target) if nearest else seen
