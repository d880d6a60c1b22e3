"""How the build stands at this moment, and how each of its steps does."""

from collections.abc import Sequence
from typing import NamedTuple

from pilot.base.paths import RECORD_FOLDER
from pilot.schema.events import Checked
from pilot.schema.steps import Trait
from pilot.store.lock import lock_holder
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import read_event
from pilot.timeline.views.lines import Lines
from pilot.timeline.views.status import idle_phase
from pilot.web.site import Site

FAILED = "check failed"


class Pulse(NamedTuple):
    mark: str
    """Changes whenever a page might."""
    is_running: bool


def pulse_of(site: Site) -> Pulse:
    """A build that is killed writes nothing, so only its lock shows that it has gone."""
    is_running = site.root is not None and lock_holder(site.root / RECORD_FOLDER) is not None
    return Pulse(f"{site.pulse()}-{is_running:d}", is_running)


class Standing:
    def __init__(self, record: Record, *, is_running: bool) -> None:
        self._record = record
        self.is_running = is_running
        self.lines = Lines(record)

    @property
    def sign(self) -> str:
        """For the top of each page."""
        if self._record.history.pending_question() and self.lines.tip.status == "open":
            return "Waiting for you"
        return "Live" if self.is_running else idle_phase(self._record).capitalize()

    def of(self, steps: Sequence[Step]) -> dict[int, str]:
        """A few words for each step, which are empty for an ordinary finished one."""
        dead, failed = self._record.fixes.dead_ends([step.id for step in steps]), self._with_failed_checks(steps)

        def status(step: Step) -> str:
            if step.status == "open":
                return self._of_open(step)
            if step.status == "abandoned":
                return "abandoned"
            if self.lines.is_aside(step.id):
                return "asked on the side"
            # An agent that drafts runs the checks on its draft, where a failure is part of the work.
            is_failed = step.id in failed and not step.has(Trait.DRAFTS)
            return "dead end" if step.id in dead else FAILED if is_failed else ""

        return {step.id: status(step) for step in steps}

    def _of_open(self, step: Step) -> str:
        if step.id != self.lines.tip.id:
            return "interrupted"
        if self._record.effects.open_question(step.id):
            return "waiting for you"
        return "under way" if self.is_running else "interrupted"

    def _with_failed_checks(self, steps: Sequence[Step]) -> set[int]:
        """A check may run twice in a step, and its last result counts."""
        numbers, latest = [step.id for step in steps], {}
        for row in self._record.effects.events_between(min(numbers), max(numbers), "check"):
            if isinstance(event := read_event(row), Checked):
                latest[row.step_id, event.result.check] = event.result.status
        return {step for (step, _), status in latest.items() if status == "failed"}
