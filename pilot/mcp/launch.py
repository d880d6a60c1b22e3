"""From a server's definition to what is started, and to the words in which the user is asked about it."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from pilot.base.errors import UsageError
from pilot.files.secrets.files import secret_values
from pilot.llm.providers.keys import KEY_VARIABLES, header_keys
from pilot.schema.mcp import Definition
from pilot.shell.environment import inherited
from pilot.shell.process import Launch

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}", re.ASCII)
_PROJECT = "PROJECT_DIR"


def described(definition: Definition) -> str:
    """All that decides what runs and what it gets, with nothing that could pass for another line."""
    if definition.url:
        lines = [f"Address: {definition.url}"]
        lines += [f"Header: {name}: {value}" for name, value in definition.headers.items()]
    else:
        lines = [f"Command: {shlex.join([definition.command, *definition.args])}"]
        lines += [f"In: {definition.cwd}"] * bool(definition.cwd)
        lines += [f"Variable: {name}={value}" for name, value in definition.env.items()]
    named = [f"{name} (your key for a model)" if name in KEY_VARIABLES else name for name in _named(definition)]
    usual = [] if definition.url else ["the usual ones that hold no secret, such as PATH"]
    lines.append(f"Of your variables it gets: {', '.join([*named, *usual]) or 'none'}")
    return "\n".join(map(_printable, lines))


def filled_in(definition: Definition, root: Path) -> Definition:
    values = {**os.environ, _PROJECT: str(root)}

    def value_of(match: re.Match[str]) -> str:
        value: str | None = values.get(match[1]) or match[2]
        if value is None:
            raise UsageError(f"Its definition names the variable {match[1]}, which is not set.")
        return value

    def fill(text: str) -> str:
        return _VARIABLE.sub(value_of, text)

    return definition.model_copy(
        update={
            **{key: fill(getattr(definition, key)) for key in ("command", "cwd", "url")},
            "args": tuple(map(fill, definition.args)),
            "env": {name: fill(value) for name, value in definition.env.items()},
            "headers": {name: fill(value).strip() for name, value in definition.headers.items()},
        }
    )


def secrets_given(definition: Definition, filled: Definition) -> list[str]:
    """The secrets that a server gets, and so may repeat."""
    pairs = [(name, os.environ.get(name, "")) for name in _named(definition)]
    pairs += [*filled.env.items(), *(("ARGUMENT", each) for each in (*filled.args, filled.url))]
    found = (secret_values(".env", os.fsencode(f"{name}={shlex.quote(value)}\n")) for name, value in pairs)
    return [*(value for each in found for _, value in each), *header_keys(filled.headers)]


def launch_of(filled: Definition, root: Path, own_folder: Path | None, key_variable: str | None) -> Launch:
    """With `own_folder` it is kept from the project, whose files could decide what `npx` or `python -m` runs."""
    folders = [Path(each) for each in os.environ.get("PATH", os.defpath).split(os.pathsep)]
    avoids_project = own_folder is not None and not Path.home().is_relative_to(root)
    path = [str(each) for each in folders if each.is_absolute() and not (avoids_project and each.is_relative_to(root))]
    usual = {"PATH": os.pathsep.join(path), "HOME": str(Path.home())}
    environment = inherited(["TMPDIR"], key_variable) | usual | filled.env
    if own_folder and not filled.cwd:
        own_folder.mkdir(parents=True, exist_ok=True)
    cwd = root / os.path.expanduser(filled.cwd) if filled.cwd else own_folder or root  # noqa: PTH111
    command = os.path.expanduser(filled.command)  # noqa: PTH111
    program = shutil.which(str(cwd / command) if os.sep in command else command, path=environment["PATH"])
    if program is None:
        hint = " Put its arguments in `args`." if " " in command else ""
        raise UsageError(f"There is no program {command!r}.{hint}")
    return Launch([program, *filled.args], environment, cwd)


def _named(definition: Definition) -> list[str]:
    return sorted({match[1] for text in _texts(definition) for match in _VARIABLE.finditer(text)} - {_PROJECT})


def _texts(definition: Definition) -> Iterator[str]:
    yield from (definition.command, *definition.args, definition.cwd, definition.url)
    yield from (*definition.env.values(), *definition.headers.values())


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
