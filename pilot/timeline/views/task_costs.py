"""What each task has cost. A task's number means something only within its job and its branch."""

from collections import defaultdict
from typing import NamedTuple

from pilot.schema.events import Spending
from pilot.store.record import Record
from pilot.timeline.views.lines import Lines


class TaskCost(NamedTuple):
    job: int
    task: int | None
    """None for what the job spent outside any task."""
    branch: str
    """Empty for the current one."""
    last_step: int
    spent: Spending


def task_costs(record: Record, lines: Lines, **where: int) -> list[TaskCost]:
    """In the order of their first calls."""
    parts: dict[tuple[int, int | None, str], dict[int, Spending]] = defaultdict(dict)
    for step, spent in record.calls.spent_by("step_id", **where).items():
        # A running build may have gone on since `lines` was read.
        if step in lines.tasks:
            branch = lines.branches.get(step, lines.branch)
            parts[*lines.tasks[step], "" if branch == lines.branch else branch][step] = spent
    return [TaskCost(*key, max(steps), Spending.total(steps.values())) for key, steps in parts.items()]
