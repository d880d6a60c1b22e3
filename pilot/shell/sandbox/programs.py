"""What a program needs to be readable: the links that lead to it, and what was installed with it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pilot.shell.python_environments import is_virtual

_MOST_LINKS = 16


def installation(entry: Path) -> Path:
    """Programs on PATH need the libraries that were installed beside them."""
    prefix = entry.parent
    if entry.name == ".bin" and prefix.name == "node_modules":
        return prefix
    if entry.name not in ("bin", "shims") or prefix == Path.home() / ".local" or holds_home(prefix):
        return entry
    is_another_project = entry.name == "bin" and _has_any(prefix, ".git", ".env")
    return prefix if _has_any(prefix, "lib", "libexec") and not is_another_project else entry


def linked_from(entry: Path, project: Path) -> Iterator[Path]:
    """What the links in one folder of PATH lead to."""
    with suppress(OSError), os.scandir(entry) as listing:
        for item in listing:
            if item.is_symlink():
                yield from needed_by(Path(item.path), project)


def needed_by(program: Path, project: Path) -> list[Path]:
    """Nothing where the way leads through the project, in which a command can turn a link to anywhere."""
    hops = _hops(program)
    if any(hop.is_relative_to(project) for hop in hops):
        return []
    real = hops[-1]
    if not real.is_file() or not os.access(real, os.X_OK):
        return []
    packages = next((folder for folder in reversed(real.parents) if folder.name == "node_modules"), None)
    around = packages or installation(real.parent)
    needed = [*hops[1:], *([around] if around != real.parent else [])]
    is_script_of_environment = is_virtual(around) and not real.name.startswith("python")
    return [*needed, *interpreter_of(around, project)] if is_script_of_environment else needed


def interpreter_of(environment: Path, project: Path) -> list[Path]:
    """The Python that an environment was made from."""
    python = environment / "bin/python"
    is_python = Path(os.path.realpath(python)).name.startswith(("python", "pypy"))
    return needed_by(python, project) if is_python else []


def holds_home(path: Path) -> bool:
    return Path.home().resolve().is_relative_to(path.resolve())


def _hops(program: Path) -> list[Path]:
    """Each path on the way, as it is spelled and as it really is."""
    hops = [program]
    for _ in range(_MOST_LINKS):
        hops.append(place := Path(os.path.realpath(hops[-1].parent), hops[-1].name))
        if not place.is_symlink():
            break
        hops.append(Path(os.path.normpath(place.parent / place.readlink())))
    return hops


def _has_any(folder: Path, *names: str) -> bool:
    return any(os.access(folder / name, os.F_OK) for name in names)
