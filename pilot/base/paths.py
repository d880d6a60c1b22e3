"""Where Pilot keeps things."""

import os
from pathlib import Path

RECORD_FOLDER = ".pilot"
SPEC = "SPEC.md"
SETTINGS_FILE = "pilot.toml"
KEPT_IGNORED_FILE = f"{RECORD_FOLDER}/ignored"


def settings_folder() -> Path:
    return _base("XDG_CONFIG_HOME", ".config") / "pilot"


def cache_folder() -> Path:
    return _base("XDG_CACHE_HOME", ".cache") / "pilot"


def record_file(root: Path) -> Path:
    return root / RECORD_FOLDER / "pilot.db"


def user_ignore_file() -> Path:
    """Where git looks for the user's own ignore rules, unless a setting says otherwise."""
    return _base("XDG_CONFIG_HOME", ".config") / "git" / "ignore"


def _base(variable: str, under_home: str) -> Path:
    named = Path(os.environ.get(variable, ""))
    return named if named.is_absolute() else Path.home() / under_home
