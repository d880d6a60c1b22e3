"""Where a project's git data lies, found without running git."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class GitLayout:
    top: Path
    folder: Path
    common: Path
    """Differs from `folder` in a linked worktree."""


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
