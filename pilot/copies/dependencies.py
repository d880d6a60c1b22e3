"""Stand-ins for the project's dependencies, for a copy that lies at another path than the project.

Packages are links to the user's. Whatever names the project's folder is rewritten to name the copy: scripts, editable
installs and the links of a workspace.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pilot.copies.kinds import PACKAGE_CACHES, is_environment
from pilot.copies.mirror import FOLDER, Link, Text, Want
from pilot.copies.relocation import Relocation
from pilot.shell.python_environments import is_conda

_OPENED_IN_ENVIRONMENT = re.compile(r"bin|lib(?:64)?(?:/[^/]+(?:/site-packages)?)?")
_OPENED_IN_CONDA = re.compile(r"bin|lib(?:/python[\d.]+t?(?:/site-packages)?)?")
_OPENED_IN_PACKAGES = re.compile(r"\.bin|@[^/]+")
_OPENED_IN_VENDOR = re.compile(r"bin|composer")
_LARGEST_REWRITTEN = 2**18


def stand_in(origin: Path, path: str, inward: Relocation) -> Iterator[tuple[str, Want]]:
    """What to place at `path` for the dependency folder `origin`."""
    if is_environment(str(origin)):
        opened = _OPENED_IN_ENVIRONMENT
    elif is_conda(origin):
        opened = _OPENED_IN_CONDA
        # Only so does its Python take the stand-in's packages for its own.
        yield f"{path}/pyvenv.cfg", Text(os.fsencode(f"home = {origin}/bin\ninclude-system-site-packages = false\n"))
    else:
        opened = _OPENED_IN_PACKAGES if origin.name == "node_modules" else _OPENED_IN_VENDOR
    yield path, FOLDER
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        with suppress(OSError), os.scandir(f"{origin}/{folder}") as listing:
            for item in listing:
                inner = folder + item.name
                if item.name == "__pycache__" or inner in PACKAGE_CACHES:
                    continue
                if item.is_dir(follow_symlinks=False) and opened.fullmatch(inner):
                    waiting.append(f"{inner}/")
                    yield f"{path}/{inner}", FOLDER
                else:
                    with suppress(OSError):
                        yield f"{path}/{inner}", _relocated(item, inward)


def _relocated(item: os.DirEntry[str], inward: Relocation) -> Want:
    if item.is_symlink():
        return Link(inward.link(item.path, os.readlink(item.path)))
    if item.is_file() and (status := item.stat()).st_size <= _LARGEST_REWRITTEN:
        with open(item.path, "rb") as file:
            content = file.read()
        # A library finds the ones that it needs from where it lies.
        if b"\0" not in content:
            return Text(inward.text(content), status.st_mode & 0o777)
    return Link(item.path)
