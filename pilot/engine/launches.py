"""Starts the app, or one command, in the user's own folder, and keeps what they may reach."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pilot.base.errors import PilotError, UsageError
from pilot.context.app import start_app
from pilot.context.commands import grant_commands, run_as_agent
from pilot.context.session import Session
from pilot.engine.user import User
from pilot.llm.providers.registry import KEY_VARIABLES
from pilot.schema.questions import choose
from pilot.shell.destructive.analysis import why_destructive
from pilot.shell.runner import Outcome
from pilot.shell.sandbox.grants import Grants, load_grants, save_grants


def launch_app(user: User, session: Session, *, restarts: bool) -> int:
    state = session.project.record.present_state
    stack = state.lasting_stack.overruled(state.commands | session.settings.commands)
    if not stack.run:
        raise UsageError("Pilot does not know how this project is started. Name a command: pilot run -- CMD")
    if not session.allows(stack.run):
        question = choose(
            "The project says that this starts the app. Run it?",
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
    return start_app(session, stack, stack.run, sign_in=state.sign_in, restarts=restarts)


def confirm_if_destructive(user: User, command: str, root: Path) -> None:
    if why := why_destructive(command, root):
        question = choose(f"Run it? {why}", detail=command, takes_text=False, decline="No", once="Yes, run it")
        if user.ask(question).choice == "decline":
            raise PilotError(f"The command was not run. {why}")


def launch_command(session: Session, command: str, *, real_data: bool) -> Outcome:
    """Its warnings also name a weak sandbox and a timeout."""
    stack = session.project.record.present_state.lasting_stack
    outcome = run_as_agent(session, session.shell, command, stack.but(data_variable="") if real_data else stack)
    sandbox, warnings = session.shell.sandbox, list(outcome.warnings)
    warnings += [sandbox.describe()] if sandbox.kind != "bubblewrap" else []
    warnings += [f"Stopped after {session.settings.command_timeout:g} s."] if outcome.timed_out else []
    return Outcome(**session.redactor.data({**dict(outcome), "warnings": warnings}))


def change_grants(root: Path, named: Mapping[str, Sequence[str | Path]], *, revoke: bool) -> Grants:
    """`named` has the fields of `Grants` as its keys."""
    if keys := KEY_VARIABLES.intersection(named.get("variables", ())):
        raise UsageError(f"{min(keys)} is a provider's key, which no command gets. Give the app its own in .env.")
    held = dict(load_grants(root))
    for kind, values in named.items():
        given = [each.expanduser().resolve() if isinstance(each, Path) else each for each in values]
        if not revoke and (missing := [each for each in given if isinstance(each, Path) and not each.exists()]):
            raise UsageError(f"{missing[0]} does not exist, so it cannot be granted.")
        names = list(map(str, given))
        held[kind] = [each for each in dict.fromkeys([*held[kind], *names]) if not (revoke and each in names)]
    grants = Grants(**held)
    if any(named.values()):
        save_grants(root, grants)
    return grants
