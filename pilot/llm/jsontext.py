"""Finds JSON in a model's prose. It forgives only what has one possible meaning, and never closes a bracket."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import JsonValue

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = r"//[^\n]*|/\*.*?\*/|(?<=\s)#[^\n]*"
_TOKEN = re.compile(rf'(?P<string>{_STRING})|(?P<comment>{_COMMENT})|(?P<end>"|```)|[\w.+-]+|\S', re.DOTALL)
_START = re.compile(r"""(?:\[\s*+){0,8}\{\s*(?:["'}]|//|/\*|#|\w+\s*:|$)""")
_ELISION = re.compile(r"\W*(\.\.\.|…)")


@dataclass(frozen=True)
class Found:
    """An outermost object, or a list of them. With an `error`, it was meant as JSON but cannot be read."""

    end: int
    value: JsonValue = None
    error: str | None = None


def find_json(text: str) -> Iterator[Found]:
    position = 0
    while start := _START.search(text, position):
        found = read_json(text, start.start())
        yield found
        position = found.end


def read_json(text: str, start: int) -> Found:
    """Read the value that opens at `start`."""
    kept: list[str] = []
    depth, elided = 0, False
    for match in _TOKEN.finditer(text, start):
        token = match[0]
        if match["end"]:
            # What is nested in an unfinished value is no answer, so look again only after its code block.
            return Found(match.end() if token == "```" else len(text), error="it ends before its brackets are closed")
        if match["comment"]:
            elided = elided or bool(_ELISION.match(token))
            continue
        if token in ("}", "]") and kept[-1] == "," and kept[-2] not in ("{", "[", ","):
            kept.pop()
        kept.append(token)
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        if depth == 0:
            if elided:
                return Found(match.end(), error="a comment stands for parts that were left out")
            return _decode(" ".join(kept), match.end())
    return Found(len(text), error="it ends before its brackets are closed")


def _decode(source: str, end: int) -> Found:
    try:
        return Found(end, json.loads(source, strict=False, object_pairs_hook=_without_conflicts))
    except json.JSONDecodeError as error:
        return Found(end, error=f"{error.msg} near `{source[max(0, error.pos - 30) : error.pos + 30]}`")
    except (ValueError, RecursionError) as error:
        return Found(end, error=str(error))


def _without_conflicts(pairs: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    fields: dict[str, JsonValue] = {}
    for name, value in pairs:
        if fields.setdefault(name, value) is not value and fields[name] != value:
            raise ValueError(f"the field {name!r} appears twice")
    return fields
