"""Compares what an app gave with what an example expects."""

import json
import subprocess
import sys

from pilot.checks.environment import FaultyExample
from pilot.schema.examples import Match

PATTERN_SECONDS = 3.0
_SEARCH = """
import json, re, signal, sys
signal.alarm(30)
pattern, text = json.load(sys.stdin)
found = re.search(pattern, text)
print(json.dumps(found and (found[1] if found.re.groups and found[1] is not None else found[0])))
"""


def matches(match: Match, expected: str, actual: str) -> bool:
    expected, actual = expected.replace("\r\n", "\n"), actual.replace("\r\n", "\n")
    if match == "exact":
        return _trimmed(expected) == _trimmed(actual)
    if match == "contains":
        return expected.rstrip("\n") in actual
    if match == "pattern":
        return search(expected, actual) is not None
    if match == "lacks":
        return expected.rstrip("\n") not in actual
    try:
        wanted = json.loads(expected)
    except (ValueError, RecursionError) as error:
        raise FaultyExample(f"its expected output is not JSON ({error})") from error
    try:
        return _holds(wanted, json.loads(actual))
    except (ValueError, RecursionError):
        return False


def _trimmed(text: str) -> list[str]:
    return [line.rstrip() for line in text.rstrip().split("\n")]


def search(pattern: str, text: str) -> str | None:
    """The first group, or else the whole match. `re` cannot be interrupted, so it runs in a process that can."""
    try:
        searched = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _SEARCH],
            input=json.dumps([pattern, text]),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATTERN_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise FaultyExample("its pattern takes too long to match") from None
    if searched.returncode:
        reason = searched.stderr.strip().rpartition("\n")[2].partition(": ")[2]
        raise FaultyExample(f"its pattern is not a valid regex ({reason})")
    found: str | None = json.loads(searched.stdout)
    return found


def _holds(wanted: object, got: object) -> bool:
    """Equality, except that objects may have further keys."""
    if isinstance(wanted, dict):
        return isinstance(got, dict) and all(key in got and _holds(value, got[key]) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(got, list) and len(wanted) == len(got) and all(map(_holds, wanted, got))
    return wanted == got and isinstance(wanted, bool) == isinstance(got, bool)
