"""Tells one failure from another, and progress from damage."""

import re
from collections.abc import Sequence
from typing import Literal

from pilot.base.data import digest
from pilot.checks.results.evidence import error_lines, timeless
from pilot.schema.checks import Result

Comparison = Literal["cured", "better", "same", "worse"]

_POSITIONS = re.compile(r"(?<=\bline )\d+|(?<=[a-z]):\d+(?::\d+)?|\b[0-9a-f]{8}-[0-9a-f-]{27}\b")
_JEST_VALUES = re.compile(r"^ +(?:Expected|Received)[\w ]*: .*", re.MULTILINE)
_LOAD_ERROR = re.compile(r"(?:(?!::).)*(?:\.(?:py|[cm]?[jt]sx?)|\._FailedTest\..*|\.setUp(?:Class|Module))")
_DOES_NOT_COMPILE = re.compile(
    r"^[E ]*(?:SyntaxError|IndentationError|TabError|ModuleNotFoundError|ImportError)\b"
    r"|^error: could not compile|\[build failed\]|\berror TS\d+",
    re.MULTILINE,
)
_POSITION_IN_EXAMPLE = re.compile(r"(?:Run|Request|Step) (\d+) of (\d+):")
_POSITION_IN_SETUP = re.compile(r"Before step (\d+) of \d+((?:, set-up \S+, step \d+ of \d+)+):")


def signature(results: Sequence[Result]) -> str:
    """Equal for the same errors, even when the code around them has changed. Empty when nothing fails."""
    parts = []
    for result in sorted(results, key=lambda result: result.check):
        if result.status == "failed":
            errors = sorted({*error_lines(result.evidence), *_JEST_VALUES.findall(result.evidence)}) or [
                result.evidence
            ]
            stage = str(_stage(result))
            parts += [result.check, stage, *sorted(_failed_tests(result)), _POSITIONS.sub("", "\n".join(errors))]
    return digest(timeless("\n".join(parts))) if parts else ""


def failing(results: Sequence[Result]) -> frozenset[str]:
    """The ids of the failing tests where they are known, and otherwise of the failing checks."""
    failed = [result for result in results if result.status == "failed"]
    return frozenset(name for result in failed for name in _failed_tests(result) or [result.check])


def compare(before: Sequence[Result], after: Sequence[Result]) -> Comparison:
    """What an edit did. It is "better" when it mends something and breaks nothing."""
    earlier = {result.check: result for result in before}
    pairs = [(earlier[result.check], result) for result in after if result.check in earlier]
    if any(_broke(old, new) for old, new in pairs):
        return "worse"
    cured = {new.check for old, new in pairs if _cured(old, new)}
    if not failing(after) and all(result.check in cured for result in before if result.status == "failed"):
        return "cured"
    return "better" if any(old.status == "failed" and _advanced(old, new) for old, new in pairs) else "same"


def fails_at_last_step(result: Result) -> bool:
    position = _POSITION_IN_EXAMPLE.match(result.summary)
    return result.status == "failed" and position is not None and position[1] == position[2]


def _failed_tests(result: Result) -> set[str]:
    return {test for test, status in result.tests.items() if status == "failed"}


def _load_errors(result: Result) -> set[str]:
    """Failures of a whole file or class, which hide the tests inside it."""
    return set(filter(_LOAD_ERROR.fullmatch, _failed_tests(result)))


def _mended(test: str, new: Result) -> bool:
    if not _LOAD_ERROR.fullmatch(test):
        return new.tests.get(test) == "passed"
    owner = re.sub(r"^.*\._FailedTest\.|\.setUp(?:Class|Module)$", "", test)
    inside = [status for name, status in new.tests.items() if f"{owner}::" in name or f"{owner}." in name]
    return test not in new.tests and any(status != "skipped" for status in inside)


def _cured(old: Result, new: Result) -> bool:
    return new.status == "passed" and all(_mended(test, new) for test in _failed_tests(old))


def _stage(result: Result) -> float:
    """How far a failed check got: 0 when the code does not load, and otherwise the step that failed."""
    if _DOES_NOT_COMPILE.search(result.evidence) and not result.tests:
        return 0
    if in_setup := _POSITION_IN_SETUP.match(result.summary):
        # A set-up's steps lie between the example's own.
        stage, share = int(in_setup[1]) - 1.0, 1.0
        for number, total in re.findall(r"step (\d+) of (\d+)", in_setup[2]):
            share /= int(total) + 1
            stage += int(number) * share
        return stage
    position = _POSITION_IN_EXAMPLE.match(result.summary)
    return int(position[1]) if position else 1


def _broke(old: Result, new: Result) -> bool:
    passed = {test for test, status in old.tests.items() if status == "passed"}
    if any(new.tests.get(test, "passed") != "passed" for test in passed):
        return True
    if new.status != "failed" or old.status == "not_run":
        return False
    if old.status == "passed":
        return True
    if not old.tests:
        return not new.tests and _stage(new) < _stage(old)
    if not new.tests:
        return bool(old.tests.keys() - _load_errors(old))
    return bool(_load_errors(new) - _load_errors(old))


def _advanced(old: Result, new: Result) -> bool:
    if new.status == "not_run":
        return False
    if failed := _failed_tests(old):
        return any(_mended(test, new) for test in failed)
    if new.status == "passed":
        return True
    if new.tests:
        return not old.tests and ("passed" in new.tests.values() or (_stage(old) == 0 and not _load_errors(new)))
    return _stage(new) > _stage(old)
