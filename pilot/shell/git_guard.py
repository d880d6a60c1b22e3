"""Watches git's settings and hooks while commands run, since whatever they name later runs outside the sandbox."""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pilot.shell.git_layout import find_layout
from pilot.shell.tidy import Baseline, put_back, take_baseline, take_unreported

# Commands that overlap share one baseline, or the second would take the first one's changes for the user's.
_lock = threading.Lock()
_baselines: dict[Path, Baseline] = {}
_watchers: Counter[Path] = Counter()


@contextmanager
def guarding_git(root: Path, displaced: Path, warnings: list[str], *, git_is_writable: bool) -> Iterator[Baseline]:
    """Where `.git` is read-only, all that is left to watch is that none appears in place of it."""
    with _lock:
        warnings += take_unreported(displaced)
        if not _watchers[root]:
            _baselines[root] = take_baseline(root / ".git", _git_folders(root) if git_is_writable else [], displaced)
        _watchers[root] += 1
        baseline = _baselines[root]
    try:
        yield baseline
    finally:
        with _lock:
            _watchers[root] -= 1
            warnings += put_back(baseline)


def _git_folders(root: Path) -> list[Path]:
    layout = find_layout(root)
    if layout is None:
        return []
    folders = {layout.folder, layout.common}
    for group in ("modules", "worktrees"):
        for folder, children, files in os.walk(layout.common / group):
            if "HEAD" in files:
                folders.add(Path(folder).resolve())
                children[:] = [name for name in children if name == "modules"]
    return sorted(folders)
