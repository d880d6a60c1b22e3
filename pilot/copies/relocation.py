"""Rewrites the paths that tie a link, a script or an editable install to one folder."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

_LONGEST_SHEBANG = 127
_SHEBANG = re.compile(
    rb"#!/bin/sh\n'''exec' (?P<quote>['\"]?)(?P<wrapped>/.*/python[\d.]*)(?P=quote) \"\$0\" \"\$@\"\n' '''\n"
    rb"|#!(?P<plain>/.*/python[\d.]*)\n"
)


class Relocation:
    """From each key of `moves` to its value."""

    def __init__(self, moves: Mapping[Path, Path]) -> None:
        self.moves = dict(sorted(moves.items(), key=lambda move: -len(move[0].parts)))
        plain = {os.fsencode(old): os.fsencode(new) for old, new in self.moves.items()}
        addresses = {f"file://{quote(old)}".encode(): f"file://{quote(new)}".encode() for old, new in plain.items()}
        self._texts = addresses | plain
        self._named = re.compile(rb"(?<![\w.-])(?:%s)(?![\w.-])" % (b"|".join(map(re.escape, self._texts)) or b"(?!)"))

    def reversed(self) -> "Relocation":
        return Relocation({new: old for old, new in self.moves.items()})

    def path(self, path: str) -> str:
        for old, new in self.moves.items():
            if f"{path}/".startswith(f"{old}/"):
                return str(new) + path.removeprefix(str(old))
        return path

    def link(self, place: str, target: str) -> str:
        """What a link at `place` must say, once moved, to lead to the same thing."""
        folder = os.path.dirname(place)
        led_to = os.path.normpath(os.path.join(folder, target))
        moved = self.path(led_to)
        still_leads_there = os.path.normpath(os.path.join(self.path(folder), target)) == moved
        return target if still_leads_there else moved

    def text(self, content: bytes) -> bytes:
        if b"\0" in content or not self._named.search(content):
            return content
        if (shebang := _SHEBANG.match(content)) and self._named.match(python := shebang["wrapped"] or shebang["plain"]):
            return _shebang(self._replaced(python)) + self._replaced(content[shebang.end() :])
        return self._replaced(content)

    def _replaced(self, content: bytes) -> bytes:
        return self._named.sub(lambda found: self._texts[found[0]], content)


def _shebang(python: bytes) -> bytes:
    """The kernel takes no long path there, and none with a space. The other form is both shell and Python."""
    if b" " not in python and len(python) < _LONGEST_SHEBANG - 2:
        return b"#!%s\n" % python
    return b"#!/bin/sh\n'''exec' %s \"$0\" \"$@\"\n' '''\n" % os.fsencode(shlex.quote(os.fsdecode(python)))
