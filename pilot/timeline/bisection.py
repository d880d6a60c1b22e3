"""Finds the step at which a command stopped passing."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from pilot.base.errors import UsageError
from pilot.store.history import History
from pilot.store.tables import Step


class Breakage(NamedTuple):
    good: Step | None
    """None if it passes at no step."""
    bad: Step | None
    """None if it passes at the newest."""


def files_of(step: Step) -> str:
    """Without a draft that an interruption left on trial."""
    return step.trial_tree or step.tree


def versions(history: History, since: Step | None = None) -> list[Step]:
    """The steps of the current line that changed the files, oldest first."""
    line = list(history.line(history.head))[::-1]
    if since and since not in line:
        raise UsageError(f"Step {since.id} does not lead to the present. Name one on the leftmost line of `pilot log`.")
    line = line[line.index(since) :] if since else line
    changed = (step for earlier, step in pairwise(line) if files_of(step) != files_of(earlier))
    return [line[0], *changed]


def bisect(steps: list[Step], passes: Callable[[Step], bool]) -> Breakage:
    """A check also fails before its code exists, so the search for a passing step goes backwards from the present."""
    known: dict[str, bool] = {}

    def passes_at(index: int) -> bool:
        tree = files_of(steps[index])
        if tree not in known:
            known[tree] = passes(steps[index])
        return known[tree]

    good = next(filter(passes_at, _backwards(len(steps))), None)
    if good is None:
        return Breakage(None, steps[-1])
    if good == len(steps) - 1:
        return Breakage(steps[-1], None)
    bad = next(index for index in range(good + 1, len(steps)) if known.get(files_of(steps[index])) is False)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if passes_at(middle) else (good, middle)
    return Breakage(steps[good], steps[bad])


def _backwards(count: int) -> Iterator[int]:
    """In growing strides; then one by one, since a stride can leap over every step that passes."""
    yield from (count - 2**power for power in range(count.bit_length()))
    yield 0
    yield from reversed(range(count))
