"""Runs commands, once the human has allowed them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import PurePosixPath

from pilot.base.errors import Refused
from pilot.base.text import clipped
from pilot.checks.server import free_port
from pilot.checks.stack_detection import is_manifest
from pilot.checks.suite.weakenings import weakenings
from pilot.context.app import try_app
from pilot.context.files import Files
from pilot.context.journal import Journal
from pilot.context.questions import ask
from pilot.context.session import Session
from pilot.files.file import Change
from pilot.schema.checks import Stack
from pilot.schema.events import CommandRan, Note
from pilot.schema.questions import Question, choose
from pilot.shell.destructive.analysis import why_destructive
from pilot.shell.runner import Outcome
from pilot.shell.sandbox.grants import load_grants, save_grants
from pilot.shell.toolchains import installed

_SHOWN_CHARACTERS = 2000
_IN_PLACE = re.compile(r"\b(?:format|\w*fmt|black|isort)\b|\s(?:--fix|--write|--in-place|-p?i|-w)\b")


def grant_commands(session: Session, commands: Iterable[str]) -> None:
    root = session.project.root
    grants = load_grants(root)
    if added := [command for command in commands if command and command not in grants.commands]:
        save_grants(root, grants.model_copy(update={"commands": (*grants.commands, *added)}))


def run_as_agent(session: Session, command: str, stack: Stack) -> Outcome:
    """On scratch data, within the time limit, and with no path of this machine in its output."""
    with session.shell.scratch() as data:
        variables = session.app_variables(stack.secrets)
        if stack.data_variable:
            variables[stack.data_variable] = str(data)
        if stack.serves:
            variables["PORT"] = str(free_port())
        outcome = session.shell.run(command, timeout=session.settings.command_timeout, variables=variables)
    relative = {
        stream: getattr(outcome, stream).replace(f"{session.shell.root}/", "").replace(str(data), "<data>")
        for stream in ("stdout", "stderr")
    }
    return outcome.model_copy(update=relative)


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

    def permitted(self, command: str, *, declared: bool = False) -> str:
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
            edit="" if declared else "Edit it",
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

    def run(self, command: str, stack: Stack) -> Outcome:
        """Run an agent's command on scratch data."""
        command = self.permitted(command)
        journal, session = self._journal, self._session
        while True:
            effect = journal.begin("command", command)
            if not effect.finished and effect.id is not None:
                self._files.attribute(lambda change: self._made_by(command, change))
                journal.finish(effect, None)
            elif not effect.finished:
                journal.require_own_consent()
                self._files.catch_up()
                journal.intend(effect, command)
                session.passes.clear()
                session.frontend.busy(f"running {command}")
                with journal.performing(effect):
                    outcome = run_as_agent(session, command, stack)
                self._files.attribute(lambda change: self._made_by(command, change))
                journal.finish(effect, session.redactor.data(outcome.model_dump(mode="json")))
            if effect.result is not None:
                return self._reported(Outcome.model_validate(effect.result))
            again = choose(
                "This command was interrupted, and may have done part of its work. Run it again?",
                detail=command,
                takes_text=False,
                no="No: tell the model that it was interrupted",
                yes="Run it again",
            )
            if ask(journal, again).choice == "no":
                raise Refused("The command was interrupted, and may have done part of its work. It was not run again.")

    def _made_by(self, command: str, change: Change) -> bool:
        """A change that nothing ties to the command is taken for the user's, since theirs must never be undone."""
        return (
            change.before is None
            or is_manifest(change.path)
            or PurePosixPath(change.path).name in command
            or _rewrites(command, change.path)
            or any(own.path == change.path for own in self._files.pending())
            or bool(weakenings([change]))
        )

    def _reported(self, outcome: Outcome) -> Outcome:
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


def _rewrites(command: str, path: str) -> bool:
    """Whether it edits in place, and names a folder or a pattern that covers this file."""
    words = [word.strip("'\"").removeprefix("./").rstrip("/") for word in command.split()]
    covers = (word in ("", ".") or path.startswith(f"{word}/") or fnmatch(path, word) for word in words)
    return bool(_IN_PLACE.search(command)) and any(covers)
