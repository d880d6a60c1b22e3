"""A build as a series of events again. It runs no agent, model or command."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from pilot.base.text import clipped
from pilot.files.hunks import unified
from pilot.schema.events import Diff, Event, Note, Said
from pilot.schema.questions import Question
from pilot.schema.steps import GIT_CHANGE, HAND_EDIT, MOVES, Trait
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import own_change, read_event

_DIFF_CHARACTERS = 3000


@dataclass
class Scene:
    step: int
    moments: list[tuple[datetime, Event | Question]] = field(default_factory=list)
    skipped: int = 0
    """Events that are damaged, or that a later release wrote."""


def scenes(record: Record, until: Step | None = None) -> Iterator[Scene]:
    """Every step in the order it happened, wrong turns included; or only those that lead to `until`."""
    history = record.history
    steps = list(history.line(until))[::-1] if until else history.steps()
    jobs: set[int] = set()
    for step in steps:
        scene = Scene(step.id)
        scene.moments += ((step.at, event) for event in _opening(record, step, begins_job=step.job_id not in jobs))
        jobs.add(step.job_id)
        for row in record.effects.events(step.id):
            if event := read_event(row):
                scene.moments.append((row.at, event))
            else:
                scene.skipped += 1
        end = scene.moments[-1][0] if scene.moments else step.at
        writes = step.has(Trait.ADMITS) or step.has(Trait.APPLIES) or step.name == HAND_EDIT
        if writes and (diff := unified(own_change(record, step).changes)):
            scene.moments.append((end, Diff(text=clipped(diff, _DIFF_CHARACTERS))))
        if step.id == history.branch.open_id and (waiting := history.pending_question()):
            scene.moments.append((end, Question.model_validate(waiting.request)))
        yield scene


def _opening(record: Record, step: Step, *, begins_job: bool) -> Iterator[Event]:
    """Steps that no agent took have left no events."""
    if begins_job:
        job = record.history.job(step.job_id)
        yield Note(text=f"$ pilot {job.kind}")
        if job.text:
            yield Said(agent="You", text=job.text)
    elif step.name in MOVES:
        yield Note(text=f"{step.name.capitalize()} {step.title}: back at step {step.parent_id}.", warning=True)
    elif step.name == GIT_CHANGE:
        yield Note(text=f"Git moved to {step.title}.")
