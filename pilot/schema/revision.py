"""An old decision that is taken differently, or an old task that is taken out."""

from typing import Literal

from pilot.base.data import Data
from pilot.base.text import one_line
from pilot.schema.plan import Decision, Plan
from pilot.schema.spec import SpecChange


class Moot(Data):
    """Something that the user asked for, and that may have lost its point."""

    id: str
    why: str


class Revision(Data):
    kind: Literal["answer", "choice", "fix", "drop"]
    marker: str = ""
    """The first that its topic had."""
    decision: Decision
    """As it stood. For a drop, its topic is the task's title."""
    instead: str = ""
    fork: int
    """The step after which the work is done again."""
    plan: Plan
    """Its tasks are all the work since, and what was still to be built."""
    spec_change: SpecChange | None = None
    moot: tuple[Moot, ...] = ()
    amendments: tuple[str, ...] = ()
    """What the user has said about the preview."""
    unwanted: tuple[str, ...] = ()
    """What they have agreed to do without."""
    came_from: str = ""
    """The step that the build was about to take."""

    @property
    def is_same(self) -> bool:
        return self.instead == self.decision.chosen and self.kind != "drop"

    @property
    def title(self) -> str:
        topic, instead = one_line(self.decision.topic, 60), one_line(self.instead, 60)
        return f"without “{topic}”" if self.kind == "drop" else f"{topic} → {instead}"

    @property
    def sentence(self) -> str:
        """As the user would say it."""
        topic, was = self.decision.topic, self.decision.chosen
        if self.kind == "drop":
            return f"Take out what the task “{topic}” built: I no longer want it."
        return f"On “{topic}” I now want “{self.instead}”, in place of “{was}”, as if it had been so from the start."
