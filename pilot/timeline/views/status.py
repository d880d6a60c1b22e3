"""Where a build stands, and what it has cost."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pilot.base.data import Data
from pilot.base.errors import PilotError
from pilot.base.paths import RECORD_FOLDER, record_file
from pilot.project.project import Project, reading
from pilot.schema.events import Spending
from pilot.schema.questions import Question
from pilot.schema.settings import Settings
from pilot.schema.state import State, UserRequest
from pilot.store.lock import lock_holder
from pilot.store.record import Record
from pilot.timeline.views.lines import Lines
from pilot.timeline.views.task_costs import task_costs

Phase = Literal["running", "waiting", "stuck", "interrupted", "paused", "failed", "done"]


class TaskStatus(Data):
    id: int
    title: str
    status: Literal["todo", "active", "done", "skipped"]
    spent: Spending


class JobStatus(Data):
    id: int
    kind: str
    text: str
    spent: Spending


class Caps(Data):
    max_cost: float
    max_tokens: int
    max_calls: int
    caps_all_tokens: bool = True


class Status(Data):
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
    job: JobStatus
    caps: Caps
    """They cover `job`."""
    tasks: tuple[TaskStatus, ...]
    requests: tuple[UserRequest, ...]
    """Those not yet handled."""
    agents: dict[str, Spending]
    jobs: tuple[JobStatus, ...]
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


def status_of(project: Project, settings: Settings) -> Status:
    record = project.record
    history, calls = record.history, record.calls
    head, pending = history.head, history.pending_question()
    state = record.content.state(head.state)
    question = Question.model_validate(pending.request) if pending else None
    running = lock_holder(project.root / RECORD_FOLDER)
    rows = {row.id: row for row in history.jobs()}
    by_job = calls.spent_by("job_id")
    jobs = {
        row.id: JobStatus(id=row.id, kind=row.kind, text=row.text, spent=by_job.get(row.id, Spending()))
        for row in rows.values()
    }
    return Status(
        name=state.spec.name or project.root.name,
        phase="running" if running else idle_phase(record),
        running=running,
        branch=history.branch.name,
        step=head.id,
        next=head.next,
        failure=state.job.failure,
        question=question,
        job=jobs[head.job_id],
        caps=_caps(settings, rows[head.job_id].caps),
        tasks=_tasks(record, state, head.job_id),
        requests=tuple(each for each in state.requests if each.status != "handled"),
        agents=calls.spent_by("agent"),
        jobs=tuple(jobs.values()),
        total=calls.spent(),
        at=timestamp((history.unfinished or head).at),
    )


def timestamp(at: datetime) -> str:
    return at.replace(tzinfo=UTC).isoformat(timespec="seconds")


def idle_phase(record: Record) -> Phase:
    """Of a build that no Pilot is running."""
    history = record.history
    if (move := history.last_move()) and not move.finished:
        return "interrupted"
    if pending := history.pending_question():
        return "stuck" if Question.model_validate(pending.request).stuck else "waiting"
    if history.head.next is None:
        return "failed" if record.present_state.job.failure else "done"
    return "interrupted" if history.unfinished and history.unfinished.status == "open" else "paused"


def _tasks(record: Record, state: State, job: int) -> tuple[TaskStatus, ...]:
    if state.job.rules.converses:
        return ()
    spent = {each.task: each.spent for each in task_costs(record, Lines(record), job_id=job) if not each.branch}
    return tuple(
        TaskStatus(
            id=task.id,
            title=task.title,
            status="active" if (task.id, task.status) == (state.work.task, "todo") else task.status,
            spent=spent.get(task.id, Spending()),
        )
        for task in state.tasks
    )


def apps_in(workspace: Path) -> list[App]:
    return [app_at(folder) for folder in projects_in(workspace)]


def projects_in(workspace: Path) -> list[Path]:
    folders = sorted(workspace.iterdir()) if workspace.is_dir() else []
    return [folder for folder in folders if os.access(record_file(folder), os.F_OK)]


def app_at(root: Path) -> App:
    try:
        with reading(root) as project:
            found = status_of(project, Settings())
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


def _caps(settings: Settings, given: dict[str, object]) -> Caps:
    caps_all_tokens = settings.caps_all_tokens or "max_tokens" in given
    return Caps.model_validate({**dict(settings), **given, "caps_all_tokens": caps_all_tokens})
