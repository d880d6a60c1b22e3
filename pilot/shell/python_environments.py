"""Finds the Python environments that lie outside a project: an activated one, and the one that Poetry keeps for it."""

import base64
import hashlib
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

_POETRY_CACHES = (".cache/pypoetry", "Library/Caches/pypoetry")


def is_virtual(folder: Path) -> bool:
    return os.access(folder / "pyvenv.cfg", os.F_OK)


def is_conda(folder: Path) -> bool:
    return os.access(folder / "conda-meta", os.F_OK)


def activated_environment() -> Path | None:
    """As the user's shell spells it. Conda's `base` is active unasked, and says nothing about the project."""
    conda = "" if os.environ.get("CONDA_DEFAULT_ENV") == "base" else os.environ.get("CONDA_PREFIX", "")
    for folder in (Path(os.environ.get("VIRTUAL_ENV", "")), Path(conda)):
        is_environment = folder.is_absolute() and (is_virtual(folder) or is_conda(folder))
        if is_environment and not Path.home().resolve().is_relative_to(folder.resolve()):
            return folder
    return None


def poetry_environment(project: Path, commands_home: Path) -> Path | None:
    """The user's, or else one that a command made. Poetry names it after a hash of the project's path."""
    key = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(project)).digest()).decode()[:8]
    commands_own = (commands_home.resolve() / cache / "virtualenvs" for cache in _POETRY_CACHES)
    for folder in (*(each.resolve() for each in _users_poetry_folders()), *commands_own):
        # Commands can write to their own home, so a link may lead anywhere.
        found = [each for each in folder.glob(f"*-{key}-py*") if is_virtual(each) and each.resolve() == each]
        if found:
            return _chosen_with_env_use(folder, found) or max(found, key=os.path.getmtime)
    return None


def _chosen_with_env_use(folder: Path, found: list[Path]) -> Path | None:
    tables = _settings(folder / "envs.toml").items()
    chosen = {f"{name}-py{table.get('minor')}" for name, table in tables if isinstance(table, dict)}
    return next((each for each in found if each.name in chosen), None)


def _users_poetry_folders() -> list[Path]:
    home, variables = Path.home(), os.environ
    usual = Path(variables.get("XDG_CONFIG_HOME") or home / ".config") / "pypoetry"
    settings = _settings(Path(variables.get("POETRY_CONFIG_DIR") or usual) / "config.toml") or _settings(
        home / "Library/Application Support/pypoetry/config.toml"
    )
    caches = [home / cache for cache in _POETRY_CACHES]
    if named := variables.get("POETRY_CACHE_DIR") or settings.get("cache-dir"):
        caches = [Path(str(named))]
    elif named := variables.get("XDG_CACHE_HOME"):
        caches.insert(0, Path(named, "pypoetry"))
    path = variables.get("POETRY_VIRTUALENVS_PATH") or settings.get("virtualenvs", {}).get("path")
    template = str(path or "{cache-dir}/virtualenvs")
    return [Path(template.replace("{cache-dir}", str(cache))).expanduser() for cache in caches]


def _settings(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return tomllib.loads(file.read_text("utf-8"))
    return {}
