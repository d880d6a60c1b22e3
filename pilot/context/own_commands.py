"""Runs a command that the user has typed in a chat, as `pilot run -- CMD` would."""

from pilot.base.errors import Refused
from pilot.base.text import clipped
from pilot.context.commands import run_as_agent
from pilot.context.journal import Journal
from pilot.context.questions import ask
from pilot.schema.checks import Stack
from pilot.schema.events import CommandRan, Note
from pilot.schema.questions import choose
from pilot.shell.destructive.analysis import why_destructive
from pilot.shell.runner import Outcome

_SHOWN_CHARACTERS = 20_000


def run_own(journal: Journal, command: str, stack: Stack) -> Outcome:
    """In the user's folder, so what it changes there is their edit."""
    session = journal.session
    if "[[REDACTED:" in command:
        raise Refused("The command holds a secret, which would be stored. Pass it by name: see `pilot grant --help`.")
    if why := why_destructive(command, session.project.root):
        question = choose(f"Run it? {why}", detail=command, takes_text=False, decline="No", once="Yes, run it")
        if ask(journal, question).choice == "decline":
            raise Refused("The command was not run.")

    def perform(_: object) -> object:
        session.frontend.busy(f"running {command}")
        return session.redactor.data(run_as_agent(session, session.shell, command, stack).model_dump(mode="json"))

    if (result := journal.at_most_once("own command", command, perform)) is None:
        raise Refused(f"`{command}` was interrupted, and is not run again.")
    outcome = Outcome.model_validate(result)
    output = clipped(outcome.output, _SHOWN_CHARACTERS)
    journal.emit(CommandRan(command=command, status=outcome.status, output=output, by_user=True))
    for warning in outcome.warnings:
        journal.emit(Note(text=warning, warning=True))
    return outcome
