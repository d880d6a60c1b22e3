"""What a build has spent, as bars."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pilot.schema.events import Spending
from pilot.store.record import Record


@dataclass(frozen=True)
class Bar:
    label: str
    spent: Spending
    percent: float
    """Of the longest bar in its chart."""


class Costs:
    """Of all branches together: going back refunds nothing."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._agents = record.calls.spent_by("agent")
        self.total = Spending.total(self._agents.values())
        self.in_dollars = self.total.cost > 0
        """Otherwise the bars show tokens."""

    def by_agent(self) -> list[Bar]:
        return sorted(self._bars(self._agents, str), key=lambda bar: -bar.percent)

    def by_model(self) -> list[Bar]:
        return sorted(self._bars(self._record.calls.spent_by("model"), str), key=lambda bar: -bar.percent)

    def by_task(self, latest: int | None = None) -> list[Bar]:
        started = (each for each in self._record.history.markers() if each.kind == "task")
        # A task's markers are task-3, task-3-2 and so on. The newest has its present title.
        titles = {each.name.partition("-")[2].partition("-")[0]: each.chosen for each in started}

        def label(task: int | None) -> str:
            return "Outside any task" if task is None else f"{task}. {titles.get(str(task), 'Task')}"

        tasks = list(self._record.calls.spent_by("task").items())
        return self._bars(dict(tasks[-latest:] if latest else tasks), label)

    def _bars(self, parts: dict[Any, Spending], label: Callable[[Any], str]) -> list[Bar]:
        sizes = {key: spent.cost if self.in_dollars else spent.tokens for key, spent in parts.items()}
        longest = max(sizes.values(), default=0) or 1
        return [Bar(label(key), spent, round(100 * sizes[key] / longest, 1)) for key, spent in parts.items()]
