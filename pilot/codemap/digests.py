"""Boils a file down to what ranking needs, in a few hundred bytes."""

import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from pilot.codemap.definitions import definitions
from pilot.codemap.generated import is_generated
from pilot.codemap.imports import references_in
from pilot.codemap.source import Source
from pilot.codemap.words import terms_of

BINARY = -1
GENERATED = -2

_LONGEST_TEXT = 400_000
_DEFINED = 0x80
"""The bit of a count that says the term is part of a name that the file defines."""


class Digest(NamedTuple):
    length: int
    """How many terms the file has, or BINARY, or GENERATED."""
    codes: bytes = b""
    """The code of each distinct term, in ascending order."""
    counts: bytes = b""
    references: str = ""
    """What the file imports, one to a line."""

    def hits(self, wanted: frozenset[int]) -> Iterator[tuple[int, int, bool]]:
        """For each wanted term that the file has: its code, its count, and whether a defined name holds it."""
        codes = array("I", self.codes)
        for code in wanted.intersection(codes):
            count = self.counts[bisect_left(codes, code)]
            yield code, count & ~_DEFINED, count >= _DEFINED


def code_of(term: str) -> int:
    return zlib.crc32(term.encode("utf-8", "surrogatepass"))


def digest_of(path: str, text: str | None) -> Digest:
    if text is None:
        return Digest(BINARY)
    if is_generated(path, text):
        return Digest(GENERATED)
    text = text[:_LONGEST_TEXT]
    terms = terms_of(text)
    defined = terms_of(" ".join(definition.name for definition in definitions(Source(path, text))))
    counts = {
        code_of(term): min(count, _DEFINED - 1) | (_DEFINED if term in defined else 0) for term, count in terms.items()
    }
    codes = sorted(counts)
    references = "\n".join(references_in(path, text))
    return Digest(terms.total(), array("I", codes).tobytes(), bytes(counts[code] for code in codes), references)
