"""Where Pilot keeps things."""

import os
from pathlib import Path

RECORD_FOLDER = ".pilot"


def settings_folder() -> Path:
    return _base("XDG_CONFIG_HOME", ".config") / "pilot"


def cache_folder() -> Path:
    return _base("XDG_CACHE_HOME", ".cache") / "pilot"


def record_file(root: Path) -> Path:
    return root / RECORD_FOLDER / "pilot.db"


def git_ignore_files(root: Path) -> list[Path]:
    """Where git keeps ignore rules outside the project's own files, weakest first."""
    return [_base("XDG_CONFIG_HOME", ".config") / "git" / "ignore", root / ".git" / "info" / "exclude"]


def _base(variable: str, under_home: str) -> Path:
    named = Path(os.environ.get(variable, ""))
    return named if named.is_absolute() else Path.home() / under_home
