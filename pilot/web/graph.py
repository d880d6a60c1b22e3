"""The tree of steps as rows and lanes, newest first. Lane 0 is the line that the build is on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

from pilot.schema.events import Spending
from pilot.store.record import Record
from pilot.store.tables import MarkerRow, Step

PAGE = 120
_LAST_LANE = 7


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
    standing: str
    """Where it is no ordinary finished step: "under way", "waiting for you", "abandoned" or "dead end"."""
    markers: list[MarkerRow]
    branches: list[str]
    spent: Spending | None


@dataclass(frozen=True)
class Graph:
    rows: list[Row]
    lanes: int
    steps: int
    newer: int | None
    older: int | None
    """The steps at the top of the neighbouring pages."""


def parents(record: Record) -> dict[int, int | None]:
    """Newest first. A parent is always older, which also ends every walk in a record that was tampered with."""
    rows = reversed(record.history.columns("id", "parent_id"))
    return {step: parent if parent and parent < step else None for step, parent in rows}


def ancestry(tree: dict[int, int | None], step: int | None) -> set[int]:
    line = set()
    while step is not None:
        line.add(step)
        step = tree.get(step)
    return line


def tip(record: Record) -> Step:
    unfinished = record.history.unfinished
    return unfinished if unfinished and unfinished.status == "open" else record.history.head


def graph(record: Record, top: int | None) -> Graph:
    tree = parents(record)
    order = list(tree)
    start = next((index for index, step in enumerate(order) if top is None or step <= top), len(order) - 1)
    places = list(islice(_laid_out(tree, ancestry(tree, tip(record).id), order[start]), PAGE))
    return Graph(
        rows=_rows(record, places),
        lanes=1 + max(max(place.lane, *place.joining, *place.passing, 0) for place in places),
        steps=len(order),
        newer=order[max(start - PAGE, 0)] if start else None,
        older=order[start + PAGE] if start + PAGE < len(order) else None,
    )


def standings(record: Record, steps: Sequence[Step]) -> dict[int, str]:
    dead = record.fixes.dead_ends([step.id for step in steps])

    def standing(step: Step) -> str:
        if step.status == "open":
            asks = any(each.kind == "question" and not each.finished for each in record.effects.of_step(step.id))
            return "waiting for you" if asks else "under way"
        return "abandoned" if step.status == "abandoned" else "dead end" * (step.id in dead)

    return {step.id: standing(step) for step in steps}


def _laid_out(tree: dict[int, int | None], current: set[int], top: int) -> Iterator[Place]:
    """The places from `top` down. The steps above it are walked too, since their lanes pass by."""
    awaited: dict[int, int] = {}
    for step, parent in tree.items():
        joining = [lane for lane, wanted in awaited.items() if wanted == step]
        if step in current:
            lane = 0
        else:
            lane = min(joining) if joining else next(free for free in count(1) if free not in awaited)
        for each in joining:
            del awaited[each]
        if step <= top:
            yield Place(step, _drawn(lane), set(map(_drawn, joining)), set(map(_drawn, awaited)), parent is not None)
        if parent is not None:
            awaited[lane] = parent


def _drawn(lane: int) -> int:
    return min(lane, _LAST_LANE)


def _rows(record: Record, places: list[Place]) -> list[Row]:
    low, high = places[-1].step, places[0].step
    steps = record.history.steps(low, high)[::-1]
    markers, branches = defaultdict(list), defaultdict(list)
    for marker in record.history.markers(low, high):
        markers[marker.step_id].append(marker)
    for branch in record.history.branches():
        branches[branch.step_id].append(branch.name)
    standing, spent = standings(record, steps), record.calls.spent_by("step_id", low, high)
    return [
        Row(step, place, standing[step.id], markers[step.id], branches[step.id], spent.get(step.id))
        for step, place in zip(steps, places, strict=True)
    ]
