"""What the Compare page shows from the record."""

from typing import NamedTuple

from pilot.base.errors import UsageError
from pilot.comparison.overview import Overview, overview_of
from pilot.comparison.sides import Both, Side, branch_left, sides_of
from pilot.files.hunks import unified
from pilot.store.record import Record
from pilot.timeline.views.step import FileStat

_MOST_FILES = 40
_MOST_MARKERS = 100


class FileDiff(NamedTuple):
    stat: FileStat
    text: str


class ComparisonPage:
    """Sides that cannot be compared leave the form to choose others, with the reason."""

    def __init__(self, record: Record, a: str, b: str) -> None:
        history = record.history
        self.a, self.b = a.strip() or branch_left(history) or "", b.strip() or history.branch.name
        self.names = [each.name for each in history.branches()]
        self.names += [each.name for each in history.newest_markers(_MOST_MARKERS)]
        self.problem = ""
        self.sides: Both[Side] | None = None
        self.overview: Overview | None = None
        self.diffs: list[FileDiff] = []
        try:
            self.sides = sides = sides_of(record, self.a, self.b)
        except UsageError as error:
            self.problem = str(error)
            return
        self.overview = overview_of(record, sides)
        changes = record.content.changes(sides.a.tree, sides.b.tree)[:_MOST_FILES]
        self.diffs = [FileDiff(stat, unified([each])) for stat, each in zip(self.overview.files, changes, strict=False)]
