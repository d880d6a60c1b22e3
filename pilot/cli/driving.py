"""Runs a job until it ends or waits, and says how to go on."""

import sys
from contextlib import suppress
from pathlib import Path

from pilot.base.errors import PilotError, UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.output import report_error, safe
from pilot.context.budget import CAPS, OverBudget
from pilot.context.session import Session
from pilot.engine import fix, jobs, orchestrator
from pilot.files.text import MAX_DOCUMENT_BYTES, decode_document
from pilot.llm.errors import ModelError
from pilot.project.config import remember_model
from pilot.schema.events import Note
from pilot.schema.questions import Waiting
from pilot.schema.state import Job, State
from pilot.store.tables import JobRow

WAITING = 3


def caps_of(call: Invocation) -> dict[str, object]:
    return {name: call.flags[name] for name in CAPS if call.flags.get(name) is not None}


def drive(call: Invocation, session: Session) -> int:
    root = call.resumable = session.project.root
    remember_model(root, session.settings, is_chosen=bool(call.flags.get("model") or call.flags.get("base_url")))
    try:
        state = _run(session)
        if state.job.kind == "chat" and state.wish:
            caps = session.project.record.session.get_one(JobRow, state.job.id).caps
            jobs.begin(session, Job(kind="change", text=state.wish), "baseline", caps=caps)
            state = _run(session)
    except Waiting as waiting:
        return _paused(call, waiting, root)
    finally:
        call.frontend.busy("")
        with suppress(PilotError):
            trees = session.project.record.history.latest_trees()
            if trees.trial not in (None, trees.disk):
                call.frontend.show(Note(text="A draft is on trial in your files until you resume.", warning=True))
    if not state.job.paused_at:
        call.resumable = None
    if state.job.failure:
        raise PilotError(state.job.failure)
    return 0


def _run(session: Session) -> State:
    try:
        return orchestrator.run(session)
    except (ModelError, OverBudget) as error:
        if not fix.give_up_for_now(session, str(error)):
            raise
        return orchestrator.run(session)


def _paused(call: Invocation, waiting: Waiting, root: Path) -> int:
    question, resume = waiting.question, call.pilot("resume", root)
    call.frontend.busy("")
    if question.stuck and not waiting.by_choice:
        report_error(f"Not done. {question.text} To choose what next: {resume}", 1, as_json=call.as_json)
        return 1
    way_on = f"Stopped. To go on: {resume}" if waiting.by_choice else f"Waiting for you: {resume} --answer ANSWER"
    print(safe(way_on), file=sys.stderr)
    return WAITING


def read_words(text: str | None, file: str | None, what: str) -> str:
    """What the user wrote, on the command line or in a file, however that was saved."""
    if text is not None and file is not None:
        raise UsageError(f"Give the {what} as text or with --from, not both.")
    words = read_document(file) if file is not None else text or ""
    if not any(character.isalnum() for character in words):
        source = f"{file} holds no {what}" if file not in (None, "-") else f"The {what} is empty"
        raise UsageError(f"{source}. Say what you want, in quotes{' or with --from FILE' * (what != 'question')}.")
    return words.strip()


def read_document(file: str) -> str:
    try:
        with open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-") as stream:
            return decode_document(stream.read(MAX_DOCUMENT_BYTES + 1), "Standard input" if file == "-" else file)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from error
