"""What each side has cost."""

from typing import NamedTuple

from pilot.comparison.sides import Both, Side
from pilot.schema.events import Spending
from pilot.schema.steps import REVISION
from pilot.store.history import History
from pilot.store.record import Record
from pilot.timeline.views.lines import Lines


class Cost(NamedTuple):
    since: Spending
    """Since the lines parted."""
    in_all: Spending


def costs(record: Record, lines: Lines, sides: Both[Side]) -> Both[Cost]:
    spent = record.calls.spent_by("step_id")
    a, b = (_paid_for(record.history, lines, side.step) & spent.keys() for side in sides)

    def total(steps: set[int]) -> Spending:
        return Spending.total([spent[step] for step in steps])

    return Both(Cost(total(a - b), total(a)), Cost(total(b - a), total(b)))


def _paid_for(history: History, lines: Lines, step: int) -> set[int]:
    """The steps that lead to this one, and the runs that were abandoned on the way.

    A revision is worked out on the branch that it leaves, and is charged to the one that it makes.
    """
    line = lines.ancestry(step)
    steps = set(line)
    for job in (each for each in history.jobs() if each.kind == "revise"):
        own = history.steps(job_id=job.id)
        if made := next((each.id for each in own if each.name == REVISION), None):
            planning = {each.id for each in own if each.id < made}
            steps = steps | planning if made in line else steps - planning
    passed = {lines.parents.get(each) for each in steps}
    return steps | {run.id for run in history.steps(status="abandoned") if run.parent_id in passed}
