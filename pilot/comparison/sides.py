"""The two points of history that are compared."""

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from pilot.base.errors import UsageError
from pilot.schema.state import State
from pilot.store.history import History
from pilot.store.record import Record
from pilot.timeline.bisection import files_of
from pilot.timeline.targets import resolve

T = TypeVar("T")


class Both(NamedTuple, Generic[T]):
    a: T
    b: T


@dataclass(frozen=True)
class Side:
    name: str
    step: int
    tree: str
    state: State


def sides_of(record: Record, a: str | None, b: str | None) -> Both[Side]:
    """B is the present unless it is named, and A the branch that was left for the present one."""
    history = record.history
    first = a or branch_left(history)
    if first is None:
        raise UsageError("No other branch was left for this one. Name a step, a marker or a branch to compare it with.")
    sides = Both(side_at(record, first), side_at(record, b or history.branch.name))
    if sides.a.step == sides.b.step:
        raise UsageError(f"Both sides are step {sides.a.step}. Name two that differ: `pilot branches` lists them.")
    return sides


def branch_left(history: History) -> str | None:
    move = history.last_move(to_branch=history.branch.name)
    return move.from_branch if move and move.from_branch != move.to_branch else None


def side_at(record: Record, target: str) -> Side:
    step = resolve(record.history, target)
    name = f"step {step.id}" if target.isdigit() else target
    return Side(name, step.id, files_of(step), record.content.state(step.state))
