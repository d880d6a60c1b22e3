"""Which checks a task must pass, and what their results mean for it."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from pilot.base.text import counted
from pilot.checks.stack_detection import is_test_file
from pilot.context.context import Context
from pilot.schema.checks import LINT, Check, Result, ShellCheck, SuiteCheck
from pilot.schema.events import Checked
from pilot.schema.state import State
from pilot.tools.draft import Draft

TESTS = "tests"
_EARLIER_EXAMPLES = 6


def suite_of(state: State) -> list[Check]:
    command = state.stack.test
    if not command or any(isinstance(c.how, ShellCheck) and c.how.command == command for c in state.live_checks):
        return []
    return [Check(id=TESTS, title="Tests", how=SuiteCheck(command=command), owner="user")]


def checks_due(state: State) -> list[Check]:
    built = {0, state.work.task, *(task.id for task in state.tasks if task.status == "done")}
    due = [check for check in state.live_checks if check.task in built or is_named_failure(check)]
    if state.job.rules.repairs and any(map(is_named_failure, due)):
        # The user's command is the failure, and what passed at the last commit must go on passing.
        guards = set(state.passed) - set(state.work.failed_before)
        return [check for check in (*suite_of(state), *due) if check.id in guards or is_named_failure(check)]
    return [*suite_of(state), *due]


def _in_proportion(state: State) -> list[Check]:
    """Of earlier tasks' examples, only the latest few and those that fail. The last task runs them all."""
    due, failing = checks_due(state), {result.check for result in failures(state.work.results)}
    earlier = [each.id for each in due if each.is_example and each.task != state.work.task and each.id not in failing]
    return due if state.is_last_task else [each for each in due if each.id not in earlier[:-_EARLIER_EXAMPLES]]


def is_named_failure(check: Check) -> bool:
    return check.task is None and isinstance(check.how, ShellCheck)


def is_slow(state: State, context: Context) -> bool:
    return state.baseline is not None and state.baseline.seconds > context.settings.slow_suite


def verify(
    state: State, context: Context, *, on: Draft | None = None, again: bool = False, whole: bool = False
) -> tuple[Result, ...]:
    """Run what is due. Of a slow suite, only the failing and the affected tests, unless `whole`.

    The linters come last, once the rest passes: a finding must not make a right fix look like a wrong one.
    """
    only = _affected_tests(state, context, on or Draft(context)) if is_slow(state, context) and not whole else []
    due = checks_due(state) if whole else _in_proportion(state)
    ran = context.checks.run(
        state, due, on=on, only=only, again=again, counts=lambda each: _excused(state, each).status == "passed"
    )
    results = [_excused(state, result) for result in ran]
    return reported(context, results if failures(results) else [*results, *context.checks.lint(state, on=on)])


def confirmed(state: State, context: Context, results: Sequence[Result]) -> tuple[Result, ...]:
    """A cure must happen twice. Only the tests and examples that had failed run again, and the rest holds."""
    failed = {result.check: result for result in failures(state.work.results)}
    now = {name: status for result in results if result.check == TESTS for name, status in result.tests.items()}
    tests = sorted(name for name in failed_tests(failed[TESTS]) if now.get(name) == "passed") if TESTS in failed else []
    cured = {result.check for result in results if result.status == "passed"} & failed.keys()
    due = [each for each in checks_due(state) if each.id in cured and (each.is_example or (each.id == TESTS and tests))]
    second = [_excused(state, each) for each in context.checks.run(state, due, only=tests, again=True)] if due else []
    relapsed = {result.check: result for result in reported(context, failures(second))}
    return tuple(relapsed.get(result.check, result) for result in results)


def reported(context: Context, results: Sequence[Result]) -> tuple[Result, ...]:
    for result in results:
        if result.seconds or result.status != "passed":
            context.emit(Checked(result=result.but(tests={})))
    return tuple(results)


def failures(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.status == "failed"]


def unproven(state: State, results: Sequence[Result]) -> str:
    passed = [result.check for result in results if result.status == "passed"]
    if all(check == "install" or check.startswith(LINT) for check in passed):
        return "No check shows that this works."
    checked = {each for check in state.live_checks for each in check.requirements}
    once = {each for check in state.checks if check.withdrawn for each in check.requirements}
    lost = [each.id for each in state.spec.requirements if each.id in once - checked]
    return f"The only check of {', '.join(lost)} was withdrawn." if lost else ""


def _excused(state: State, result: Result) -> Result:
    """A failure that is not this task's fault does not count against it."""
    if result.status != "failed":
        return result
    check = next((check for check in state.checks if check.id == result.check), None)
    is_last = state.is_last_task and not any(each.status == "open" for each in state.requests)
    if check and check.task is None and not is_last and not state.job.rules.repairs and check.id not in state.passed:
        return result.but(status="not_run", summary="need not pass before the last task", evidence="", remedy="")
    before = state.baseline
    if result.check != TESTS or before is None or before.status != "failed" or state.job.rules.repairs:
        return result
    failing, known = failed_tests(result), failed_tests(before) - _complained_of(state, before)
    if failing and failing <= known and result.unproven:
        summary = f"fails as it did before this change, and the rest is not known to pass: {result.unproven}"
        return result.but(status="not_run", summary=summary, evidence="", remedy="")
    if failing and failing <= known and "passed" in result.tests.values():
        summary = f"{counted(len(failing), 'test')} failed before this change too; the rest pass"
        return result.but(status="passed", summary=summary, evidence="", remedy="")
    if known & failing:
        listed = ", ".join(sorted(known & failing)[:20])
        return result.but(evidence=f"These failed before this change, so leave them: {listed}\n\n{result.evidence}")
    if not before.tests and not result.tests and result.evidence == before.evidence:
        return result.but(status="not_run", summary="fails just as it did before this change", evidence="")
    return result


def _complained_of(state: State, before: Result) -> set[str]:
    """To report a failing test as a bug is to ask that it pass."""
    task = next((task for task in state.todo if task.id == state.work.task and task.kind == "fix"), None)
    words = "\n".join([task.details if task else "", *state.work.asked])
    return {name for name in failed_tests(before) if re.search(rf"\b{re.escape(short_name(name))}\b", words)}


def short_name(test: str) -> str:
    last = test.rpartition("::")[2].partition("[")[0]
    return last if " " in last else last.rpartition(".")[2]


def failed_tests(result: Result) -> set[str]:
    return {name for name, status in result.tests.items() if status == "failed"}


def _affected_tests(state: State, context: Context, draft: Draft) -> list[str]:
    """Tests that failed last time, test files that changed, and those that name a changed module."""
    changed = [change.path for change in (*context.files.pending(), *draft.changes)]
    stems = {PurePosixPath(path).stem.encode() for path in changed if not is_test_file(path)}
    tests = [
        path for path in sorted(draft.hashes()) if is_test_file(path) and "test" in PurePosixPath(path).name.lower()
    ]
    affected = [
        path
        for path in tests
        if not path.endswith("conftest.py")
        and (path in changed or ((file := draft.read(path)) and any(stem in file.data for stem in stems)))
    ]
    failed = {name for result in state.work.results for name in failed_tests(result)}
    return [*affected, *sorted(name for name in failed if name.partition("::")[0] not in affected)]
