"""Runs a shell check or the app's own tests."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from pilot.checks.environment import CheckEnv, Finding
from pilot.checks.results.evidence import ending, error_lines, timeless
from pilot.checks.results.remedies import remedy_for
from pilot.checks.suite.chains import Link, has_further_commands, links_of, stopped_early, to_the_end
from pilot.checks.suite.frameworks import Framework, narrowed, recognise, reporting
from pilot.checks.suite.reports import Outcomes, read_outcomes, says_no_tests
from pilot.schema.checks import ShellCheck, SuiteCheck
from pilot.shell.runner import Outcome
from pilot.shell.unreachable import unreachable_package, unreachable_program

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


class _Run(NamedTuple):
    outcome: Outcome
    tests: Outcomes | None
    commands: Outcomes = {}
    """The parts of a chain that are no test runner. Each counts as one test."""
    unproven: str = ""


def run_suite(env: CheckEnv, check: ShellCheck | SuiteCheck, only: Sequence[str] = ()) -> Finding:
    whole = recognise(check.command, env.shell.folder)
    framework = narrowed(whole, only, env.shell.folder)
    run = _run(env, framework)
    if framework != whole and not run.tests and not run.outcome.timed_out:
        framework = whole
        run = _run(env, whole)
    if check.kind == "tests":
        run = _completed(env, framework, run)
    finding = _judged(env, check, framework, run)
    return replace(finding, tests=finding.tests | run.commands, unproven=run.unproven)


def _completed(env: CheckEnv, framework: Framework, first: _Run) -> _Run:
    """An old failure may be excused, so what it kept from running is run too: past `-x`, and past `&&`."""
    root = env.shell.folder
    links = links_of(framework.command, root)
    if first.outcome.ok:
        others = [link for link in links or () if not recognise(link.command, root).name] if first.tests else []
        return first._replace(commands={link.text: "passed" for link in others})
    if not _has_failed_tests(first):
        return first
    if links is None:
        return first._replace(unproven="Pilot cannot tell which parts of the test command ran")
    if len(links) == 1 and not stopped_early(framework, first.outcome.output, root):
        return first._replace(unproven=_left_out(env, recognise(links[0].command, root), first))
    second = _link_by_link(env, links)
    if _has_failed_tests(second):
        return second
    return first._replace(unproven="the parts of the test command do not run apart")


def _link_by_link(env: CheckEnv, links: Sequence[Link]) -> _Run:
    """Goes on past tests that fail. Any other failure ends the chain, since what follows may rest on it."""
    tests: Outcomes = {}
    commands: Outcomes = {}
    failed: list[Outcome] = []
    unproven = ""
    for link in links:
        runner = to_the_end(recognise(link.command, env.shell.folder))
        run = _run(env, runner)
        tests |= {name: status for name, status in (run.tests or {}).items() if tests.get(name) != "failed"}
        failed += [] if run.outcome.ok else [run.outcome]
        if _has_failed_tests(run):
            unproven = unproven or _left_out(env, runner, run)
        elif not run.outcome.ok:
            commands[link.text] = "failed"
            unproven = f"`{link.text}` fails, which hides whatever comes after"
            break
        elif not runner.name:
            commands[link.text] = "passed"
    output = "\n".join(f"$ {each.command}\n{each.output}" for each in failed)
    outcome = (failed or [run.outcome])[-1].model_copy(update={"stdout": output, "stderr": ""})
    return _Run(outcome, tests, commands, unproven)


def _left_out(env: CheckEnv, runner: Framework, run: _Run) -> str:
    if stopped_early(runner, run.outcome.output, env.shell.folder):
        return f"{runner.name} stopped at a failure"
    return "the test script may have stopped at a failure" if has_further_commands(runner) else ""


def _has_failed_tests(run: _Run) -> bool:
    return "failed" in (run.tests or {}).values()


def _judged(env: CheckEnv, check: ShellCheck | SuiteCheck, framework: Framework, run: _Run) -> Finding:
    outcome, tests = run.outcome, run.tests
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
    summary += "".join(f"; `{text}` fails" for text, status in run.commands.items() if status == "failed")

    output = _UNINFORMATIVE.sub("", outcome.output)
    sections = {"Ran": f"$ {framework.command}", "Got": summary, "Output": _without_log_times(output)}
    hidden = "" if tests else unreachable_program(env.shell, check.command)
    hidden = hidden or unreachable_package(env.shell, outcome.output)
    remedy = "" if outcome.ok else hidden or remedy_for(outcome.output, env.stack)
    return Finding(False, summary, sections, tests or {}, remedy)


def _run(env: CheckEnv, framework: Framework) -> _Run:
    report = env.folder("reports") / "report"
    report.unlink(missing_ok=True)
    command, variables = reporting(framework, report, env.variables, env.timeout)
    outcome = env.shell.run(command, timeout=env.timeout, variables={**env.variables, **variables})
    if not outcome.ok and _OPTION_REFUSED.search(outcome.output):
        return _Run(env.shell.run(framework.command, timeout=env.timeout, variables=env.variables), None)
    if outcome.timed_out:
        return _Run(outcome, None)
    return _Run(outcome, read_outcomes(framework.name, report, outcome.output, env.shell.root, env.shell.folder))


def _without_log_times(output: str) -> str:
    """Only at the start of a line is a time surely a log's, and not a value under test."""
    return re.sub(r"(?m)^\[?\d{4}-\d\d-\d\d[T ][\d:.,]+", lambda time: timeless(time[0]), output)
