"""Steps that run the checks, and go by what they show."""

from collections.abc import Sequence

from pilot.base.errors import UsageError
from pilot.base.text import counted, one_line
from pilot.checks.stack_detection import is_test_file, script_command
from pilot.context.context import Context
from pilot.engine.steps import End, Next
from pilot.schema.checks import Check, Result, ShellCheck
from pilot.schema.events import Finished
from pilot.schema.plan import Task
from pilot.schema.questions import Option, Question
from pilot.schema.state import State, Work
from pilot.tools.draft import Draft
from pilot.tools.sweep import flaws_to_mend, swept
from pilot.tools.verification import (
    TESTS,
    checks_due,
    confirmed,
    failures,
    is_named_failure,
    reported,
    short_name,
    suite_of,
    verify,
)

from ..feedback import heard_first
from ..tester import warrants_testing

_MOST_LISTED = 20


def check(state: State, context: Context) -> Next:
    if state.job.rules.converses:
        return Next("chat_review", state)
    if splitting := heard_first(state):
        return splitting
    if state.work.disputes:
        return Next("judge_check", state)
    results = verify(state, context)
    if state.work.repairing:
        results = confirmed(state, context, results)
    if failed := after_checks(state, context, results):
        return failed
    title = tally(results)
    state = swept(checked(state, context, results), context, Draft(context))
    if state.work.reviewed:
        return Next("approve_task", state, title)
    state, flaws = flaws_to_mend(state, most_tellings=1)
    if flaws:
        feedback = [f"On {flaw.line}" for flaw in flaws]
        return Next("develop", state.working(feedback=feedback), f"{title}; {counted(len(flaws), 'flaw')} in pages")
    return Next("test_app" if warrants_testing(state, context) else "review_task", state, title)


def checked(state: State, context: Context, results: Sequence[Result]) -> State:
    return state.working(results=results, checked=context.files.tree, repairing=False)


def after_checks(state: State, context: Context, results: Sequence[Result]) -> Next | None:
    """Where a failure leads, or None if there is none."""
    state = checked(state, context, results)
    if remedy := _remedy(results):
        return Next("stuck", state.working(stuck=remedy), "the environment is broken")
    return Next("diagnose", state, tally(results)) if failures(results) or state.work.report else None


def tally(results: Sequence[Result]) -> str:
    statuses = [result.status.replace("_", " ") for result in results if result.check != "install" or result.evidence]
    return ", ".join(f"{statuses.count(each)} {each}" for each in dict.fromkeys(statuses)) or "no checks"


def _remedy(results: Sequence[Result]) -> str:
    broken = next((result for result in failures(results) if result.remedy), None)
    return f"“{broken.title}” cannot run here. {broken.remedy}" if broken else ""


def baseline(state: State, context: Context) -> Next | End:
    """Before any model call, so that no task is blamed for what was already broken."""
    suite = suite_of(state) if state.job.commits else []
    results = reported(context, context.checks.run(state, suite, again=True)) if suite else ()
    if remedy := _remedy(results):
        return ended_badly(state, f"{remedy} Then run `pilot {state.job.kind}` again.")
    before = next((result for result in results if result.check == TESTS), None)
    failing = [name for name, status in before.tests.items() if status == "failed"] if before else []
    for name in failing[:_MOST_LISTED]:
        context.note(f"Fails already: {name}", warning=True)
    if len(failing) > _MOST_LISTED:
        context.note(f"And {counted(len(failing) - _MOST_LISTED, 'more test')}.", warning=True)
    return Next("inspect_app" if state.job.rules.inspects else "split", state.but(baseline=before), tally(results))


def reproduce(state: State, context: Context) -> Next | End:
    """The start of `fix`. A failure counts only if it happens twice."""
    task = Task(id=state.next_task_id, title="Make the failing checks pass", kind="fix")
    hints = (f"The user points to {state.job.text}",) if state.job.text else ()
    state = state.but(tasks=(*state.tasks, task), work=Work(task=task.id, hints=hints))
    if not checks_due(state):
        state = _with_scripts(state, context)
    results = verify(state, context, again=True, whole=True)
    if named := {check.id for check in state.live_checks if is_named_failure(check)}:
        unrelated = [each.check for each in failures(results) if each.check not in (*named, "install")]
        state = state.working(failed_before=unrelated)
        results = tuple(each for each in results if each.check not in unrelated)
    if remedy := _remedy(results):
        return ended_badly(state, remedy)
    if not failures(results):
        if not any(result.status == "passed" and result.check != "install" for result in results):
            return ended_badly(state, "No check could be run. Name the command that fails with --check.")
        context.emit(Finished(summary="Nothing fails, so there is nothing to fix.", total=context.models.spent()))
        return End(state.but(tasks=(), work=Work()), "nothing fails")
    results = verify(state, context, again=True, whole=True)
    if not failures(results):
        return ended_badly(state, "The checks failed once and then passed. They are flaky, so no fix could be proven.")
    slowest = max(results, key=lambda result: result.seconds)
    state = state.with_task(task.but(title=one_line(f"Make {_first_failure(results)} pass", 60)))
    return Next("diagnose", checked(state.but(baseline=slowest), context, results), tally(results))


def _first_failure(results: Sequence[Result]) -> str:
    result = failures(results)[0]
    tests = [short_name(name) for name, status in result.tests.items() if status == "failed"]
    return tests[0] if len(tests) == 1 else "the tests" if result.check == TESTS else result.title


def _with_scripts(state: State, context: Context) -> State:
    paths = [path for path in sorted(context.files.entries) if "/" not in path and not is_test_file(path)]
    commands = {path: command for path in paths[:200] if (command := script_command(path))}
    if not commands:
        raise UsageError("There are no tests or scripts here. Name the command that fails with --check.")
    options = tuple(Option(id=str(number), label=path) for number, path in enumerate(commands, 1))
    everything = ",".join(option.id for option in options)
    text = "There are no tests here. Which scripts should be run?"
    question = Question(kind="many", text=text, options=options, recommended=everything, takes_text=False)
    chosen = [commands[question.label(choice)] for choice in context.ask(question).choices]
    context.commands.allow(chosen, always=False)
    for command in chosen:
        added = Check(id=state.next_check_id, title=command, how=ShellCheck(command=command), owner="user")
        state = state.but(checks=(*state.checks, added))
    return state


def ended_badly(state: State, why: str) -> End:
    return End(state.but(job=state.job.but(failure=why), work=Work()), one_line(why))
