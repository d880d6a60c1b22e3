"""Where a project's git data lies, found without running git."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class GitLayout:
    top: Path
    folder: Path
    common: Path
    """Differs from `folder` in a linked worktree."""

    def loose_head(self) -> tuple[str, str | None] | None:
        """The branch that is out and its commit, where plain files tell. None means that git must be asked."""
        with suppress(OSError, ValueError):
            named = re.fullmatch(r"ref: (refs/heads/[\w/-]+)\n", (self.folder / "HEAD").read_text("utf-8"))
            if named and (file := self.common / named[1]).exists():
                commit = re.fullmatch(r"([0-9a-f]{40,64})\n", file.read_text("ascii"))
                return (named[1], commit[1]) if commit else None
            if named and not any((self.common / other).exists() for other in ("packed-refs", "reftable")):
                return named[1], None
        return None


def find_layout(root: Path) -> GitLayout | None:
    for top in (root, *root.parents):
        folder = _named_in(top / ".git", "gitdir:") or (top / ".git").resolve()
        common = _named_in(folder / "commondir", "") or folder
        if os.access(folder / "HEAD", os.F_OK) and os.access(common / "objects", os.F_OK):
            return GitLayout(top, folder, common)
    return None


def _named_in(file: Path, label: str) -> Path | None:
    try:
        text = os.fsdecode(file.read_bytes()) if file.is_file() else ""
        return (file.parent / text.removeprefix(label).strip()).resolve() if text else None
    except (OSError, ValueError):
        return None
