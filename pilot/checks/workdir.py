"""The working folder of an example: a copy of the project without its data, plus the fixture files."""

import shutil
from collections import deque
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from pilot.checks.environment import CheckEnv, FaultyExample
from pilot.schema.examples import Fixture

_LEFT_OUT = {".git", ".pilot", "__pycache__"}
_LINKED = {".venv", "venv", ".tox", "target", "vendor"}
_PACKAGE_CACHES = {".cache", ".vite", ".vite-temp"}
_LARGEST_COPY = 20_000_000
_MOST_COPIES = 5000

# From a copy, uv would point the project's own environment at that copy.
MIRROR_VARIABLES = {"UV_NO_SYNC": "1"}


def mirror(env: CheckEnv, fixtures: Sequence[Fixture] = ()) -> Path:
    """Sources are copied, since writing through a link would change the project. Dependencies are linked."""
    root, work = env.shell.root.resolve(), env.folder("work")
    data = [PurePosixPath(path).as_posix() for path in env.stack.data_paths]
    copies = 0
    folders = deque([root])
    while folders:
        for source in _entries(folders.popleft()):
            relative = source.relative_to(root).as_posix()
            if source.name in _LEFT_OUT or _is_data(relative, data):
                continue
            copy = work / relative
            if source.is_symlink():
                target = source.parent / source.readlink()
                inside = target.exists() and target.resolve().is_relative_to(root)
                copy.symlink_to(work / target.resolve().relative_to(root) if inside else target)
            elif source.name == "node_modules" and source.is_dir():
                _link_packages(source, copy)
            elif copies >= _MOST_COPIES or _stays_in_place(source):
                copy.symlink_to(source)
            elif source.is_dir():
                copy.mkdir()
                folders.append(source)
            else:
                copies += 1
                try:
                    shutil.copy2(source, copy)
                except (PermissionError, FileNotFoundError):
                    continue
    write_fixtures(work, fixtures)
    return work


def write_fixtures(folder: Path, fixtures: Sequence[Fixture]) -> None:
    for fixture in fixtures:
        path = folder / fixture.path
        try:
            if ".." in path.relative_to(folder).parts or not path.parent.resolve().is_relative_to(folder.resolve()):
                raise ValueError(fixture.path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.write_bytes(fixture.text.encode(errors="replace"))
        except (OSError, ValueError) as error:
            raise FaultyExample(f"{fixture.path!r} is not a file path inside the working folder") from error


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_data(path: str, patterns: Sequence[str]) -> bool:
    database = path.removesuffix("-wal").removesuffix("-shm").removesuffix("-journal")
    return any(database == pattern or fnmatchcase(database, pattern) for pattern in patterns)


def _stays_in_place(source: Path) -> bool:
    if source.is_dir():
        return source.name in _LINKED or (source / "pyvenv.cfg").exists()
    return not source.is_file() or source.name.startswith(".env") or source.stat().st_size > _LARGEST_COPY


def _link_packages(source: Path, copy: Path) -> None:
    """Bundlers keep their caches among the packages, and must not disturb the user's."""
    copy.mkdir()
    for package in _entries(source):
        if package.name not in _PACKAGE_CACHES:
            (copy / package.name).symlink_to(package)
