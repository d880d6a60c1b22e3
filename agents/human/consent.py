"""Only the user can agree to weaker checks of their own. Those that Pilot wrote are for the Task Reviewer to judge."""

from collections.abc import Sequence

from pilot.checks.stack_detection import is_test_file
from pilot.checks.suite.weakenings import weakenings
from pilot.context.context import Context
from pilot.files.file import Change
from pilot.files.hunks import unified
from pilot.schema.plan import Plan
from pilot.schema.questions import choose
from pilot.schema.state import State
from pilot.tools.protected_tests import REFUSAL, allowing


def refused_weakenings(state: State, context: Context, changes: Sequence[Change]) -> tuple[State, dict[str, str]]:
    """The files whose changes must not be kept, each with the reason. The user is asked once about each file."""
    found = weakenings([change for change in changes if change.before != change.after])
    if not found:
        return state, {}
    work, users = state.work, _users(context, changes)
    of_users = {text: each for text in found for each in users if text.startswith(f"{each.path}: ")}
    state = state.working(
        weakened=tuple(dict.fromkeys([*work.weakened, *(text for text in found if text not in of_users)]))
    )
    settled = (*work.allowed_tests, *work.protected_tests)
    if unasked := {text: each for text, each in of_users.items() if each.path not in settled}:
        question = choose(
            f"This change would weaken your tests: {'; '.join(unasked)}",
            detail=unified(list(dict.fromkeys(unasked.values()))),
            takes_text=False,
            refuse="Keep my tests as they are",
            allow="Allow it",
        )
        paths = list(dict.fromkeys(each.path for each in unasked.values()))
        is_allowed = context.ask(question).choice == "allow"
        state = (
            allowing(state, paths, "; ".join(unasked))
            if is_allowed
            else state.working(protected_tests=(*work.protected_tests, *paths))
        )
    work = state.work
    refused = {each.path: REFUSAL + text for text, each in of_users.items() if each.path in work.protected_tests}
    hints, notes = (tuple(dict.fromkeys([*texts, *refused.values()])) for texts in (work.hints, work.notes))
    return state.working(hints=hints, notes=notes), refused


def still_weakened(state: State, context: Context) -> State:
    """Forgets the changes to Pilot's earlier tests that have been taken back since."""
    pending = context.files.unapproved(state.work)
    own = [f"{each.path}: " for each in pending if each.before is None]
    beginnings = (*own, *(f"{text.partition(': ')[0]}: " for text in weakenings(pending)))
    return state.working(weakened=[text for text in state.work.weakened if text.startswith(beginnings)])


def _users(context: Context, changes: Sequence[Change]) -> list[Change]:
    """A new file, such as a conftest.py, counts as theirs if it can weaken tests that are."""
    paths = [each.path for each in changes if each.before]
    has_new = any(each.before is None for each in changes)
    tests = [path for path in sorted(context.files.entries) if is_test_file(path)][:20] if has_new else []
    theirs = context.memory.users_files([*paths, *tests])
    return [each for each in changes if each.path in theirs or (each.before is None and set(tests) & set(theirs))]


def keeping_test_command(state: State, plan: Plan, context: Context) -> Plan:
    """Approving a plan, which --yes does, is not consent to drop what the user wrote."""
    if state.stack.test not in ("", plan.stack.test) and (state.passed or not state.description):
        question = choose(
            "The plan changes how your tests are run.",
            detail=f"- {state.stack.test}\n+ {plan.stack.test}",
            takes_text=False,
            keep="Keep my test command",
            change="Change it",
        )
        if context.ask(question).choice == "keep":
            return plan.but(stack=plan.stack.but(test=state.stack.test))
    return plan


def sparing_users_checks(state: State, context: Context) -> State:
    change = state.spec_change
    rewritten = {each.id: each for each in change.checks} if change else {}
    users = [
        each
        for each in state.live_checks
        if change
        and each.owner == "user"
        and (each.id in change.obsolete or rewritten.get(each.id, each).how != each.how)
    ]
    if change is None or not users:
        return state
    question = choose(
        "This changes examples that you gave, or makes them obsolete.",
        detail="\n".join(f"{each.id} {each.title}" for each in users),
        takes_text=False,
        keep="Keep them: they must still pass",
        withdraw="Change or withdraw them",
    )
    if context.ask(question).choice == "withdraw":
        return state
    spared = {each.id for each in users}
    checks = [each for each in change.checks if each.id not in spared]
    return state.but(
        spec_change=change.but(checks=checks, obsolete=[each for each in change.obsolete if each not in spared])
    )
