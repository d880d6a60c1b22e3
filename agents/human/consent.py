"""Tests that were there before a job began are the user's. Only they can agree to weaker ones."""

from collections.abc import Sequence

from pilot.checks.stack_detection import is_test_file
from pilot.checks.suite.weakenings import weakenings
from pilot.context.context import Context
from pilot.files.file import Change
from pilot.files.hunks import unified
from pilot.schema.questions import choose
from pilot.schema.state import State


def refused_weakenings(state: State, context: Context, changes: Sequence[Change]) -> tuple[State, dict[str, str]]:
    """The files whose changes must not be kept, each with the reason."""
    found = weakenings([change for change in changes if change.before != change.after])
    if not found:
        return state, {}
    at_start = context.files.entries_of(state.job.tree)
    had_tests = any(map(is_test_file, at_start))
    users = [each for each in changes if each.path in at_start or (had_tests and each.before is None)]
    of_users = {text: each for text in found for each in users if text.startswith(each.path)}
    work = state.work
    state = state.working(weakened=(*work.weakened, *(text for text in found if text not in of_users)))
    if not of_users:
        return state, {}
    listed = "; ".join(of_users)
    question = choose(
        f"This change would weaken your tests: {listed}",
        detail=unified(list(dict.fromkeys(of_users.values()))),
        takes_text=False,
        refuse="Keep my tests as they are",
        allow="Allow it",
    )
    if context.ask(question).choice == "allow":
        return state.but(remarks=(*state.remarks, f"You allowed weaker tests: {listed}")), {}
    refused = {
        each.path: f"It weakens the user's tests, and they have not agreed: {text}" for text, each in of_users.items()
    }
    return state.working(hints=(*work.hints, *refused.values()), notes=(*work.notes, *refused.values())), refused
