"""Which paths Pilot leaves alone: what git ignores, what `.pilotignore` names, and what tools generate."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pathspec import GitIgnoreSpec

from pilot.files.file import Reader
from pilot.files.rule_text import rule_lines

RULE_FILES = (".gitignore", ".pilotignore")
NEVER_SOURCE = frozenset(
    {".git", ".pilot", ".venv", "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"}
)
_RuleFiles: TypeAlias = tuple[tuple[str, bytes], ...]


class Rules(NamedTuple):
    """The rule files that bear on a folder, strongest first, each with the folder that holds it."""

    pilots: _RuleFiles
    gits: _RuleFiles


class Ignore:
    """The rules of one tree. `read` supplies its rule files; `inherited` are git's rules from outside it.

    As in git, its rules pass over a path that `is_tracked`. Those of a `.pilotignore` come first, and spare nothing.
    """

    def __init__(self, read: Reader, inherited: bytes = b"", is_tracked: Callable[[str], bool] | None = None) -> None:
        self._read = read
        self._inherited = inherited
        self._is_tracked = is_tracked
        self._rules: dict[str, Rules] = {}
        self._shut = {"": False}

    def covers(self, path: str) -> bool:
        """Whether this file, or a folder above it, is ignored. A path that ends in a slash is a folder."""
        folder = ""
        *folders, last = path.split("/")
        for name in folders:
            if self.skips(folder, name, is_folder=True):
                return True
            folder += name + "/"
        return bool(last) and self.skips(folder, last, is_folder=False)

    def skips(self, folder: str, name: str, *, is_folder: bool) -> bool:
        """Whether one entry of a folder is ignored. `folder` is empty or ends in a slash."""
        if name.lower() in NEVER_SOURCE:
            return True
        path = folder + name + ("/" if is_folder else "")
        if (verdict := _verdict(self.rules(folder).pilots, path)) is not None:
            return verdict
        if not self._git_ignores(folder, path):
            return False
        return not (self._is_tracked and self._is_tracked(path))

    def rules(self, folder: str) -> Rules:
        if folder not in self._rules:
            if folder:
                above = self.rules(_above(folder))
            else:
                above = Rules((), (("", self._inherited),) if self._inherited else ())
            gits, pilots = (self._rule_file(folder, name) for name in RULE_FILES)
            self._rules[folder] = Rules(pilots + above.pilots, gits + above.gits)
        return self._rules[folder]

    def _git_ignores(self, folder: str, path: str) -> bool:
        """An ignored folder is entered for the files that git tracks in it. No rule can uncover the others."""
        if folder not in self._shut:
            is_uncovered = _verdict(self.rules(_above(folder)).pilots, folder) is False
            self._shut[folder] = not is_uncovered and self._git_ignores(_above(folder), folder)
        return self._shut[folder] or bool(_verdict(self.rules(folder).gits, path))

    def _rule_file(self, folder: str, name: str) -> _RuleFiles:
        file = self._read(folder + name)
        return ((folder, file.data),) if file and file.mode != "link" else ()


def _above(folder: str) -> str:
    return folder[: folder.rfind("/", 0, -1) + 1]


def _verdict(files: _RuleFiles, path: str) -> bool | None:
    for prefix, text in files:
        if (verdict := _spec(text).check_file(path[len(prefix) :]).include) is not None:
            return verdict
    return None


def inherited_rules(files: Iterable[tuple[Path, str]]) -> bytes:
    """Rule files from outside a project, each with the project's path below it, as if they stood in its root."""
    lines: list[bytes] = []
    for file, place in files:
        with suppress(OSError):
            text = os.fsencode("\n".join(rule_lines(file.read_bytes() if file.is_file() else b"")))
            if place == ".":
                lines.append(text)
            # Rules that ignore the whole project would leave nothing to work on.
            elif not Ignore(lambda _: None, text).covers(f"{place}/file"):
                lines += [rule for line in text.splitlines() for rule in _moved_down(line, os.fsencode(place))]
    return b"\n".join(lines)


def _moved_down(line: bytes, place: bytes) -> list[bytes]:
    """The rule as it applies inside the folder `place`, if it does."""
    if line.startswith(b"#") or b"/" not in line.rstrip(b"/ "):
        return [line]
    sign = b"!" if line.startswith(b"!") else b""
    parts = line.removeprefix(sign).removeprefix(b"/").split(b"/")
    for name in place.split(b"/"):
        if parts[0] == b"**":
            break
        if not fnmatchcase(name, parts.pop(0)) or not any(parts):
            return []
    return [sign + b"/" + b"/".join(parts)]


@lru_cache(maxsize=512)
def _spec(text: bytes) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_pattern, rule_lines(text)))


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
