"""The tree of steps, laid out in reading order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from pilot.schema.events import Spending
from pilot.schema.steps import Trait
from pilot.store.record import Record
from pilot.store.tables import MarkerRow
from pilot.timeline.views.status import timestamp

_COLUMNS = ("id", "parent_id", "job_id", "task", "name", "agent", "status", "title", "git_commit", "traits")


@dataclass(slots=True)
class Node:
    id: int
    parent: int | None
    job: int
    task: int | None
    name: str
    agent: str
    status: str
    title: str
    commit: str | None
    traits: str
    at: str
    spent: Spending
    markers: list[MarkerRow] = field(default_factory=list)
    branches: list[str] = field(default_factory=list)
    """Those that end here."""
    current: bool = False

    @property
    def is_routine(self) -> bool:
        notable = self.markers or self.branches or self.commit or self.status == "open"
        return not notable and (Trait.ROUTINE in self.traits or self.status == "abandoned")


class Row(NamedTuple):
    nodes: Sequence[Node]
    """One step, or a run of routine ones."""
    depth: int
    """0 on the current line of history."""
    forks: bool
    """Whether a side line begins with it."""


def log_rows(record: Record) -> list[Row]:
    """Oldest first, a row for each step. A line that was left stands, one level in, under the step where it forks."""
    nodes = _nodes(record)
    children: dict[int | None, list[Node]] = defaultdict(list)
    for node in nodes.values():
        children[node.parent if node.parent in nodes and node.parent < node.id else None].append(node)
    newest: dict[int, float] = {}
    for node in reversed(nodes.values()):
        below = (newest[child.id] for child in children[node.id])
        newest[node.id] = float("inf") if node.current else max(below, default=node.id)

    def after(parent: int | None, depth: int) -> list[Row]:
        runs = [each for each in children[parent] if each.status != "done" and not children[each.id]]
        lines = [each for each in children[parent] if each.status == "done" or children[each.id]]
        # A question that was answered during a build is on no branch, so it never carries a line on.
        leading = [each for each in lines if each.branches or children[each.id]]
        main = [max(leading, key=lambda each: newest[each.id])] if leading else []
        sides = [Row([each], depth + 1, True) for each in lines if each not in main]
        return [*(Row([each], depth, False) for each in runs), *sides, *(Row([each], depth, False) for each in main)]

    rows, waiting = [], after(None, 0)[::-1]
    while waiting:
        rows.append(row := waiting.pop())
        waiting += after(row.nodes[0].id, row.depth)[::-1]
    return rows


def folded(rows: Sequence[Row]) -> Iterator[Row]:
    """Each run of routine steps as one row. The step where a side line forks stays in sight."""
    keys, run = [], 0
    for row, following in zip(rows, [*rows[1:], None], strict=True):
        alone = not row.nodes[0].is_routine or (following is not None and following.forks)
        run += alone or row.forks
        keys.append((run, row.depth))
        run += alone
    for _, group in groupby(zip(keys, rows, strict=True), key=lambda pair: pair[0]):
        first, *rest = (row for _, row in group)
        yield first._replace(nodes=[row.nodes[0] for row in (first, *rest)])


def total_of(nodes: Sequence[Node]) -> Spending:
    spenders = [node.spent for node in nodes if node.spent.calls] or [nodes[0].spent]
    return spenders[0] if len(spenders) == 1 else Spending.total(spenders)


def _nodes(record: Record) -> dict[int, Node]:
    history = record.history
    # Read before the steps, since a running build may add to them at any moment.
    current, branches, markers = history.branch, history.branches(), history.markers()
    spent, nothing = record.calls.spent_by("step_id"), Spending()
    nodes: dict[int, Node] = {}
    for row in history.columns(*_COLUMNS, "at"):
        fields: tuple[Any, ...] = (*row[:-1], timestamp(row[-1]), spent.get(row[0], nothing))
        nodes[row[0]] = Node(*fields)
    for marker in markers:
        nodes[marker.step_id].markers.append(marker)
    for branch in branches:
        nodes[branch.step_id].branches.append(branch.name)
    nodes[current.step_id].current = True
    return nodes
