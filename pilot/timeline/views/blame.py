"""Follows one line back through the snapshots to the step where it first stands."""

from itertools import islice
from typing import NamedTuple

from pilot.base.text import well_formed
from pilot.files.hunks import line_origins
from pilot.schema.steps import HAND_EDIT, INTERRUPTED, Trait
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import carried_from, moved_from

_MOST_RENAMES_TRIED = 50


class Place(NamedTuple):
    path: str
    line: int
    """From 1."""


class Trail(NamedTuple):
    writer: Step
    place: Place
    end: Step
    """The last step on the writer's own line of history that the trail passes."""
    carried_in: list[Step]
    """Steps in which a revision brought the line along, newest first."""


def first_written(record: Record, step: Step, place: Place) -> Trail:
    ancestors, end, carried_in = islice(record.history.line(step), 1, None), step, []
    while True:
        parent = next(ancestors, None)
        # What a move or a revision carried along was written on the line of history that it left.
        for earlier in filter(None, [parent, moved_from(record, step), carried_from(record, step)]):
            if found := _place_in(record, earlier.tree, step.tree, place):
                if earlier is not parent:
                    carried_in += [step] * step.has(Trait.REVISES)
                    ancestors, end = islice(record.history.line(earlier), 1, None), _with_commit(record, earlier)
                step, place = earlier, found
                break
        else:
            return Trail(step, place, end, carried_in)


def _with_commit(record: Record, step: Step) -> Step:
    """A carried task is named by its last step before the commit."""
    return next((each for each in record.history.steps(parent_id=step.id) if each.has(Trait.COMMITS)), step)


def is_hand_edit(record: Record, step: Step, place: Place) -> bool:
    """Whether the user wrote a line that is new in this step. Pilot also notices edits while its own steps run."""
    if step.name == HAND_EDIT:
        return True
    runs = [step]
    if step.name == INTERRUPTED:
        runs += record.history.steps(parent_id=step.parent_id, status="abandoned")
    for _, edit in record.effects.hand_edits([run.id for run in runs]):
        edited = well_formed(place.path) in edit.paths and _place_in(record, edit.after, step.tree, place)
        if edited and not _place_in(record, edit.before, edit.after, edited):
            return True
    return False


def _place_in(record: Record, other: str, tree: str, place: Place) -> Place | None:
    """Where a line of `tree` stands in the tree `other`, if it does."""
    content = record.content
    if other == tree or content.entry(other, place.path) == content.entry(tree, place.path):
        return place
    theirs, ours = content.tree(other), content.tree(tree)
    entry = ours[place.path]
    if place.path in theirs and theirs[place.path].blob == entry.blob:
        return place
    file = content.file(entry)
    assert file
    if place.path in theirs:
        path, origins = place.path, line_origins(content.file(theirs[place.path]), file)
    else:
        # A file was renamed if one that has gone held most of its lines.
        gone = sorted(theirs.keys() - ours.keys(), key=lambda path: (theirs[path].blob != entry.blob, path))
        candidates = ((path, line_origins(content.file(theirs[path]), file)) for path in gone[:_MOST_RENAMES_TRIED])
        renamed = next((each for each in candidates if 2 * each[1].count(None) < len(each[1])), None)
        if renamed is None:
            return None
        path, origins = renamed
    index = origins[place.line - 1] if place.line <= len(origins) else None
    return None if index is None else Place(path, index + 1)
