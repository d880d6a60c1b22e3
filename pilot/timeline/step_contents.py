"""What a step left on record: its events, and what it did to the files."""

import json
from typing import Literal, NamedTuple

from pilot.files.file import Change
from pilot.schema.events import EVENTS, Committed, Event, Judged
from pilot.schema.state import Verdict
from pilot.schema.steps import MOVES, Trait
from pilot.store.record import Record
from pilot.store.tables import EventRow, Step


class OwnChange(NamedTuple):
    kind: Literal["written", "proposed", "committed"]
    changes: list[Change]


def read_event(row: EventRow) -> Event | None:
    """None for one that is damaged, or that a later release wrote."""
    try:
        return EVENTS.validate_python(json.loads(row.json))
    except (ValueError, TypeError, RecursionError):
        return None


def events_of(record: Record, step: Step) -> list[Event]:
    return [event for row in record.effects.events(step.id) if (event := read_event(row))]


def committed_subject(record: Record, step: Step) -> str:
    """Of a task's commit. After a kill it may be missing, and the task's title stands in."""
    state = record.content.state((parent_of(record, step) or step).state)
    subjects = [event.subject for event in events_of(record, step) if isinstance(event, Committed)]
    titles = [task.title for task in state.tasks if task.id == state.work.task]
    return next(filter(None, [*subjects, state.work.message.subject, *titles]), step.title)


def parent_of(record: Record, step: Step) -> Step | None:
    return record.history.step(step.parent_id) if step.parent_id is not None and step.parent_id < step.id else None


def moved_from(record: Record, step: Step) -> Step | None:
    """Where a move set out. Its parent is where it arrived."""
    move = record.history.last_move(to_id=step.id) if step.name in MOVES else None
    return record.history.step(move.from_id) if move and move.from_id < step.id else None


def carried_from(record: Record, step: Step) -> Step | None:
    """Where the task stood that a revision has laid on in this step."""
    if not (step.has(Trait.REVISES) and step.has(Trait.STARTS_UNIT) and step.status == "done"):
        return None
    carried = record.content.state(step.state).task.carried
    return record.history.step(carried.steps.last) if carried and carried.steps.last < step.id else None


def own_change(record: Record, step: Step) -> OwnChange:
    """What the step wrote. One that wrote nothing may still have proposed a draft, or committed a task."""
    content = record.content
    before = moved_from(record, step) or parent_of(record, step)
    if before is None:
        files = sorted(content.tree(step.tree).items())
        return OwnChange("written", [Change(path, None, content.file(entry)) for path, entry in files])
    if step.has(Trait.COMMITS) and step.base_tree != before.base_tree and step.base_tree == step.tree:
        return OwnChange("committed", content.changes(before.base_tree, step.tree))
    if step.tree == before.tree and step.has(Trait.DRAFTS) and step.status == "done":
        proposal = content.state(step.state).work.proposal
        draft = [Change(each.path, content.file(each.before), content.file(each.after)) for each in proposal]
        return OwnChange("proposed", draft)
    return OwnChange("written", content.changes(before.tree, step.tree))


def verdicts_of(record: Record, step: Step) -> list[Verdict]:
    return [verdict for event in events_of(record, step) if isinstance(event, Judged) for verdict in event.verdicts]
