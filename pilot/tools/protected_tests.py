"""The user's tests that a change may not weaken, and the one answer that lifts that."""

from collections.abc import Sequence

from pilot.schema.state import State

REFUSAL = "It weakens the user's tests, and they have not agreed: "
ALLOW = "Allow those changes to my tests"


def reminder(state: State, how: str = ": pilot resume --answer allow") -> str:
    """What any stop adds while tests are protected, since that may be its cause."""
    if not (paths := ", ".join(state.work.protected_tests)):
        return ""
    return f" You were asked whether your tests in {paths} may be weakened, and they stay protected. To allow it{how}."


def permission(paths: Sequence[str]) -> str:
    return f"The user now agrees to the changes that their tests in {', '.join(paths)} need. Make them."


def allowing(state: State, paths: Sequence[str], what: str = "") -> State:
    """One answer settles it for the task, so nobody is told of an earlier refusal any more."""
    work, stale = state.work, tuple(REFUSAL + path for path in paths)
    remark = f"You allowed weaker tests: {what or ', '.join(paths)}"
    return state.but(remarks=tuple(dict.fromkeys([*state.remarks, remark]))).working(
        allowed_tests=tuple(dict.fromkeys([*work.allowed_tests, *paths])),
        protected_tests=[path for path in work.protected_tests if path not in paths],
        hints=[text for text in work.hints if not text.startswith(stale)],
        notes=[text for text in work.notes if not text.startswith(stale)],
    )
