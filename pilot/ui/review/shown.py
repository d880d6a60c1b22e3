"""Which files the preview runs."""

from typing import NamedTuple

from pilot.context.reviews import under_review
from pilot.schema.state import State
from pilot.store.history import Trees
from pilot.store.record import Record
from pilot.store.tables import Step


class Shown(NamedTuple):
    step: Step
    state: State
    tree: str


def shown_in(record: Record) -> Shown | None:
    """The change under review; else the app without the task at hand, whose code is not checked yet."""
    if reviewed := under_review(record):
        return Shown(reviewed.step, reviewed.state, reviewed.trees.disk)
    head = record.history.head
    state, trees = record.content.state(head.state), Trees.of(head)
    if state.description and not (state.passed or any(task.status == "done" for task in state.tasks)):
        return None
    return Shown(head, state, trees.base if state.work.task else trees.disk)
