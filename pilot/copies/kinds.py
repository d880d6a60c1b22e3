"""Tells dependencies and tools' caches from a project's data."""

import os
import re
from collections.abc import Sequence
from fnmatch import translate
from functools import lru_cache
from pathlib import Path, PurePosixPath

from pilot.base.errors import Refused
from pilot.copies.databases import database_of
from pilot.files.paths import locate
from pilot.shell.environment import names_like

_CACHE = names_like(
    """
    .git .pilot .pilot-install __pycache__ *.pyc .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .coverage
    .coverage.* .nyc_output .eslintcache *.tsbuildinfo .parcel-cache .turbo .vite .gradle .DS_Store
    """
)
_BUILD_OUTPUT = frozenset({"build", "dist", "target", ".next", ".nuxt", ".output", ".svelte-kit", ".angular"})

PACKAGE_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest", ".astro")
"""The folders that bundlers write inside `node_modules`."""


def is_environment(place: str) -> bool:
    return os.path.lexists(f"{place}/pyvenv.cfg")


def is_dependencies(place: str, *, ignored: bool) -> bool:
    name = os.path.basename(place)
    by_name = name in ("node_modules", ".venv") or (ignored and name == "vendor")
    return os.path.isdir(place) if by_name else is_environment(place)


def is_cache(name: str) -> bool:
    return _CACHE.match(name) is not None


def is_tagged_cache(place: str) -> bool:
    """Cargo and others mark their caches so. uv marks environments too."""
    return os.path.lexists(f"{place}/CACHEDIR.TAG") and not is_environment(place)


def is_lasting_cache(place: str) -> bool:
    """Slow to make again, and made by a tool that notices when a source file has been rewritten."""
    name = os.path.basename(place)
    is_known = name in (".tox", ".nox") or (name == "target" and is_tagged_cache(place))
    return is_known and not os.path.islink(place)


def is_build_output(name: str) -> bool:
    return name in _BUILD_OUTPUT


@lru_cache(maxsize=1024)
def is_plain_name(name: str) -> bool:
    """Whether a project's file or folder may be called so."""
    try:
        locate(Path(), name)
    except Refused:
        return False
    return True


class DataPaths:
    """The files and folders that an app declares as its data, by name or by pattern."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [PurePosixPath(pattern).as_posix() for pattern in patterns]
        forms = [form for each in self._patterns for form in (each, f"{each}/*")]
        literal = [rf"{re.escape(each)}(?:/|\Z)" for each in self._patterns]
        self._any = re.compile("|".join([*map(translate, forms), *literal]) or "(?!)")

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def __contains__(self, path: str) -> bool:
        return self._any.match(database_of(path)) is not None

    def lie_in(self, folder: str) -> bool:
        return any(pattern.startswith(f"{folder}/") for pattern in self._patterns)
