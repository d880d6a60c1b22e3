"""Python trusts cached bytecode while its source has the same size and second, so a quick edit can go unseen."""

import os
from contextlib import suppress
from pathlib import Path

_NOT_SOURCE = frozenset({"node_modules", "site-packages", "target", "__pycache__"})


def drop_stale_bytecode(root: Path) -> None:
    """Commands write none unasked, but `compileall` and the user's own runs do."""
    for folder, children, files in os.walk(root):
        if "__pycache__" in children:
            _drop_older_than_source(Path(folder))
        installed = "pyvenv.cfg" in files
        children[:] = [name for name in children if not (installed or name in _NOT_SOURCE or name.startswith("."))]


def _drop_older_than_source(folder: Path) -> None:
    cache = folder / "__pycache__"
    if cache.is_symlink():
        return
    for compiled in cache.glob("*.pyc"):
        with suppress(OSError):
            if (folder / f"{compiled.name.partition('.')[0]}.py").stat().st_ctime_ns >= compiled.stat().st_mtime_ns:
                compiled.unlink()
