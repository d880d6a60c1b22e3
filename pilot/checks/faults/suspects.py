"""Ranks the functions in which a failure most likely lies. No model is involved."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache

from pilot.checks.environment import CheckEnv
from pilot.checks.faults.spectrum import Line, Spectrum, measure
from pilot.checks.faults.tracebacks import frames
from pilot.checks.stack_detection import is_test_file
from pilot.codemap.symbols import Symbol, symbols_of
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.file import Reader
from pilot.schema.checks import Check, Result, ShellCheck, Stack, SuiteCheck, Suspect

MOST_SUSPECTS = 10
_TRACEBACK_WEIGHT = 0.3
_NAME_WEIGHT = 0.1
_NEARBY_LINES = 5


def locate_fault(
    copies: Copies,
    source: Source,
    stack: Stack,
    check: Check,
    result: Result,
    *,
    timeout: float,
    variables: Mapping[str, str] = {},
) -> list[Suspect]:
    """The likeliest first. A pytest check is run once more, to see which lines each test runs."""
    if result.status != "failed":
        return []
    sources = {path for path in source.tree if not is_test_file(path)}
    failing = [test for test, status in result.tests.items() if status == "failed"]
    around = _finder(lambda path: source.read(source.tree[path]))
    clues: dict[Suspect, list[tuple[float, str]]] = defaultdict(list)
    for line, depth in sorted(frames(result.evidence, sources).items(), key=lambda frame: frame[1]):
        if around(line) not in clues:
            role = "leads to the error" if depth else "is nearest to the error"
            clues[around(line)].append((_TRACEBACK_WEIGHT / (depth + 1), f"line {line[1]} {role}"))
    if isinstance(check.how, ShellCheck | SuiteCheck):
        with copies.lease(source) as copy, copy.shell.scratch() as scratch:
            env = CheckEnv(copy.shell, stack, timeout, scratch, variables)
            spectrum = measure(env, check.how.command, sources, failing)
        covered: dict[Suspect, list[Line]] = defaultdict(list)
        for line in sorted(spectrum.failing):
            covered[around(line)].append(line)
        for suspect, lines in covered.items():
            clues[suspect] += [_coverage_clue(spectrum, lines), *_name_clues(suspect, failing)]
    ranked = [
        suspect.but(score=round(sum(score for score, _ in found), 4), why="; ".join(why for _, why in found))
        for suspect, found in clues.items()
    ]
    return sorted(ranked, key=lambda suspect: (-suspect.score, suspect.path, suspect.first_line))[:MOST_SUSPECTS]


def _finder(read: Reader) -> Callable[[Line], Suspect]:
    """Gives the innermost function around a line, or else the lines nearby."""

    @cache
    def outline(path: str) -> tuple[list[Symbol], int]:
        file = read(path)
        text = file.data.decode(errors="replace") if file else ""
        functions = [symbol for symbol in symbols_of(path, text) if symbol.kind in ("function", "method")]
        return functions, text.rstrip("\n").count("\n") + 1

    def around(line: Line) -> Suspect:
        path, number = line
        functions, length = outline(path)
        start = (min(number, length) - 1) // (2 * _NEARBY_LINES) * 2 * _NEARBY_LINES + 1
        name, first, last = "(top level)", max(start - _NEARBY_LINES, 1), min(start + 3 * _NEARBY_LINES - 1, length)
        for function in functions:
            if function.first_line <= number <= function.last_line:
                name, first, last = function.qualified_name, function.first_line, function.last_line
        return Suspect(path=path, first_line=first, last_line=last, name=name, score=0, why="")

    return around


def _coverage_clue(spectrum: Spectrum, lines: list[Line]) -> tuple[float, str]:
    line = max(lines, key=spectrum.ochiai)
    tests = f"{spectrum.failing[line]} of {spectrum.failures} failing tests and {spectrum.passing[line]} passing"
    return spectrum.ochiai(line), f"line {line[1]} runs in {tests}"


def _name_clues(suspect: Suspect, failing: list[str]) -> list[tuple[float, str]]:
    """The functions on one path of calls score alike, and a test is often named after one of them."""
    name = suspect.name.rpartition(".")[2].strip("_")
    named = re.compile(rf"(?:_|\b){re.escape(name)}(?:_|\b)", re.IGNORECASE)
    if name and any(named.search(test.partition("[")[0].partition("::")[2]) for test in failing):
        return [(_NAME_WEIGHT, "a failing test is named after it")]
    return []
