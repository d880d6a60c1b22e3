"""A build's steps, as the page tells them."""

from dataclasses import dataclass
from itertools import groupby

from pilot.schema.events import Checked, Event, Note, Said, StepStarted, Swept, TaskReview
from pilot.schema.steps import MOVES, REVISION
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import events_of, parent_of

# What an agent does on its way. It is folded once the step is over.
_ROUTINE = ("tool", "command", "check", "verdicts", "alternatives", "attempt", "sweep")
_UNTOLD = ("step", "call", "preview")


@dataclass(frozen=True)
class Passage:
    step: int
    started: StepStarted | None
    title: str
    is_open: bool
    is_revision: bool
    events: list[Event]
    answered: list[str]
    """The questions whose answers it has marked, and which a revision can take up."""

    @property
    def routine(self) -> list[Event]:
        return [each for each in self.events if each.type in _ROUTINE]

    @property
    def told(self) -> list[Event]:
        return [each for each in self.events if each.type not in _ROUTINE]

    @property
    def runs(self) -> list[tuple[bool, list[Event]]]:
        """The events in their order, in runs that are routine or not."""
        return [(key, list(run)) for key, run in groupby(self.events, lambda each: each.type in _ROUTINE)]

    @property
    def has_failed(self) -> bool:
        latest = {each.result.check: each.result.status for each in self.routine if isinstance(each, Checked)}
        return "failed" in latest.values()

    @property
    def screenshots(self) -> list[str]:
        found: list[str] = []
        for event in self.events:
            sweep = event.sweep if isinstance(event, TaskReview) else event
            if isinstance(event, Checked):
                found += event.result.screenshots
            elif isinstance(sweep, Swept):
                found += [page.image for page in reversed(sweep.pages) if page.width == "desktop"]
        return found


def passage_of(record: Record, step: Step) -> Passage:
    events = [*_opening(record, step), *events_of(record, step)]
    return Passage(
        step=step.id,
        started=next((each for each in events if isinstance(each, StepStarted)), None),
        title=step.title,
        is_open=step.status == "open",
        is_revision=step.name == REVISION,
        events=[each for each in events if each.type not in _UNTOLD],
        answered=[each.topic for each in record.history.markers(step.id, step.id) if each.kind == "answer"],
    )


def _opening(record: Record, step: Step) -> list[Event]:
    """A job's first step and a move have left no events."""
    if step.name == REVISION:
        return []
    if step.name in MOVES:
        return [Note(text=f"{step.name.capitalize()} {step.title}.")]
    job, parent = record.history.job(step.job_id), parent_of(record, step)
    if step.name != job.kind or (parent and parent.job_id == job.id):
        return []
    return [Said(agent="You", text=job.text)] if job.text else []
