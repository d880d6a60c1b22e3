"""Starts the app, or one command, in the user's own folder."""

from pathlib import Path

from pilot.base.errors import PilotError, UsageError
from pilot.context.app import start_app
from pilot.context.commands import grant_commands, run_as_agent
from pilot.context.session import Session
from pilot.engine.user import User
from pilot.schema.questions import choose
from pilot.shell.destructive.analysis import why_destructive
from pilot.shell.runner import Outcome


def launch_app(user: User, session: Session) -> int:
    stack = session.project.record.present_state.stack
    if not stack.run:
        raise UsageError("Pilot does not know how this project is started. Name a command: pilot run -- CMD")
    if not session.allows(stack.run):
        question = choose(
            "The record says that this starts the app. Run it?",
            detail=stack.run,
            takes_text=False,
            once="Run it once",
            always="Always allow it in this project",
            decline="Do not run it",
        )
        destructive = why_destructive(stack.run, session.project.root)
        choice = user.ask(question.but(recommended="decline") if destructive else question).choice
        if choice == "decline":
            raise PilotError(f"The app was not started. {destructive or ''}".strip())
        grant_commands(session, [stack.run] if choice == "always" else [])
    return start_app(session, stack, stack.run)


def confirm_if_destructive(user: User, command: str, root: Path) -> None:
    if why := why_destructive(command, root):
        question = choose(f"Run it? {why}", detail=command, takes_text=False, decline="No", once="Yes, run it")
        if user.ask(question).choice == "decline":
            raise PilotError(f"The command was not run. {why}")


def launch_command(session: Session, command: str) -> Outcome:
    """Its warnings also name a weak sandbox and a timeout."""
    outcome = run_as_agent(session, session.shell, command, session.project.record.present_state.stack)
    sandbox, warnings = session.shell.sandbox, list(outcome.warnings)
    warnings += [sandbox.describe()] if sandbox.kind != "bubblewrap" else []
    warnings += [f"Stopped after {session.settings.command_timeout:g} s."] if outcome.timed_out else []
    return Outcome(**session.redactor.data({**dict(outcome), "warnings": warnings}))
