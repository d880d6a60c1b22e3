"""The Debugger's three states, and the bench on which its tools move it between them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from pilot.context import Context
from pilot.schema.state import Debugging, Fact
from pilot.tools.tool import ToolContext

Phase: TypeAlias = Literal["understand", "collect", "fix"]

MOST_RETREATS = 4
_MOST_FACTS = 24
_CYCLES_PER_ATTEMPT = 4
_CYCLES_TO_BEGIN = 10


def most_attempts(context: Context) -> int:
    """A small model's samples are cheap, so it gets more of them unless the user has set a number."""
    settings = context.settings
    is_set = "fix_attempts" in settings.model_fields_set
    return settings.fix_attempts if is_set else max(settings.fix_attempts, context.profile.samples)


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


def case_of(bench: ToolContext) -> DebugContext:
    assert isinstance(bench, DebugContext)
    return bench
