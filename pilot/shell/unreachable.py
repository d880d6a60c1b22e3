"""Says which program or package a command cannot reach, and what the user can do about it."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from pilot.shell.python_environments import is_conda, is_virtual
from pilot.shell.runner import Shell
from pilot.shell.sandbox.programs import installation, needed_by
from pilot.shell.sandbox.workspaces import text_reader

_NO_MODULE = re.compile(r"No module named '(\w+)")
_PATH = re.compile(r"""(?<![^\s;&|(])(?:"((?:/|\.\./)[^"$]+)"|'((?:/|\.\./)[^']+)'|((?:~?/|\.\./)[^\s;&|()<>'"$]+))""")


def names_outside_paths(command: str) -> bool:
    return _PATH.search(command) is not None


def unreachable_program(shell: Shell, command: str) -> str:
    """The remedy, or "" if nothing is amiss."""
    for found in _PATH.finditer(command):
        written = found[1] or found[2] or found[3]
        path = Path(os.path.normpath(shell.project / os.path.expanduser(written)))  # noqa: PTH111
        if path.is_relative_to(shell.project):
            continue
        if not os.access(path, os.F_OK) and not command[: found.start()].strip():
            return f"`{written}` does not exist. Correct the command."
        if hidden := _outermost([each for each in _needs(path, shell.project) if not shell.can_read(each)]):
            paths = " ".join(f"--path {shlex.quote(str(each))}" for each in hidden)
            return f"The sandbox hides `{written}`. Let commands read it with: pilot grant {paths}"
    return ""


def unreachable_package(shell: Shell, output: str) -> str:
    """The remedy where a missing module is installed as editable, from a folder that the sandbox hides."""
    missing, environment = _NO_MODULE.search(output), shell.python_environment()
    if not missing or not environment:
        return ""
    name = missing[1]
    for folder in _editable_folders(environment):
        places = (folder / each for each in (name, f"{name}.py", f"src/{name}"))
        if any(os.access(place, os.F_OK) for place in places) and _is_hidden(shell, folder):
            grant = f"pilot grant --path {shlex.quote(str(folder))}"
            return f"The sandbox hides the folder that `{name}` is installed from. Let commands read it with: {grant}"
    return ""


def _is_hidden(shell: Shell, folder: Path) -> bool:
    return not folder.resolve().is_relative_to(shell.project) and not shell.can_read(folder)


def _editable_folders(environment: Path) -> Iterator[Path]:
    for packages in environment.glob("lib/*/site-packages"):
        read = text_reader(packages)
        for file in packages.glob("*.pth"):
            yield from (Path(line) for line in read(file.name).splitlines() if line.startswith("/"))
        for file in packages.glob("*.dist-info/direct_url.json"):
            text = read(f"{file.parent.name}/{file.name}")
            if (address := re.search(r'"file://(/[^"]+)"', text)) and '"editable"' in text:
                yield Path(unquote(address[1]))


def _needs(path: Path, project: Path) -> list[Path]:
    prefix = path.parent.parent
    if is_virtual(prefix) or is_conda(prefix):
        return [prefix, *needed_by(prefix / "bin/python", project)]
    needed = needed_by(path, project)
    return [installation(path.parent), *needed] if needed and path.parent.name == "bin" else needed


def _outermost(paths: list[Path]) -> list[Path]:
    return [path for path in dict.fromkeys(paths) if not any(other in path.parents for other in paths)]
