"""Tells a session again from the record."""

from functools import partial
from itertools import groupby
from pathlib import Path

from pilot.acp.markdown import plain
from pilot.acp.transcript import Transcript
from pilot.context.redaction import mask_for
from pilot.project.project import reading
from pilot.schema.events import Replied, Said
from pilot.schema.steps import MOVES
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import events_of, parent_of

_CHAT_PROMPTS = ("you>", "plan>")


def replay(root: Path, first_job: int, transcript: Transcript) -> None:
    """The steps that lead to the present, from this job on. What was undone is left out."""
    with reading(root) as project:
        record, history = project.record, project.record.history
        record.content.shown = mask_for(root).file
        line = reversed([*history.line(history.unfinished or history.head)])
        begun = set()
        for job_id, run in groupby((step for step in line if step.job_id >= first_job), lambda step: step.job_id):
            job, steps = history.job(job_id), list(run)
            if job_id not in begun and job.kind != "init":
                transcript.quote_user(job.text or f"/{job.kind}")
            begun.add(job_id)
            for step in steps:
                _replay_step(record, step, transcript)
            transcript.show_plan(record.content.state(steps[-1].state))
    transcript.settle("completed")


def _replay_step(record: Record, step: Step, transcript: Transcript) -> None:
    if step.name in MOVES:
        transcript.say(plain(f"{step.name.capitalize()} {step.title}."))
    before = parent_of(record, step) or step
    for event in events_of(record, step):
        if isinstance(event, Replied):
            if event.asked not in _CHAT_PROMPTS:
                transcript.say(plain(event.asked))
            if event.text:
                transcript.quote_user(event.text)
        elif isinstance(event, Said) and event.agent == "You":
            transcript.quote_user(event.text)
        else:
            transcript.show(event, partial(record.content.changes, before.base_tree, before.tree))
