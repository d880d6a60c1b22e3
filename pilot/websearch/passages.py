"""Picks from a page's text the few paragraphs that bear on an error."""

from collections.abc import Iterator
from textwrap import wrap

from pilot.codemap.words import relevance

_FENCE = "```"
_GAP = "\n\n[...]\n\n"
_FOLLOWERS = (0.7, 0.5, 0.3)
"""A cure follows the error that it answers, often in other words: the next blocks inherit these shares of a score."""


def relevant_text(text: str, query: str, characters: int) -> str:
    """The best blocks that fit, in the page's order; empty if none shares a word with the query."""
    blocks = list(dict.fromkeys(piece for block in _blocks(text) for piece in _cut(block, characters // 2)))
    own = relevance(blocks, query)
    scores = list(own)
    for index, score in enumerate(own):
        for follower, share in zip(range(index + 1, len(blocks)), _FOLLOWERS, strict=False):
            scores[follower] = max(scores[follower], own[follower] + score * share)
    chosen, room = [], characters
    for index in sorted(range(len(blocks)), key=lambda index: -scores[index]):
        if scores[index] > 0 and len(blocks[index]) + len(_GAP) <= room:
            room -= len(blocks[index]) + len(_GAP)
            chosen.append(index)
    pieces = [("\n\n" if index - 1 in chosen else _GAP) + blocks[index] for index in sorted(chosen)]
    return "".join(pieces).removeprefix(_GAP)


def _blocks(text: str) -> Iterator[list[str]]:
    """Paragraphs and whole code blocks, as lines."""
    block: list[str] = []
    fenced = False
    for line in text.split("\n"):
        is_fence = line.lstrip().startswith(_FENCE) and line.count(_FENCE) == 1
        if fenced and not is_fence:
            block.append(line)
        elif is_fence or not line.strip():
            yield block
            fenced = is_fence and not fenced
            block = [_FENCE] if fenced else []
        else:
            block.append(line.rstrip())
    yield block


def _cut(block: list[str], size: int) -> Iterator[str]:
    """The block in pieces of about this size. Each piece of code gets fences of its own, so none is left open."""
    is_code = block[:1] == [_FENCE]
    pieces = [""]
    for line in block[is_code:]:
        for part in _wrapped(line, size):
            if len(pieces[-1]) + len(part) > size:
                pieces.append("")
            pieces[-1] += f"{part}\n"
    for piece in filter(str.strip, pieces):
        yield f"{_FENCE}\n{piece}{_FENCE}" if is_code else piece.rstrip()


def _wrapped(line: str, size: int) -> list[str]:
    if len(line) <= size:
        return [line]
    # In slices, since wrapping one enormous word takes quadratic time.
    return [part for start in range(0, len(line), size * 20) for part in wrap(line[start : start + size * 20], size)]
