"""Which carried task each of today's examples belongs to: the one since which it has stood as it is."""

from collections.abc import Sequence
from itertools import pairwise

from pilot.checks.script import setups_used
from pilot.context.context import Context
from pilot.schema.checks import Check, ShellCheck, SuiteCheck
from pilot.schema.revision import Revision
from pilot.schema.state import State
from pilot.tools.verification import checks_due


def form_of(check: Check, state: State) -> object:
    """All that decides whether it passes."""
    if isinstance(check.how, ShellCheck | SuiteCheck):
        return check.how
    used = setups_used(check.how)
    return check.how, [each for each in state.spec.setups if each.name in used], state.spec.sign_in


def _standing(state: State) -> list[Check]:
    """A command of the user's is run with every task, even while it need not pass yet."""
    passed = {*state.passed, *(each.check for each in state.work.results if each.status == "passed")}
    return [each for each in checks_due(state) if each.id in passed or not isinstance(each.how, ShellCheck)]


def placed(state: State, revision: Revision, context: Context) -> dict[str, int]:
    """0 for one that has stood since the fork. One whose task is still to do is left out, and keeps that."""
    ends = {0: revision.fork}
    for task in revision.plan.tasks:
        if task.carried and task.carried.by == "pilot" and not task.carried.revision:
            ends[task.id] = task.carried.steps.last
    forms = {}
    for task_id, step in ends.items():
        then = context.past.state(step)
        forms[task_id] = {check.id: form_of(check, then) for check in _standing(then)}
    assigned = {}
    for check in state.live_checks:
        form = form_of(check, state)
        stood_after = [task_id for task_id in forms if forms[task_id].get(check.id) == form]
        if stood_after or check.task == 0:
            assigned[check.id] = _start_of_last_run(stood_after, list(forms))
    return assigned


def _start_of_last_run(some: Sequence[int], tasks: Sequence[int]) -> int:
    """An example may have been amended, and then amended back."""
    starts = [task for before, task in pairwise([-1, *tasks]) if task in some and before not in some]
    return starts[-1] if starts else tasks[-1]
