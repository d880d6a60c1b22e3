"""The Debugger's three states, and what its tools change to move it between them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pilot.context.context import Context
from pilot.schema.state import Debugging, Fact
from pilot.tools.tool import ToolContext

from ..small.strategy import SMALL, unless_small

Phase: TypeAlias = Literal["understand", "collect", "fix"]

MOST_RETREATS = 4
_MOST_FACTS = 24
_CYCLES_PER_ATTEMPT = 4
_CYCLES_TO_BEGIN = 10


@unless_small(SMALL.attempts)
def most_attempts(context: Context) -> int:
    return context.settings.fix_attempts


def most_cycles(context: Context) -> int:
    return _CYCLES_TO_BEGIN + _CYCLES_PER_ATTEMPT * most_attempts(context)


@dataclass
class DebugContext(ToolContext):
    summary: str = ""
    """What the fix in the draft does."""

    @property
    def debugging(self) -> Debugging:
        assert self.state.work.debugging
        return self.state.work.debugging

    @property
    def phase(self) -> Phase:
        return "understand" if not self.debugging.hypothesis else "fix" if self.debugging.picked else "collect"

    def update(self, **changes: object) -> None:
        self.state = self.state.working(debugging=self.debugging.but(**changes))

    def pin(self, fact: Fact) -> None:
        others = [each for each in self.debugging.facts if each.call != fact.call]
        self.update(facts=(*others, fact)[-_MOST_FACTS:])

    def drop_untried(self, why: str) -> None:
        for fix in self.context.memory.fixes(self.debugging.episode):
            if fix.outcome == "untried" and fix.kind == "fix" and fix.by != "You":
                self.context.memory.settle(fix.but(outcome="dropped", result=why))
