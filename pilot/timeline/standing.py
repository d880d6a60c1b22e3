"""Where a build stands, and what it has cost."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from sqlalchemy import select

from pilot.data import Data
from pilot.errors import PilotError
from pilot.events import Spending
from pilot.places import RECORD_FOLDER, record_file
from pilot.project import Project, reading
from pilot.questions import Question
from pilot.settings import Settings
from pilot.state import Request, State
from pilot.store.lock import lock_holder
from pilot.store.tables import Call, JobRow, Move

Phase = Literal["running", "waiting", "stuck", "interrupted", "paused", "failed", "done"]


class TaskStanding(Data):
    id: int
    title: str
    status: Literal["todo", "active", "done", "skipped"]
    spent: Spending


class JobStanding(Data):
    id: int
    kind: str
    text: str
    spent: Spending


class Caps(Data):
    max_cost: float
    max_tokens: int
    max_calls: int


class Standing(Data):
    type: Literal["status"] = "status"
    name: str
    phase: Phase
    running: str | None
    """The Pilot that holds the project."""
    branch: str
    step: int
    next: str | None
    failure: str
    question: Question | None
    job: JobStanding
    caps: Caps
    """They cover `job`."""
    tasks: tuple[TaskStanding, ...]
    requests: tuple[Request, ...]
    """Those not yet handled."""
    agents: dict[str, Spending]
    jobs: tuple[JobStanding, ...]
    total: Spending
    at: str


class App(Data):
    path: str
    phase: Phase | Literal["unreadable"]
    about: str
    tasks: int = 0
    tasks_done: int = 0
    total: Spending = Spending()
    at: str | None = None


def standing(project: Project, settings: Settings) -> Standing:
    record = project.record
    history, calls = record.history, record.calls
    head, pending = history.head, history.pending_question()
    state = record.content.state(head.state)
    question = Question.model_validate(pending.request) if pending else None
    running = lock_holder(project.root / RECORD_FOLDER)
    rows = {row.id: row for row in record.session.scalars(select(JobRow).order_by(JobRow.id))}
    by_job = calls.spent_by(Call.job_id)
    jobs = {
        row.id: JobStanding(id=row.id, kind=row.kind, text=row.text, spent=by_job.get(row.id, Spending()))
        for row in rows.values()
    }
    return Standing(
        name=state.spec.name or project.root.name,
        phase="running" if running else _phase(project, state, question),
        running=running,
        branch=history.branch.name,
        step=head.id,
        next=head.next,
        failure=state.job.failure,
        question=question,
        job=jobs[head.job_id],
        caps=Caps.model_validate({**dict(settings), **rows[head.job_id].caps}),
        tasks=_tasks(state, calls.spent_by(Call.task, Call.job_id == head.job_id)),
        requests=tuple(each for each in state.requests if each.status != "handled"),
        agents=calls.spent_by(Call.agent),
        jobs=tuple(jobs.values()),
        total=calls.spent(),
        at=timestamp((history.unfinished or head).at),
    )


def timestamp(at: datetime) -> str:
    return at.replace(tzinfo=UTC).isoformat(timespec="seconds")


def _phase(project: Project, state: State, question: Question | None) -> Phase:
    history = project.record.history
    move_finished = project.record.session.scalar(select(Move.finished).order_by(Move.id.desc()).limit(1))
    if move_finished is False:
        return "interrupted"
    if question:
        return "stuck" if question.stuck else "waiting"
    if history.head.next is None:
        return "failed" if state.job.failure else "done"
    return "interrupted" if history.unfinished and history.unfinished.status == "open" else "paused"


def _tasks(state: State, spent: dict[int, Spending]) -> tuple[TaskStanding, ...]:
    if state.job.kind in ("chat", "ask"):
        return ()
    return tuple(
        TaskStanding(
            id=task.id,
            title=task.title,
            status="active" if (task.id, task.status) == (state.work.task, "todo") else task.status,
            spent=spent.get(task.id, Spending()),
        )
        for task in state.tasks
    )


def apps_in(workspace: Path) -> list[App]:
    folders = sorted(workspace.iterdir()) if workspace.is_dir() else []
    return [_app(folder) for folder in folders if os.access(record_file(folder), os.F_OK)]


def _app(root: Path) -> App:
    try:
        with reading(root) as project:
            found = standing(project, Settings())
    except (PilotError, ValueError) as error:
        return App(path=str(root), phase="unreadable", about=str(error))
    return App(
        path=str(root),
        phase=found.phase,
        about=found.jobs[0].text or found.name,
        tasks=len(found.tasks),
        tasks_done=sum(task.status == "done" for task in found.tasks),
        total=found.total,
        at=found.at,
    )
