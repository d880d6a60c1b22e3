"""`pilot run`: the app for a person, or one command as an agent would get it."""

import shlex
import sys
from contextlib import suppress

from pilot.base.errors import PilotError, UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.output import print_json, safe
from pilot.context.app import start_app
from pilot.context.commands import grant_commands, run_as_agent
from pilot.context.session import Session
from pilot.engine import jobs
from pilot.project.folders import project_or_folder
from pilot.schema.questions import choose
from pilot.schema.state import Job
from pilot.shell.destructive.analysis import why_destructive
from pilot.shell.sandbox.grants import load_grants
from pilot.store.lock import Busy
from pilot.timeline.moves.moves import finish_interrupted
from pilot.timeline.snapshot import record_present

_COULD_NOT_START = (1, 126, 127)


def launch_app(call: Invocation) -> int:
    with call.reading() as project:
        session = Session(project, call.settings(project.root), call.frontend)
        stack = project.record.content.state(project.record.history.head.state).stack
        if not stack.run:
            raise UsageError("Pilot does not know how this project is started. Name a command: pilot run -- CMD")
        if stack.run not in load_grants(project.root).commands:
            question = choose(
                "The record says that this starts the app. Run it?",
                detail=stack.run,
                takes_text=False,
                once="Run it once",
                always="Always allow it in this project",
                decline="Do not run it",
            )
            destructive = why_destructive(stack.run, project.root)
            choice = call.ask(question.but(recommended="decline") if destructive else question).choice
            if choice == "decline":
                raise PilotError(f"The app was not started. {destructive or ''}".strip())
            grant_commands(session, [stack.run] if choice == "always" else [])
        status = start_app(session, stack, stack.run)
    if status in _COULD_NOT_START and stack.install:
        hint = f"If its dependencies are missing: {call.pilot('run', call.root)} -- {shlex.quote(stack.install)}"
        print(safe(hint), file=sys.stderr)
    return status


def launch_command(call: Invocation, words: list[str]) -> int:
    root = project_or_folder(call.start)
    command = words[0] if len(words) == 1 else shlex.join(words)
    if why := why_destructive(command, root):
        question = choose(f"Run it? {why}", detail=command, takes_text=False, decline="No", once="Yes, run it")
        if call.ask(question).choice == "decline":
            raise PilotError(f"The command was not run. {why}")
    # A running build holds the lock, and takes its own snapshots.
    with suppress(Busy), call.session(root, create=True) as session:
        if session.project.record.history.is_empty:
            jobs.begin(session, Job(kind="init"), None)
        finish_interrupted(session)
        record_present(session.project)
    with call.reading() as project:
        session = Session(project, call.settings(root), call.frontend, announces_sandbox=False)
        stack = project.record.content.state(project.record.history.head.state).stack
        if session.shell.sandbox.kind != "bubblewrap":
            print(session.shell.sandbox.describe(), file=sys.stderr)
        outcome = run_as_agent(session, command, stack)
        stdout, stderr = session.redact(outcome.stdout), session.redact(outcome.stderr)
    notes = [*outcome.warnings, *[f"Stopped after {session.settings.command_timeout:g} s."] * outcome.timed_out]
    if call.as_json:
        print_json(
            {"type": "ran", **dict(outcome), "command": session.redact(command), "stdout": stdout, "stderr": stderr}
        )
    else:
        sys.stdout.write(safe(stdout))
        sys.stderr.write(safe(stderr + "".join(f"{note}\n" for note in notes)))
    return outcome.status
