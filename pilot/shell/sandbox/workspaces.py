"""Finds the uv, pnpm, npm, Yarn or Bun workspace that a project is a member of."""

import json
import re
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pilot.shell.sandbox.git_layout import find_layout

Ecosystem = Literal["python", "node"]
ReadText = Callable[[str], str]
"""Gives a file of one folder by its name, and "" for a missing one."""

_PNPM_PACKAGES = re.compile(r"^packages *:(?: *\[[^\]]*\]|.*(?:\n(?:[ \t#-].*)?)*)", re.MULTILINE)
_GLOB_PARTS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", ",": "|", "}": ")"}


def member_patterns(ecosystem: Ecosystem, read: ReadText) -> list[str]:
    """The globs by which a workspace's root names its members. One that begins with `!` excludes."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        if ecosystem == "python":
            table = tomllib.loads(read("pyproject.toml"))["tool"]["uv"]["workspace"]
            return [*map(str, table["members"]), *(f"!{each}" for each in table.get("exclude", ()))]
        if listed := _PNPM_PACKAGES.search(read("pnpm-workspace.yaml")):
            items = re.split(r"\n\s*- |^\s*\[|,(?![^{]*\})|\]\s*$", re.sub(r"#.*", "", listed[0].partition(":")[2]))
            return [pattern for item in items if (pattern := item.strip().strip("'\""))]
        declared = json.loads(read("package.json"))["workspaces"]
        return list(map(str, declared["packages"] if isinstance(declared, dict) else declared))
    return []


def is_member(folder: str, patterns: Sequence[str]) -> bool:
    """`folder` is a path from the workspace's root."""
    matching = [pattern for pattern in patterns if _matches(folder, pattern.removeprefix("!"))]
    return bool(matching) and not any(pattern.startswith("!") for pattern in matching)


def workspace_root(project: Path, ecosystem: Ecosystem) -> Path | None:
    """None unless a folder above the project names it as a member."""
    for folder in folders_below_home(project):
        if is_member(project.relative_to(folder).as_posix(), member_patterns(ecosystem, text_reader(folder))):
            return folder
    return None


def workspace_roots(project: Path) -> list[Path]:
    return list(filter(None, [workspace_root(project, "python"), workspace_root(project, "node")]))


def folders_around(project: Path) -> list[Path]:
    """From the project's parent up to the root of its repository or workspace."""
    above, layout = folders_below_home(project), find_layout(project)
    tops = [*workspace_roots(project), *([layout.top] if layout and layout.top in above else [])]
    return [folder for folder in above if any(map(folder.is_relative_to, tops))]


def folders_below_home(project: Path) -> list[Path]:
    """Its parents, nearest first, apart from the home folder and those that hold it."""
    home = Path.home().resolve()
    return [folder for folder in project.parents if not home.is_relative_to(folder)]


def text_reader(folder: Path) -> ReadText:
    def read(name: str) -> str:
        with suppress(OSError):
            if (folder / name).is_file():
                return (folder / name).read_text("utf-8-sig", "replace")
        return ""

    return read


def _matches(folder: str, glob: str) -> bool:
    parts = re.findall(r"\*\*/?|.", glob.removeprefix("./").rstrip("/"))
    with suppress(re.error):
        return re.fullmatch("".join(_GLOB_PARTS.get(part, re.escape(part)) for part in parts), folder) is not None
    return False
