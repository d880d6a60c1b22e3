"""How the app is built. These are parts of the state, so their field names are a stored format."""

from typing import Literal

from pilot.base.data import Data
from pilot.schema.checks import Stack


class Decision(Data):
    """A choice that was made, with what else was on offer."""

    topic: str
    chosen: str
    why: str = ""
    others: tuple[str, ...] = ()


class Reopened(Data):
    """A decision that a rewind has come back to."""

    decision: Decision
    kind: str
    instead: str = ""


class Task(Data):
    id: int
    title: str
    details: str = ""
    kind: Literal["build", "fix"] = "build"
    requirements: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    needs: tuple[int, ...] = ()
    status: Literal["todo", "done", "skipped"] = "todo"
    has_tests: bool = False
    """Whether it wrote or changed tests, and the suite then passed."""


class Plan(Data):
    """A new or amended plan that the human has yet to approve. Its tasks replace those not yet begun."""

    stack: Stack
    programs: tuple[str, ...] = ()
    """What must be installed on the machine."""
    decisions: tuple[Decision, ...] = ()
    ignore: tuple[str, ...] = ()
    tasks: tuple[Task, ...]
    assigned: dict[str, int] = {}
    """The task for each check that no finished task answers for."""
    reverses: str = ""
    """The topic of an earlier decision on which finished work rests."""
