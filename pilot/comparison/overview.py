"""All of a comparison that the record alone can tell. Nothing is run."""

from collections.abc import Iterator
from typing import NamedTuple

from pilot.base.data import Data
from pilot.checks.complexity import MOST_PATHS
from pilot.comparison.costs import Cost, costs
from pilot.comparison.differences import Difference, differences
from pilot.comparison.sides import Both, Side
from pilot.comparison.size import Size, sizes
from pilot.files.hunks import unified
from pilot.schema.events import Spending
from pilot.store.record import Record
from pilot.timeline.views.lines import Lines
from pilot.timeline.views.step import FileStat, file_stat

_MEASURES = {
    "files": "Files",
    "code_lines": "Lines of code",
    "test_lines": "Lines of tests",
    "functions": "Functions",
    "mean_complexity": "Mean complexity",
    "most_complexity": "Highest complexity",
    "tangled_functions": f"Functions over {MOST_PATHS}",
}


class Figures(Data):
    name: str
    step: int
    size: Size
    spent_since: Spending
    """Since the lines parted."""
    spent: Spending


class Measure(NamedTuple):
    title: str
    a: str
    b: str


class Overview(Data):
    a: Figures
    b: Figures
    parted_at: int
    """The last step that leads to both."""
    differences: tuple[Difference, ...]
    files: tuple[FileStat, ...]
    diff: str

    @property
    def measures(self) -> Iterator[Measure]:
        """Size and cost, as a person reads them."""
        a, b = self.a, self.b
        for name, title in _MEASURES.items():
            if any(counts := [getattr(side.size, name) for side in (a, b)]):
                yield Measure(title, *(f"{count:,}" for count in counts))
        yield Measure("Cost since they parted", a.spent_since.in_words, b.spent_since.in_words)
        yield Measure("Cost in all", a.spent.in_words, b.spent.in_words)


def overview_of(record: Record, sides: Both[Side]) -> Overview:
    content, lines = record.content, Lines(record)
    shared = lines.ancestry(sides.a.step) & lines.ancestry(sides.b.step)
    a, b = map(_figures, sides, sizes(content, sides.a.tree, sides.b.tree), costs(record, lines, sides))
    changes = content.changes(sides.a.tree, sides.b.tree)
    return Overview(
        a=a,
        b=b,
        parted_at=max(shared, default=0),
        differences=tuple(differences(sides.a.state, sides.b.state)),
        files=tuple(map(file_stat, changes)),
        diff=unified(changes),
    )


def _figures(side: Side, size: Size, cost: Cost) -> Figures:
    return Figures(name=side.name, step=side.step, size=size, spent_since=cost.since, spent=cost.in_all)
