"""Runs commands, once the human has allowed them."""

from collections.abc import Iterable

from pilot.base.errors import CutShort, Refused
from pilot.base.text import clipped
from pilot.checks.server import free_port
from pilot.context import data_changes, dependencies
from pilot.context.app import try_app
from pilot.context.files import Files
from pilot.context.journal import Journal
from pilot.context.questions import ask, is_wanted_again
from pilot.context.session import Session
from pilot.copies.copy import Copy
from pilot.copies.install_commands import installs_packages
from pilot.schema.checks import Stack
from pilot.schema.events import CommandRan, Note
from pilot.schema.plan import Proposed
from pilot.schema.questions import Question, choose
from pilot.shell.destructive.analysis import why_destructive
from pilot.shell.runner import Outcome, Shell
from pilot.shell.sandbox.grants import load_grants, save_grants
from pilot.shell.toolchains import installed
from pilot.store.tables import Effect

_SHOWN_CHARACTERS = 2000


def grant_commands(session: Session, commands: Iterable[str]) -> None:
    root = session.project.root
    grants = load_grants(root)
    if added := [command for command in commands if command and command not in grants.commands]:
        save_grants(root, grants.model_copy(update={"commands": (*grants.commands, *added)}))


def run_as_agent(session: Session, shell: Shell, command: str, stack: Stack) -> Outcome:
    """On scratch data, within the time limit, and with no path of this machine in its output."""
    with shell.scratch() as data:
        variables = session.app_variables(stack.secrets)
        if stack.data_variable:
            variables[stack.data_variable] = str(data)
        if stack.serves:
            variables["PORT"] = str(free_port())
        outcome = shell.run(command, timeout=session.settings.command_timeout, variables=variables)
    relative = {
        stream: shell.relative(getattr(outcome, stream)).replace(str(data), "<data>") for stream in ("stdout", "stderr")
    }
    return outcome.model_copy(update=relative)


class Ran(Outcome):
    """An agent's command, with what it did in its copy."""

    changes: tuple[Proposed, ...] = ()
    data: tuple[str, ...] = ()
    """Ignored files and data that it changed. Those changes are set aside."""


class Commands:
    def __init__(self, journal: Journal, files: Files) -> None:
        self._journal = journal
        self._session = journal.session
        self._files = files

    def toolchains(self) -> dict[str, str]:
        return self._journal.once("read", "toolchains", lambda: installed(self._session.shell), dict[str, str])

    def missing(self, programs: Iterable[str]) -> list[str]:
        which = self._session.shell.which
        return self._journal.once("read", "programs", lambda: [each for each in programs if not which(each)], list[str])

    def allow(self, commands: Iterable[str], *, always: bool) -> None:
        """Take note of commands that the human has just been shown and has approved."""
        listed = [command for command in commands if command]

        def note() -> bool:
            self._journal.require_own_consent()
            self._session.allowed.update(listed)
            if always:
                grant_commands(self._session, listed)
            return not always

        self._journal.once("grant", listed, note, bool | None)

    def permitted(self, command: str, *, declared: bool = False, editable: bool = True) -> str:
        """The command as it may run, which the human may have edited. A declared one belongs to the project."""
        allowed, caution = self._journal.once(
            "permission", command, lambda: self._permission(command, declared), tuple[bool, str]
        )
        if allowed:
            return command
        question = choose(
            f"Run this command? {caution}".strip(),
            detail=command,
            once="Run it once",
            always="Always allow it in this project",
            edit="Edit it" if editable and not declared else "",
            decline="Do not run it",
        )
        answer = ask(self._journal, question.but(recommended="decline") if caution else question, routine=not caution)
        if answer.choice == "edit":
            return ask(self._journal, Question(kind="text", text="Edit the command.", draft=command)).text.strip()
        if answer.choice not in ("once", "always"):
            reason = answer.text or (caution if answer.by == "default" else "") or "The user declined it."
            raise Refused(f"The command was not run. {reason}")
        if declared or answer.choice == "always":
            self.allow([command], always=answer.choice == "always")
        return command

    def _permission(self, command: str, declared: bool) -> tuple[bool, str]:
        """Whether it is allowed already, and otherwise any reason why --yes must not allow it."""
        session = self._session
        if session.allows(command) or self._journal.is_granted_for_job(command):
            return True, ""
        unconfined = not declared and session.shell.sandbox.kind == "none"
        return False, why_destructive(command, session.project.root) or (
            "No sandbox would confine it." if unconfined else ""
        )

    def run(self, command: str, stack: Stack, tree: str) -> Ran:
        """Run an agent's command in a copy that holds `tree`."""
        command = self.permitted(command)
        journal, session = self._journal, self._session

        def perform(effect: Effect) -> Ran:
            session.frontend.busy(f"running {command}")
            return self._in_copy(command, stack, tree, f"{journal.step.id}.{effect.position}")

        while (result := journal.at_most_once("command", command, perform)) is None:
            text = "This command was interrupted. It changed no file, but may have done other work. Run it again?"
            if not is_wanted_again(journal, text, command, yes="Run it again"):
                raise CutShort("The command was interrupted, and its changes to files are gone. It was not run again.")
        return self._reported(Ran.model_validate(result))

    def _in_copy(self, command: str, stack: Stack, tree: str, name: str) -> Ran:
        session, is_install = self._session, installs_packages(command)
        with session.copies.lease(session.source(tree), installing=is_install) as copy:
            outcome = run_as_agent(session, copy.shell, command, stack)
            warnings = list(outcome.warnings)
            if is_install and outcome.ok:
                warnings += self._keep_install(copy)
            changes, data = self._files.stored(copy.changes()), copy.data_changes()
            if data:
                warnings.append(data_changes.set_aside(session.project.root, data, name, "The command"))
        redacted = session.redactor.data({**dict(outcome), "warnings": warnings})
        return Ran(**redacted, changes=changes, data=tuple(change.path for change in data))

    def _keep_install(self, copy: Copy) -> list[str]:
        dependencies.note_changing(self._session)
        return [f"The command changed the packages in your {folder.name}." for folder in copy.keep_install()]

    def _reported(self, outcome: Ran) -> Ran:
        output = clipped(outcome.output, _SHOWN_CHARACTERS)
        self._journal.emit(CommandRan(command=outcome.command, status=outcome.status, output=output))
        for warning in outcome.warnings:
            self._journal.emit(Note(text=warning, warning=True))
        return outcome

    def try_app(self, stack: Stack, command: str) -> str:
        """Let the human use the app. Returns what it logged, where that can be had."""
        self.permitted(stack.run, declared=True)

        def attend() -> str:
            self._journal.require_own_consent()
            log = try_app(self._session, stack, command)
            self._files.catch_up()
            return self._session.redact(log)

        return self._journal.once("try", command, attend, str)
