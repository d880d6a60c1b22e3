"""A file's text by byte offsets, as tree-sitter counts, and the definitions found in it."""

import posixpath
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["class", "function", "method", "type", "variable", "suite", "test", "heading"]

_LONGEST_SIGNATURE = 200


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    kind: Kind
    signature: str
    start: int
    end: int
    body: tuple[int, int] | None = None
    """What follows the colon in Python; elsewhere the block with its braces, or an arrow function's expression."""


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.suffix = suffix_of(path)
        self.text = text
        self.data = text.encode("utf-8", "surrogatepass")

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines(): a form feed ends no line for an interpreter or an editor.
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.data.split(b"\n"))]

    def line_at(self, offset: int) -> int:
        """The number, from one, of the line that holds this byte."""
        return bisect_right(self.line_starts, offset)

    def between(self, start: int, end: int | None = None) -> str:
        return self.data[start:end].decode("utf-8", "surrogatepass")


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def as_signature(header: str) -> str:
    """The start of a definition as one bounded line."""
    line = " ".join(header[: _LONGEST_SIGNATURE * 10].split())
    line = line.replace("( ", "(").replace(", )", ")").replace(" )", ")").rstrip("{:;, ")
    return line if len(line) <= _LONGEST_SIGNATURE else line[: _LONGEST_SIGNATURE - 3] + "..."
