"""Which carried task each of today's examples belongs to: the one since which it has stood as it is."""

from itertools import takewhile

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
    """0 for one that has stood since the fork. One that has never been due is left out, and keeps its task."""
    finished = [(each.id, each.carried) for each in revision.plan.tasks if each.carried and not each.carried.revision]
    moments = [(0, revision.fork), *((task, work.steps.last) for task, work in finished if work.by == "pilot")]
    due = []
    for task, step in moments:
        then = context.past.state(step)
        due.append((task, {check.id: form_of(check, then) for check in _standing(then)}))
    assigned = {}
    for check in state.live_checks:
        form = form_of(check, state)
        had_it = [(task, forms.get(check.id) == form) for task, forms in reversed(due)]
        last = next((place for place, (_, is_same) in enumerate(had_it) if is_same), len(had_it))
        if run := list(takewhile(lambda each: each[1], had_it[last:])):
            assigned[check.id] = run[-1][0]
    return assigned
