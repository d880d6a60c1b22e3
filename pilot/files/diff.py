"""Which lines differ between two versions of a file."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from math import isqrt
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from pilot.files.file import File
from pilot.files.text import UNKNOWN, Text, as_unknown, decode_leniently

# The exact comparison needs a bit for each pair of lines: this is about 60 MB.
_MAX_LINE_PAIRS = 500_000_000


class Block(NamedTuple):
    """The `old` lines give way to the `new` ones. Both count from 0, and one may be empty."""

    old: range
    new: range


def changed_blocks(old: Sequence[str], new: Sequence[str]) -> list[Block]:
    """The differences, in order, with at least one common line between any two."""
    blocks = []
    i = j = 0
    for next_i, next_j in [*common_lines(old, new), (len(old), len(new))]:
        if (next_i, next_j) != (i, j):
            blocks.append(Block(range(i, next_i), range(j, next_j)))
        i, j = next_i + 1, next_j + 1
    return blocks


def common_lines(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The old and new index of each line that stays.

    Lines that occur once on each side anchor the comparison, which keeps it quick and keeps functions whole.
    """
    numbers: dict[str, int] = {}
    a = [numbers.setdefault(line, len(numbers)) for line in old]
    b = [numbers.setdefault(line, len(numbers)) for line in new]
    pairs: list[tuple[int, int]] = []
    i = j = 0
    for anchor_i, anchor_j in [*_anchors(a, b), (len(a), len(b))]:
        if anchor_i > i and anchor_j > j:
            pairs += ((i + x, j + y) for x, y in _longest_common(a[i:anchor_i], b[j:anchor_j]))
        pairs.append((anchor_i, anchor_j))
        i, j = anchor_i + 1, anchor_j + 1
    pairs.pop()
    if len(pairs) * 2 < min(len(a), len(b)):  # a moved anchor may have cut across many repeated lines
        pairs = max(pairs, list(_longest_common(a, b)), key=len)
    return _slid_down(a, b, pairs)


def comparable(*files: File) -> list[Text] | None:
    """The files as texts in one encoding, so that their lines can be mixed. None if they cannot be."""
    texts = [text for file in files if file.mode != "link" and (text := decode_leniently(file.data))]
    if len(texts) < len(files):
        return None
    # Plain ASCII fits whichever narrow encoding the others have.
    telling = [text for text in texts if text.bom or not text.content.isascii() or _is_wide(text)] or texts[:1]
    formats = {(text.encoding, text.bom) for text in telling}
    if len(telling) < len(texts) and any(text.bom or _is_wide(text) for text in telling):
        return None
    if len(formats) == 1:
        return [Text(text.content, telling[0].encoding, telling[0].bom) for text in texts]
    if (UNKNOWN, b"") in formats and not any(text.bom or _is_wide(text) for text in texts):
        return [as_unknown(file.data) for file in files]
    return None


def _is_wide(text: Text) -> bool:
    return text.encoding.startswith(("utf-16", "utf-32"))


def _anchors(a: list[int], b: list[int]) -> list[tuple[int, int]]:
    """The longest series of unique lines that is in the same order on both sides."""
    in_a, in_b = Counter(a), Counter(b)
    place_in_b = {line: j for j, line in enumerate(b) if in_a[line] == in_b[line] == 1}
    tails: list[int] = []
    previous: dict[int, int | None] = {}
    for j in (place_in_b[line] for line in a if line in place_in_b):
        length = bisect_left(tails, j)
        previous[j] = tails[length - 1] if length else None
        tails[length : length + 1] = [j]
    place_in_a = {line: i for i, line in enumerate(a)}
    series = []
    last = tails[-1] if tails else None
    while last is not None:
        series.append((place_in_a[b[last]], last))
        last = previous[last]
    return series[::-1]


def _longest_common(a: list[int], b: list[int]) -> Iterator[tuple[int, int]]:
    pieces = isqrt(len(a) * len(b) // _MAX_LINE_PAIRS) + 1
    for piece in range(pieces):
        i, j = len(a) * piece // pieces, len(b) * piece // pieces
        part_a, part_b = a[i : len(a) * (piece + 1) // pieces], b[j : len(b) * (piece + 1) // pieces]
        for run in LCSseq.editops(part_a, part_b).as_matching_blocks():
            yield from ((i + run.a + step, j + run.b + step) for step in range(run.size))


def _slid_down(a: list[int], b: list[int], pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Among equal lines, puts an insertion or removal last, so that the same edit always gives the same block."""
    slid = []
    i = j = 0
    for pair in pairs:
        i, j = (i, j) if (pair[0] == i or pair[1] == j) and a[i] == b[j] else pair
        slid.append((i, j))
        i, j = i + 1, j + 1
    return slid
