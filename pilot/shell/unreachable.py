"""Says why a program that a command names by its path cannot run, and what the user can do about it."""

import os
import re
import shlex
from pathlib import Path

from pilot.shell.python_environments import is_conda, is_virtual
from pilot.shell.runner import Shell
from pilot.shell.sandbox.programs import installation, needed_by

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


def _needs(path: Path, project: Path) -> list[Path]:
    prefix = path.parent.parent
    if is_virtual(prefix) or is_conda(prefix):
        return [prefix, *needed_by(prefix / "bin/python", project)]
    needed = needed_by(path, project)
    return [installation(path.parent), *needed] if needed and path.parent.name == "bin" else needed


def _outermost(paths: list[Path]) -> list[Path]:
    return [path for path in dict.fromkeys(paths) if not any(other in path.parents for other in paths)]
