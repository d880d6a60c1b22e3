"""Finds the step that a user means."""

from difflib import get_close_matches

from pilot.base.errors import UsageError
from pilot.store.history import History
from pilot.store.tables import Step


def resolve(history: History, target: str) -> Step:
    """A step's id, or a marker's or a branch's name."""
    if target.isascii() and target.isdigit():
        return history.step(int(target[:30]))
    if named := history.named(target):
        return history.step(named.step_id)
    names = [*(marker.name for marker in history.markers()), *(branch.name for branch in history.branches())]
    close = get_close_matches(target, names, n=1)
    hint = f"Did you mean {close[0]}?" if close else "`pilot log` lists them."
    raise UsageError(f"No step, marker or branch is called {target!r}. {hint}")
