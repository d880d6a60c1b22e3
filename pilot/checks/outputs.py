"""What a step got from the app: whether it is as expected, and what later steps may use of it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from pilot.base.data import Data
from pilot.checks.environment import Unmet
from pilot.checks.fixtures import Fixtures
from pilot.checks.results.evidence import shorten
from pilot.checks.results.matching import matches, search
from pilot.checks.script.values import PLACEHOLDER, quoted
from pilot.schema.examples import Match, Remember

D = TypeVar("D", bound=Data)
_WANTED: dict[Match, str] = {"lacks": "no ", "same_as": "the same as "}


@dataclass(frozen=True)
class Output:
    text: str = ""
    headers: Sequence[tuple[str, str]] = ()
    content: bytes | None = None
    """The bytes behind the text, where those are known."""

    def header(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key.lower() == name.lower()]


def mismatch(match: Match, expected: str, output: Output, fixtures: Fixtures, where: str = "") -> str:
    """What is wrong with the output, or nothing."""
    if match != "same_as":
        fits = matches(match, expected, output.text)
    elif output.content is None:
        fits = output.text == fixtures.content(expected).decode(errors="replace")
    else:
        fits = output.content == fixtures.content(expected)
    if fits:
        return ""
    wanted = _WANTED.get(match, "") + quoted(shorten(expected.rstrip(), 60))
    return f"expected {wanted}{where}, got {quoted(shorten(output.text.rstrip(), 120))}"


def header_mismatch(name: str, match: Match, expected: str, output: Output, fixtures: Fixtures) -> str:
    values = output.header(name)
    if not values and match != "lacks" and (match, expected) != ("exact", ""):
        return f"expected the header {name}, and there is none"
    # "text/csv" is right for "text/csv; charset=utf-8".
    if match == "exact" and any(expected in (value, value.partition(";")[0], value.strip('"')) for value in values):
        return ""
    return mismatch(match, expected, Output(", ".join(values)), fixtures, f" in the header {name}")


class Memory:
    """The values that {{name}} can stand for. One that was remembered by name outlasts the fields of responses."""

    def __init__(self) -> None:
        self.latest = Output()
        self.named: dict[str, str] = {}
        self._fields: dict[str, str] = {}

    def note_fields(self, body: str) -> None:
        self._fields |= _fields(body)

    def remember(self, step: Remember) -> None:
        if step.source == "pattern":
            value = search(step.key, self.latest.text)
        elif step.source == "header":
            value = next(iter(self.latest.header(step.key)), None)
        else:
            value = _fields(self.latest.text).get(step.key)
        if value is None:
            lacking = "match for" if step.source == "pattern" else step.source
            raise Unmet(f"the output has no {lacking} {step.key} to remember", {"Got": self.latest.text})
        self.named[step.name] = value

    def filled(self, step: D) -> D:
        """The step with its placeholders replaced. A name that is not known stays as it is."""
        is_pattern = getattr(step, "match", "") == "pattern"
        return step.but(**{name: self._filled(value, is_pattern and name == "output") for name, value in step})

    def _filled(self, value: object, escaping: bool) -> object:
        def known(placeholder: re.Match[str]) -> str:
            text = self.named.get(placeholder[1], self._fields.get(placeholder[1], placeholder[0]))
            return re.escape(text) if escaping else text

        if isinstance(value, str):
            return PLACEHOLDER.sub(known, value)
        if isinstance(value, tuple):
            return tuple(self._filled(each, escaping) for each in value)
        return self.filled(value) if isinstance(value, Data) else value


def _fields(text: str) -> dict[str, str]:
    with suppress(ValueError, RecursionError):
        return dict(_leaves(json.loads(text), ""))
    return {}


def _leaves(value: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)
