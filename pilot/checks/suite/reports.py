"""Reads each test's outcome from what a runner wrote."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

from pilot.checks.environment import collect
from pilot.checks.suite.frameworks import Name
from pilot.schema.checks import TestStatus

Outcomes = dict[str, TestStatus]

_UNITTEST_NAME = r"(\w+) \(([\w.]+)\)"
_NO_TESTS = re.compile(
    r"^[= ]*no tests ran\b|^Ran 0 tests\b|^[#ℹ] tests 0$|^No test files found|^No tests found|^\s*0 passing\b"
    r"|\[no test files\]$|\[no tests to run\]$|^running 0 tests$",
    re.MULTILINE,
)
_SOME_TESTS = re.compile(
    r"\b[1-9]\d* pass(?:ed|ing)\b|^Ran [1-9]|^[#ℹ] tests [1-9]|^ok\s(?!.*\[no tests to run\])|^running [1-9]",
    re.MULTILINE,
)


def read_outcomes(name: Name, report: Path, output: str, root: Path, folder: Path) -> Outcomes | None:
    """None where the runner does not tell."""
    try:
        match name:
            case "pytest":
                return _junit(report, folder)
            case "unittest":
                return _unittest(output)
            case "node":
                return _node(report, root)
            case "vitest" | "jest":
                return _jest(report, root)
            case _:
                return None
    except (OSError, ValueError, LookupError, TypeError, ElementTree.ParseError):
        return None


def says_no_tests(output: str) -> bool:
    """Go and cargo report package by package, so one empty package proves nothing."""
    return bool(_NO_TESTS.search(output)) and not _SOME_TESTS.search(output)


def _record(outcomes: Outcomes, test: str, status: TestStatus) -> None:
    if outcomes.get(test) != "failed":
        outcomes[test] = status


def _junit(report: Path, root: Path) -> Outcomes:
    outcomes: Outcomes = {}
    for case in ElementTree.fromstring(collect(report)).iter("testcase"):
        tags = {child.tag for child in case}
        status: TestStatus = "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
        group, name = case.get("classname"), case.get("name")
        if name:
            _record(outcomes, f"{_node_id(group, root)}::{name}" if group else _node_id(name, root), status)
    return outcomes


def _node_id(dotted: str, root: Path) -> str:
    """JUnit's `tests.test_cart.TestTotal` is pytest's `tests/test_cart.py::TestTotal`."""
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        file = "/".join(parts[:length]) + ".py"
        if (root / file).is_file():
            return "::".join([file, *parts[length:]])
    return dotted


def _unittest(output: str) -> Outcomes | None:
    def full_name(method: str, owner: str) -> str:
        return owner if owner.endswith(f".{method}") else f"{owner}.{method}"

    if not re.search(r"^Ran \d+ tests? in", output, re.MULTILINE):
        return None
    outcomes: Outcomes = {}
    # A test's own output may stand between its name and its verdict, so failures are read from the summary.
    _, *pieces = re.split(rf"^{_UNITTEST_NAME}(?= \.\.\. |$)", output, flags=re.MULTILINE)
    for method, owner, rest in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        skipped = re.search(r"(?:^|\.\.\. )(?:skipped ['\"]|expected failure$)", rest, re.MULTILINE)
        outcomes[full_name(method, owner)] = "skipped" if skipped else "passed"
    if not outcomes:
        return None
    for method, owner in re.findall(rf"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): {_UNITTEST_NAME}", output, re.MULTILINE):
        outcomes[full_name(method, owner)] = "failed"
    return outcomes


def _node(report: Path, root: Path) -> Outcomes:
    outcomes: Outcomes = {}
    names: list[str] = []
    for event in map(json.loads, collect(report).splitlines()):
        names[event["nesting"] :] = [event["name"]]
        file = _relative(event.get("file", ""), root)
        failed = event["type"] == "test:fail" and not event["skipped"]
        if event["type"] == "test:start" or event["suite"]:
            continue
        # Node counts a file that has no tests, or that does not load, as one test.
        if _relative(event["name"], root) != file:
            status: TestStatus = "failed" if failed else "skipped" if event["skipped"] else "passed"
            _record(outcomes, f"{file}::{' > '.join(names)}", status)
        elif failed:
            outcomes[file] = "failed"
    return outcomes


def _jest(report: Path, root: Path) -> Outcomes:
    outcomes: Outcomes = {}
    for suite in json.loads(collect(report))["testResults"]:
        file = _relative(suite["name"], root)
        if suite["status"] == "failed" and all(test["status"] != "failed" for test in suite["assertionResults"]):
            outcomes[file] = "failed"
        for test in suite["assertionResults"]:
            name = " > ".join([*filter(None, test["ancestorTitles"]), test["title"]])
            _record(
                outcomes, f"{file}::{name}", test["status"] if test["status"] in ("passed", "failed") else "skipped"
            )
    return outcomes


def _relative(path: str, root: Path) -> str:
    return path.removeprefix("file://").removeprefix(f"{root.resolve()}/").removeprefix(f"{root}/")
