"""Watches git's settings and hooks while commands run, since whatever they name later runs outside the sandbox."""

import json
import os
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pilot.shell.cleanup import Baseline, put_back, take_baseline, take_unreported
from pilot.shell.sandbox.git_layout import find_layout
from pilot.shell.sandbox.sandbox import Sandbox

# Commands that overlap share one baseline, or the second would take the first one's changes for the user's.
_lock = threading.Lock()
_baselines: dict[Path, Baseline] = {}
_watchers: Counter[Path] = Counter()


@contextmanager
def guarding_git(root: Path, sandbox: Sandbox, displaced: Path, warnings: list[str]) -> Iterator[Path]:
    """Gives a file with the baseline, for the supervisor to use if Pilot is killed.

    Where git's folders are read-only, all that is left to watch is that no `.git` appears.
    """
    with _lock:
        warnings += take_unreported(displaced)
        if not _watchers[root]:
            exposed = [folder for folder in _git_folders(root) if sandbox.exposes(folder)]
            _baselines[root] = take_baseline(root / ".git", exposed, displaced)
        _watchers[root] += 1
        baseline = _baselines[root]
    try:
        with tempfile.NamedTemporaryFile("w", prefix="pilot-", suffix=".json") as file:
            file.write(json.dumps(baseline))
            file.flush()
            yield Path(file.name)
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
