"""How the app is built. These are parts of the state, so their field names are a stored format."""

from typing import Literal, NamedTuple, TypeAlias

from pilot.base.data import Data, Entry
from pilot.schema.checks import Stack

Fate: TypeAlias = Literal["keep", "redo", "drop", "build"]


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


class Proposed(Data):
    """A change to one file that no reviewer has seen yet."""

    path: str
    before: Entry | None
    after: Entry | None


class Span(NamedTuple):
    """The first and the last step of a piece of work."""

    first: int
    last: int


class Carried(Data):
    """Work that a revision takes over from the line of history that it leaves."""

    before: str
    after: str
    """The snapshots between which it lies."""
    steps: Span
    original: Span
    """Where it was first done, before any revision carried it."""
    by: Literal["pilot", "user"] = "pilot"
    is_finished: bool = True
    commits: bool = True
    committed: tuple[Proposed, ...] = ()
    """What the user's own commits changed meanwhile. It may hold less than their edits, or earlier ones."""
    whole: tuple[str, ...] = ()
    """Files that git then held just as they were."""
    revision: str = ""
    """What has been decided anew, as a sentence."""
    redo: str = ""
    """Why it cannot stay as it was."""
    is_dropped: bool = False
    is_new: bool = False
    """It has no old diff: it adapts the tasks before it, which cost less to carry as they were."""
    moot: tuple[str, ...] = ()
    """What the user asked for at its review, and no longer wants."""
    stack: Stack = Stack()
    rewrites_own_files: bool = False
    """Whether the revision has changed what SPEC.md or .gitignore must say."""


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
    decisions: tuple[str, ...] = ()
    """The topics of the decisions that its code spells out."""
    carried: Carried | None = None

    @property
    def fate(self) -> Fate:
        """In a revision."""
        if self.carried is None:
            return "build"
        return "drop" if self.carried.is_dropped else "redo" if self.carried.redo else "keep"

    @property
    def is_being_adapted(self) -> bool:
        """Its code has been approved once, so a prompt needs only what bears on the difference."""
        return self.carried is not None and self.carried.is_finished and bool(self.carried.redo)

    def rests_on(self, topic: str) -> bool:
        return topic.casefold() in (each.casefold() for each in self.decisions)

    def carrying(self, **changes: object) -> "Task":
        assert self.carried
        return self.but(carried=self.carried.but(**changes))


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
