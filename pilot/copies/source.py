"""What a working copy is made from."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from pilot.base.data import Entry, digest
from pilot.files.file import File
from pilot.files.scan import Scanner


@dataclass(frozen=True)
class Source:
    tree: Mapping[str, Entry]
    """Any snapshot. The user's folder need not equal it."""
    read: Callable[[Entry], File | None]
    """Called only by the thread that takes a lease or asks for a copy's changes."""
    beside: Collection[str] = ()
    """What the user's folder holds beside its snapshot: a scan's `left_out` and `secret`."""
    inherited_rules: bytes = b""
    """Git's ignore rules from outside the project."""

    @classmethod
    def of_folder(cls, root: Path) -> "Source":
        """The files as they are now, held in memory, for a folder that has no record."""
        files: dict[Entry, File] = {}

        def keep(file: File) -> Entry:
            entry = Entry(file.mode, digest(file.data))
            files[entry] = file
            return entry

        scan = Scanner(root, keep).scan()
        return cls(scan.tree, files.get, [*scan.left_out, *scan.secret])
