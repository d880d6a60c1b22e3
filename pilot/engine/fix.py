"""How a `fix` starts and pauses, and what it leaves for CI."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from pilot.base.errors import UsageError
from pilot.base.templates import render
from pilot.base.text import one_line
from pilot.checks.stack_detection import script_command
from pilot.context.session import Session
from pilot.engine import jobs
from pilot.engine.steps import Flow
from pilot.files.hunks import patch
from pilot.project.project import Project
from pilot.schema.state import Job, State
from pilot.schema.steps import INTERRUPTED
from pilot.store.database import copy_database
from pilot.store.history import Trees
from pilot.timeline import snapshot
from pilot.timeline.moves import moves, plan


def paths_in(root: Path, files: Sequence[Path]) -> list[str]:
    for file in files:
        if not file.is_file() or not file.resolve().is_relative_to(root):
            raise UsageError(f"{file} is not a file in {root}.")
    return [file.resolve().relative_to(root).as_posix() for file in files]


def begin(
    session: Session,
    flow: Flow,
    paths: Sequence[str],
    checks: Sequence[str],
    *,
    commits: bool,
    caps: Mapping[str, object],
) -> int:
    if commits and session.project.repository is None:
        raise UsageError("--commit needs a git repository, and there is none here. Leave it out, or run `git init`.")

    def with_scripts(state: State) -> State:
        if checks or state.stack.test:
            return state
        if unknown := [path for path in paths if not script_command(path)]:
            raise UsageError(f"Pilot does not know how to run {unknown[0]}. Name the command with --check.")
        scripts = [str(script_command(path)) for path in paths]
        session.allowed.update(scripts)
        return jobs.with_user_checks(state, scripts)

    job = Job(kind="fix", text=" ".join(paths), commits=commits)
    jobs.begin(session, job, flow, checks=checks, caps=caps, prepare=with_scripts)
    return session.project.record.history.head.job_id


def write_results(project: Project, job_id: int, folder: Path) -> None:
    """fix.patch holds the fix, or whatever progress was made."""
    record, history = project.record, project.record.history
    steps = [step for step in history.line(history.head) if step.job_id == job_id]
    last = next((step for step in steps if step.tree != step.base_tree), None)
    (folder / "fix.patch").write_bytes(patch(record.content.changes(last.base_tree, last.tree)) if last else b"")
    events = [json.loads(row.json) for step in reversed(steps) for row in record.effects.events(step.id)]
    state = record.content.state(steps[0].state)
    report = render("documents/fix_report", events=events, failure=state.job.failure, ended=steps[0].next is None)
    (folder / "report.md").write_text(report + "\n", "utf-8", "replace")
    (folder / "pilot.db").unlink(missing_ok=True)
    copy_database(record.file, folder / "pilot.db")


def give_up_for_now(session: Session, flow: Flow, why: str) -> bool:
    """A `fix` that cannot go on must not leave half of its work behind. `resume` brings that back."""
    project = session.project
    record, history = project.record, project.record.history
    snapshot.record_present(project)
    state, stopped = record.present_state, history.branch.open_id
    if not state.job.rules.repairs or stopped is None or history.head.tree == history.head.base_tree:
        return False
    snapshot.abandon_open_step(project)
    with record.transaction():
        step = snapshot.append(project, INTERRUPTED, "Pilot", one_line(why), Trees.of(history.head))
        state = state.but(job=state.job.but(paused_at=stopped)).working(stuck=why)
        step.state, step.next = record.content.put_state(state), flow.giving_up
    return True


def take_up_again(session: Session, flow: Flow) -> None:
    """Bring back the progress that was taken off the files when a cap or the model stopped it."""
    record = session.project.record
    job = record.present_state.job
    if record.history.head.next is None and job.paused_at:
        moves.settle(session)
        route = plan.to_target(session.project, str(job.paused_at), keep_mine=True)
        moves.finish(session, moves.begin(session, route, flow.reopening))
        with record.transaction():
            record.history.branch.open_id = job.paused_at
