"""Takes a test command apart, so that what a failing test would keep from running can still be run."""

import re
from pathlib import Path
from typing import NamedTuple

from pilot.checks.suite.frameworks import Framework, package_scripts

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\`$]|\$(?!\())*"|\\.|\d*>&\d|&>""")
_NOT_A_CHAIN = re.compile(r"[;|()`{}#\n]|(?<!&)&(?!&)|sh -\w*c\b|\beval\b")
_SETS_THE_SCENE = re.compile(r"(?:cd|export|source|\.|set|unset|umask|ulimit)\s|(?:\w+=\S*\s*)+$")
_PLAIN_SCRIPT = re.compile(r"(?:npm|pnpm|yarn)\s+(?:(?:-s|--silent)\s+)?(?:run\s+)?([\w:-]+)(?:\s+(?:-s|--silent))?")
_ANY_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn)\s")
_PYTEST_STOPPED = re.compile(r"^!+ (?:stopping after|Interrupted|xdist\.|_pytest\.outcomes\.Exit).* !+$", re.MULTILINE)
_BAIL = r"\s(?:--bail|-b)(?:[= ]\d+)?(?!\S)"
_STOPPING_FLAGS = {"unittest": r"\s(?:--failfast|-[vqbc]*f[vqbc]*)(?!\S)", "jest": _BAIL, "vitest": _BAIL}
_SETTINGS_THAT_BAIL = re.compile(rb"""\bbail["']?\s*:\s*(?!0|false|\s)""")


class Link(NamedTuple):
    """One of the commands that `&&` joins."""

    text: str
    command: str
    """With the `cd` and `export` that came before it."""


def links_of(command: str, root: Path) -> list[Link] | None:
    """None for a command that is more than a chain, so that nobody can say which of its parts ran."""
    parts = _parts(command.strip(), package_scripts(root))
    if parts is None:
        return None
    links, scene = [], list[str]()
    for part in parts:
        if _SETS_THE_SCENE.match(_blanked(part)):
            scene.append(part)
        else:
            links.append(Link(part, " && ".join([*scene, part])))
    return links


def _parts(command: str, scripts: dict[str, str]) -> list[str] | None:
    """A package's script gives way to its own parts, and to those of the scripts before and after it."""
    parts = _split(command)
    if parts is None or not scripts or not _ANY_SCRIPT.search(command):
        return parts
    found: list[str] = []
    for part in parts:
        named = _PLAIN_SCRIPT.fullmatch(part)
        if named and named[1] in scripts:
            names = [name for name in (f"pre{named[1]}", named[1], f"post{named[1]}") if name in scripts]
            inner = _split(" && ".join(scripts[name] for name in names))
            # A `cd` within a script ends with it, and one before it leads to another package's scripts.
            if inner is None or (len(parts) > 1 and any(map(_SETS_THE_SCENE.match, [*parts, *inner]))):
                return None
            found += inner
        else:
            found.append(part)
    return found


def _split(command: str) -> list[str] | None:
    blanked = _blanked(command)
    if _NOT_A_CHAIN.search(blanked):
        return None
    joints = [match.span() for match in re.finditer("&&", blanked)]
    starts, stops = [0, *(stop for _, stop in joints)], [*(start for start, _ in joints), len(command)]
    return [command[start:stop].strip() for start, stop in zip(starts, stops, strict=True)]


def _blanked(command: str) -> str:
    """Of the same length, without the quotes and redirections in which `&` and `;` join nothing."""
    return _QUOTED.sub(lambda match: "_" * len(match[0]), command)


def stopped_early(framework: Framework, output: str, root: Path) -> bool:
    """Whether a runner that met a failure may have left tests out."""
    if framework.name == "pytest":
        return bool(_PYTEST_STOPPED.search(output))
    flags = _STOPPING_FLAGS.get(framework.name)
    if flags and re.search(flags, f"{framework.command} {framework.script}"):
        return True
    if framework.name not in ("jest", "vitest"):
        return False
    settings = [root / "package.json", *root.glob("jest.config.*"), *root.glob("vite*.config.*")]
    return any(file.is_file() and _SETTINGS_THAT_BAIL.search(file.read_bytes()) for file in settings)


def has_further_commands(framework: Framework) -> bool:
    """Whether the script behind a package manager's command is more than its runner."""
    return len(_split(framework.script) or ()) != 1


def to_the_end(framework: Framework) -> Framework:
    """The same run, told not to stop at a failure."""
    if framework.name == "pytest":
        return framework.with_arguments(["--maxfail=0", "--continue-on-collection-errors"])
    flags = _STOPPING_FLAGS.get(framework.name)
    return Framework(framework.name, re.sub(flags, "", framework.command), framework.script) if flags else framework
