"""The tree of steps as rows and lanes, newest first. Lane 0 is the line that the build is on."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

from pilot.schema.events import Spending
from pilot.store.record import Record
from pilot.store.tables import MarkerRow, Step
from pilot.timeline.views.alternatives import alternatives
from pilot.timeline.views.lines import Lines
from pilot.web.standing import FAILED, Standing

PAGE = 120
_WIDEST_LANE, _NARROWEST_LANE, _ROOM_FOR_LANES = 16, 8, 144


@dataclass(frozen=True)
class Place:
    step: int
    lane: int
    joining: set[int]
    """The lanes of its children, which come down to it."""
    passing: set[int]
    continues: bool


@dataclass(frozen=True)
class Row:
    step: Step
    place: Place
    status: str
    """Empty for an ordinary finished step."""
    markers: list[MarkerRow]
    branches: list[str]
    spent: Spending | None
    fixes: int
    """For a failed check, how many it led to."""


class Graph:
    """The page that begins at the step `top`; or the newest page, which may be lengthened to reach `bottom`."""

    def __init__(self, record: Record, standing: Standing, top: int | None, bottom: int | None) -> None:
        order = list(standing.lines.parents)
        start = _index(order, top)
        length = PAGE if start else min(max(_index(order, bottom) + 1, PAGE), 2 * PAGE)
        places = list(islice(_laid_out(standing.lines, order[start]), length))
        self.rows = _rows(record, standing, places)
        self.lanes = 1 + max(max(place.lane, *place.joining, *place.passing, 0) for place in places)
        self.lane_width = min(max(_ROOM_FOR_LANES // self.lanes, _NARROWEST_LANE), _WIDEST_LANE)
        self.steps = len(order)
        self.above = start
        # The steps at the top of the neighbouring pages.
        self.newer = order[max(start - PAGE, 0)] if start else None
        self.older = order[start + length] if start + length < len(order) else None


def bottom_of_newest_page(lines: Lines, top: int) -> int | None:
    """Where the page from `top` ends, if it is so near the newest step that it should grow with the build."""
    order = list(lines.parents)
    start = _index(order, top)
    return order[: start + PAGE][-1] if start < PAGE else None


def _index(order: list[int], wanted: int | None) -> int:
    return next((index for index, step in enumerate(order) if wanted is None or step <= wanted), len(order) - 1)


def _laid_out(lines: Lines, top: int) -> Iterator[Place]:
    """The places from `top` down. The steps above it are walked too, since their lanes pass by."""
    awaited: dict[int, int] = {}
    for step, parent in lines.parents.items():
        joining = [lane for lane, wanted in awaited.items() if wanted == step]
        if step in lines.current:
            lane = 0
        else:
            lane = min(joining) if joining else next(free for free in count(1) if free not in awaited)
        for each in joining:
            del awaited[each]
        if step <= top:
            yield Place(step, lane, set(joining), set(awaited), parent is not None)
        if parent is not None:
            awaited[lane] = parent


def _rows(record: Record, standing: Standing, places: list[Place]) -> list[Row]:
    low, high = places[-1].step, places[0].step
    steps = record.history.steps(low, high)[::-1]
    markers, branches = defaultdict(list), defaultdict(list)
    for marker in record.history.markers(low, high):
        markers[marker.step_id].append(marker)
    for branch in record.history.branches():
        branches[branch.step_id].append(branch.name)
    status, spent = standing.of(steps), record.calls.spent_by("step_id", low, high)

    def row(step: Step, place: Place) -> Row:
        fixes = len(alternatives(record, step, standing.lines)) if status[step.id] == FAILED else 0
        return Row(step, place, status[step.id], markers[step.id], branches[step.id], spent.get(step.id), fixes)

    return [row(step, place) for step, place in zip(steps, places, strict=True)]
