"""Which paths Pilot leaves alone: what git ignores, what `.pilotignore` names, and what tools generate."""

import os
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from pilot.files.file import Reader

RULE_FILES = (".gitignore", ".pilotignore")
_NEVER_SOURCE = frozenset(
    {".git", ".pilot", ".venv", "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"}
)


class Ignore:
    """The rules of one tree. `read` supplies its rule files; `inherited` are git's rules from outside it."""

    def __init__(self, read: Reader, inherited: bytes = b"") -> None:
        self._read = read
        self._inherited = inherited
        self._rules: dict[str, tuple[tuple[str, bytes], ...]] = {}

    def covers(self, path: str) -> bool:
        """Whether this file, or a folder above it, is ignored."""
        folder = ""
        *folders, last = path.split("/")
        for name in folders:
            if self.skips(folder, name, is_folder=True):
                return True
            folder += name + "/"
        return self.skips(folder, last, is_folder=False)

    def skips(self, folder: str, name: str, *, is_folder: bool) -> bool:
        """Whether one entry of a folder is ignored. `folder` is empty or ends in a slash."""
        if name.lower() in _NEVER_SOURCE:
            return True
        path = folder + name + ("/" if is_folder else "")
        for prefix, text in self.rules(folder):
            verdict = _spec(text).check_file(path[len(prefix) :]).include
            if verdict is not None:
                return verdict
        return False

    def rules(self, folder: str) -> tuple[tuple[str, bytes], ...]:
        """The rule files that bear on a folder, strongest first, each with the folder that holds it."""
        if folder not in self._rules:
            if folder:
                above = self.rules(folder[: folder.rfind("/", 0, -1) + 1])
            else:
                above = (("", self._inherited),) if self._inherited else ()
            files = (self._read(folder + name) for name in reversed(RULE_FILES))
            self._rules[folder] = (*((folder, file.data) for file in files if file and file.mode != "link"), *above)
        return self._rules[folder]


def inherited_rules(files: Iterable[tuple[Path, str]]) -> bytes:
    """Rule files from outside a project, each with the project's path below it, as if they stood in its root."""
    lines: list[bytes] = []
    for file, place in files:
        with suppress(OSError):
            text = file.read_bytes() if file.is_file() else b""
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
    encoding = "utf-16" if text.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return GitIgnoreSpec.from_lines(filter(_is_pattern, text.decode(encoding, "replace").splitlines()))


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
