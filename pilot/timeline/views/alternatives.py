"""The fixes that belong to a step, with what came of them on its own branch."""

from typing import NamedTuple

from pilot.schema.state import Fix
from pilot.store.fixes import untried
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import parent_of
from pilot.timeline.views.lines import Lines


class Alternative(NamedTuple):
    fix: Fix
    """As it fared in this step, or else as it last fared on this step's line."""
    others: list[Fix]
    """Its other attempts, on any branch."""


def alternatives(record: Record, step: Step, lines: Lines) -> list[Alternative]:
    """Those of the debugging that the step is part of, or that it leads to."""
    line, found = lines.through(step.id), []
    for attempts in record.fixes.attempts(_episodes(record, step, lines)):
        own = [each for each in attempts if each.tried_in == step.id]
        own = own or [each for each in attempts if each.tried_in in line]
        fix = own[-1] if own else untried(attempts[0])
        found.append(Alternative(fix, [each for each in attempts if each.tried_in and each is not fix]))
    return found


def _episodes(record: Record, step: Step, lines: Lines) -> set[int]:
    """An episode is known by the step that began it, which follows the failed check."""
    states = (record.content.state(each.state) for each in (step, parent_of(record, step)) if each)
    ongoing = next((state.work.debugging.episode for state in states if state.work.debugging), None)
    return {*filter(None, [step.id, ongoing, lines.following(step.id)]), *record.fixes.episodes_tried_in(step.id)}
