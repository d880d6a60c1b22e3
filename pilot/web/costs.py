"""What a build has spent, as bars."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pilot.base.text import one_line
from pilot.schema.events import Spending
from pilot.store.record import Record
from pilot.timeline.views.lines import Lines
from pilot.timeline.views.task_costs import TaskCost, task_costs


@dataclass(frozen=True)
class Bar:
    label: str
    spent: Spending
    job: str = ""
    """For a task, where there are several jobs."""
    branch: str = ""
    """For a task that is not on the current one."""
    percent: float = 0
    """Of the longest bar in its chart."""


class Costs:
    """Of all branches together: going back refunds nothing."""

    def __init__(self, record: Record, lines: Lines) -> None:
        self._record = record
        self._lines = lines
        self._jobs = {
            job.id: one_line(f"{job.kind}: {job.text}".removesuffix(": "), 80) for job in record.history.jobs()
        }
        self._titles: dict[tuple[int, int | None, str], str] = {}
        self.total = record.calls.spent()
        self.in_dollars = self.total.cost > 0
        """Otherwise the bars show tokens."""

    def by(self, column: str) -> list[Bar]:
        """Of each agent or model, the longest first."""
        bars = [Bar(name, spent) for name, spent in self._record.calls.spent_by(column).items()]
        return sorted(self._scaled(bars), key=lambda bar: -bar.percent)

    def by_job(self) -> list[Bar]:
        """Empty where one job would only repeat the total."""
        bars = [Bar(self._jobs[job], spent) for job, spent in self._record.calls.spent_by("job_id").items()]
        return self._scaled(bars) if len(self._jobs) > 1 else []

    def by_task(self, latest: int | None = None) -> list[Bar]:
        tasks = task_costs(self._record, self._lines)
        # Newest first, since one late state holds the titles of all the tasks before it.
        bars = [
            Bar(self._label(each), each.spent, self._jobs[each.job] if len(self._jobs) > 1 else "", each.branch)
            for each in tasks[::-1][:latest]
        ]
        return self._scaled(bars[::-1])

    def _label(self, cost: TaskCost) -> str:
        if cost.task is None:
            return "Outside any task"
        key = (cost.job, cost.task, cost.branch)
        if key not in self._titles:
            state = self._record.content.state(self._record.history.step(cost.last_step).state)
            self._titles |= {(cost.job, each.id, cost.branch): each.title for each in state.tasks}
        return f"{cost.task}. {self._titles.get(key, 'Task')}"

    def _scaled(self, bars: Sequence[Bar]) -> list[Bar]:
        sizes = [bar.spent.cost if self.in_dollars else bar.spent.tokens for bar in bars]
        longest = max(sizes, default=0) or 1
        return [replace(bar, percent=round(100 * size / longest, 1)) for bar, size in zip(bars, sizes, strict=True)]
