"""Tries the README of the last commit in a fresh clone, once the human has allowed its commands."""

from dataclasses import replace

from pilot.base.data import Data, digest, to_json
from pilot.base.errors import Refused
from pilot.checks.fresh_clone import try_readme
from pilot.checks.readme import Steps, Unfollowable, is_bare_run, is_form_of, only_sets_port, steps_in
from pilot.checks.stack_detection import is_manifest
from pilot.context.commands import Commands
from pilot.context.journal import Journal
from pilot.git.program import GitProgram
from pilot.schema.checks import ReadmeTrial, Stack
from pilot.schema.events import Note

_README = "README.md"


class _LastCommit(Data):
    name: str = ""
    readme: str = ""
    set_up: tuple[str, ...] = ()
    """Git's entries for the files that decide how a clone is installed and started."""


class FreshClone:
    def __init__(self, journal: Journal, commands: Commands) -> None:
        self._journal = journal
        self._session = journal.session
        self._commands = commands

    def stamp(self, stack: Stack) -> str:
        """It changes with the stack, and with the committed README, manifests and .gitignore."""
        return digest(to_json([stack, self._last_commit().set_up]))

    def follow_readme(self, stack: Stack, first_use: str) -> ReadmeTrial:
        """`first_use` is a command that is known to work. It follows a README that shows no more than the usage."""
        commit = self._last_commit()
        if not commit.name:
            return ReadmeTrial(status="not_run", why="There is no commit to clone.")
        try:
            steps = steps_in(commit.readme, stack)
            self._require_consent(steps, stack)
            if first_use and is_bare_run(steps.commands[-1], stack):
                steps = replace(steps, commands=(*steps.commands, first_use))
        except Unfollowable as fault:
            return ReadmeTrial(status="failed", why=str(fault))
        except Refused as refusal:
            return ReadmeTrial(status="not_run", why=str(refusal))
        journal, session = self._journal, self._session
        effect = journal.begin("clone", [commit.name, stack])
        if not effect.finished:
            journal.require_own_consent()
            journal.intend(effect, steps.commands)
            session.frontend.busy("following the README in a fresh clone")
            with journal.performing(effect):
                # As long as an install may take.
                trial = try_readme(
                    session.shell, commit.name, steps, stack, timeout=3 * session.settings.command_timeout
                )
            journal.finish(effect, session.redactor.data(trial.model_dump(mode="json")))
        return ReadmeTrial.model_validate(effect.result)

    def _require_consent(self, steps: Steps, stack: Stack) -> None:
        others = [command for command in steps.commands if not only_sets_port(command)]
        for declared in (stack.install, stack.run, stack.test):
            if forms := [command for command in others if is_form_of(command, declared)]:
                self._commands.permitted(declared, declared=True)
                others = [command for command in others if command not in forms]
        if others:
            self._journal.emit(Note(text="The README has commands that the plan did not. They run in a fresh clone."))
            self._commands.permitted("\n".join(others), editable=False)

    def _last_commit(self) -> _LastCommit:
        return self._journal.once("read", "last commit", self._read_last_commit, _LastCommit)

    def _read_last_commit(self) -> _LastCommit:
        project, name = self._session.project, self._journal.step.git_head
        if project.repository is None or not name:
            return _LastCommit()
        git = GitProgram(project.root)
        entries = {entry.partition("\t")[2]: entry for entry in git.records("ls-tree", "-r", "-z", name)}
        set_up = [digest(entries[path]) for path in entries if path in (_README, ".gitignore") or is_manifest(path)]
        readme = git.run("cat-file", "blob", f"{name}:./{_README}") if _README in entries else b""
        return _LastCommit(
            name=name, readme=self._session.redact(readme.decode(errors="replace")), set_up=tuple(set_up)
        )
