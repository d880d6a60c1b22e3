"""Drives the real step machine with stand-ins for the agents, to time its own work and to grow long records."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from synthetic import module_path

from pilot.agents import FLOW, STEPS
from pilot.base.errors import Waiting
from pilot.cli.jsonl import JsonLines
from pilot.context.context import Context
from pilot.context.session import Session
from pilot.engine import jobs, orchestrator
from pilot.engine.steps import End, Next, Transition
from pilot.files.file import Change, File
from pilot.llm.messages import Message, Reply, Request, Usage
from pilot.project.project import writing
from pilot.schema.events import Event
from pilot.schema.plan import Decision
from pilot.schema.settings import Settings
from pilot.schema.spec import Unclear
from pilot.schema.state import Job, State

_CHAIN = ("start_task", "develop", "review_hunks", "check", "review_task", "approve_task", "commit")
_FILES_IN_TURN = 5
_QUESTIONS = tuple(Unclear(question=f"Question {number}?", options=("Yes", "No")) for number in range(99))


class _Absent(JsonLines):
    def show(self, event: Event) -> None:
        """Nobody is watching."""

    def ask(self, *_: object, **__: object) -> None:
        return None


def _run_job(root: Path, steps: Mapping[str, Callable[[State, Context], Transition]]) -> None:
    kinds = {name: replace(STEPS[name], run=step, leads_to=" ".join(STEPS)) for name, step in steps.items()}
    flow = replace(FLOW, steps=STEPS | kinds, entrances={**FLOW.entrances, "change": next(iter(steps))})
    with writing(root, create=True) as project:
        session = Session(project, Settings(), _Absent())
        jobs.begin(session, Job(kind="change", text="Add lines."), flow)
        orchestrator.run(session, flow)


def _change_line(context: Context, path: str) -> None:
    before = context.files.read(path)
    assert before
    after = File(b"# Step %6d\n" % context.step + before.data.partition(b"\n")[2])
    context.files.apply([Change(path, before, after)])


def step_seconds(root: Path, repeats: int, *, by_hand: bool) -> list[float]:
    """CPU time from one step's start to the next's. In each, one file is changed by Pilot, or else by the user."""
    clock: list[float] = []

    def step(state: State, context: Context) -> Transition:
        clock.append(_cpu_seconds())
        path = module_path(len(clock))
        if by_hand:
            with (root / path).open("a") as file:
                file.write("# Edited.\n")
        else:
            _change_line(context, path)
        if len(clock) <= repeats + 1:
            return Next("develop", state)
        context.files.close_task()
        return End(state)

    _run_job(root, {"develop": step})
    return [after - before for before, after in pairwise(clock[1:])]


def _cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])


def grow_record(root: Path, steps: int) -> None:
    """Tasks of seven steps, each with a marker, three model calls, a changed line and a commit; then a question."""

    def step(state: State, context: Context) -> Transition:
        name = context._journal.step.name
        if name == "start_task":
            context.mark(f"task-{context.step}", "task", Decision(topic="Task", chosen="Change a line"))
        if name in ("develop", "review_hunks", "review_task"):
            _store_call(context)
        if name == "review_hunks":
            _change_line(context, module_path(context.step % _FILES_IN_TURN))
        if name == "commit":
            context.git.commit(f"Change a line in step {context.step}", context.files.pending())
            context.files.close_task()
            if context.step >= steps:
                return Next("answer", state.but(unclear=_QUESTIONS))
        return Next(_CHAIN[(_CHAIN.index(name) + 1) % len(_CHAIN)], state.but(wish=f"Step {context.step}"), "done")

    with suppress(Waiting):
        _run_job(root, dict.fromkeys(_CHAIN, step))


def _store_call(context: Context) -> None:
    step, calls = context._journal.step, context._journal.record.calls
    request = Request(messages=(Message(role="user", text=f"Step {step.id}. ".ljust(500, "x")),))
    reply = Reply(message=Message(role="assistant", text="Done."), stop="done")

    def store() -> int:
        return calls.add(step, step.agent, "none", request, reply=reply, usage=Usage(input=125), cost=0, seconds=1).id

    context.observe("reply", store, int)
