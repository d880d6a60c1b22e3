"""Runs a shell check or the app's own tests."""

import re
from collections import Counter
from collections.abc import Sequence

from pilot.checks.environment import CheckEnv, Finding
from pilot.checks.results.evidence import ending, error_lines, timeless
from pilot.checks.results.remedies import remedy_for
from pilot.checks.suite.frameworks import Framework, narrowed, recognise, reporting
from pilot.checks.suite.reports import Outcomes, read_outcomes, says_no_tests
from pilot.schema.checks import ShellCheck, SuiteCheck
from pilot.shell.runner import Outcome

_OPTION_REFUSED = re.compile(
    r"unrecognized arguments: .*--junitxml|Unknown config option: (?:cache_dir|faulthandler_timeout)"
    r"|not allowed in NODE_OPTIONS"
)
_OTHER_RUNNERS = re.compile(r"\b(?:go|cargo) test\b|\bmocha\b")
_UNINFORMATIVE = re.compile(
    r"^(?:\w+ \([\w.]+\) \.\.\. ok| *[✔✓ℹ] .*|\S+::\S+ PASSED.*|(?:platform|plugins:|cachedir:|rootdir:) .*"
    r"| +at (?:.*\()?node:.*|  File \".*/(?:_pytest|pluggy)/.*\", line \d+ in .*)\n",
    re.MULTILINE,
)


def run_suite(env: CheckEnv, check: ShellCheck | SuiteCheck, only: Sequence[str] = ()) -> Finding:
    whole = recognise(check.command, env.shell.folder)
    framework = narrowed(whole, only, env.shell.folder)
    outcome, tests = _run(env, framework)
    if framework != whole and not tests and not outcome.timed_out:
        framework = whole
        outcome, tests = _run(env, whole)

    counts = Counter((tests or {}).values())
    is_suite = check.kind == "tests" or framework.name or _OTHER_RUNNERS.search(check.command)
    empty = is_suite and not tests and (says_no_tests(outcome.output) or (tests is not None and outcome.ok))
    summary = ", ".join(f"{counts[status]} {status}" for status in ("failed", "passed", "skipped") if counts[status])
    if outcome.timed_out:
        summary = ending(outcome)
    elif empty:
        summary = "no tests were collected"
    elif outcome.ok and counts["skipped"] == counts.total() > 0:
        summary = "every test was skipped"
    elif outcome.ok:
        return Finding(True, summary or ending(outcome), tests=tests or {})
    elif not counts["failed"]:
        summary = ": ".join([ending(outcome), *error_lines(outcome.output)[-1:]])

    output = _UNINFORMATIVE.sub("", outcome.output)
    sections = {"Ran": f"$ {framework.command}", "Got": summary, "Output": _without_log_times(output)}
    return Finding(False, summary, sections, tests or {}, "" if outcome.ok else remedy_for(outcome.output, env.stack))


def _run(env: CheckEnv, framework: Framework) -> tuple[Outcome, Outcomes | None]:
    report = env.folder("reports") / "report"
    report.unlink(missing_ok=True)
    command, variables = reporting(framework, report, env.variables, env.timeout)
    outcome = env.shell.run(command, timeout=env.timeout, variables={**env.variables, **variables})
    if not outcome.ok and _OPTION_REFUSED.search(outcome.output):
        return env.shell.run(framework.command, timeout=env.timeout, variables=env.variables), None
    if outcome.timed_out:
        return outcome, None
    return outcome, read_outcomes(framework.name, report, outcome.output, env.shell.root, env.shell.folder)


def _without_log_times(output: str) -> str:
    """Only at the start of a line is a time surely a log's, and not a value under test."""
    return re.sub(r"(?m)^\[?\d{4}-\d\d-\d\d[T ][\d:.,]+", lambda time: timeless(time[0]), output)
