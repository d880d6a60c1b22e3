"""Runs checks on the files as they are, installing dependencies first where they have changed."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from pilot.base.data import digest, to_json
from pilot.base.errors import Refused
from pilot.checks.runner import Checker
from pilot.checks.stack_detection import is_manifest
from pilot.context.commands import Commands
from pilot.context.files import Files
from pilot.context.journal import Journal
from pilot.copies.source import Source
from pilot.files.file import Change
from pilot.schema.checks import Check, Result, ShellCheck, Stack, SuiteCheck
from pilot.schema.events import Note
from pilot.schema.state import State
from pilot.store.content import Tree

INSTALLED = "installed"
_INSTALL = Result(check="install", title="Install the dependencies", status="passed", summary="up to date")
_USUAL_SUITE_SECONDS = 60


def dependencies_stamp(stack: Stack, tree: Tree) -> str:
    return digest(to_json([stack.install, sorted((path, tree[path].blob) for path in tree if is_manifest(path))]))


class Checks:
    def __init__(self, journal: Journal, files: Files, commands: Commands) -> None:
        self._journal = journal
        self._session = journal.session
        self._files = files
        self._commands = commands

    def time_limit(self, state: State) -> float:
        """For a whole suite. Where one has been timed, a hang is noticed sooner, and a slow one gets longer."""
        setting = self._session.settings.command_timeout
        if state.baseline is None or state.baseline.seconds >= setting:
            return setting
        return max(min(setting, _USUAL_SUITE_SECONDS), 5 * state.baseline.seconds)

    def run(
        self, state: State, checks: Sequence[Check], *, only: Sequence[str] = (), again: bool = False
    ) -> tuple[Result, ...]:
        """`again` runs even what has already passed on these files."""
        self._files.notice()
        edited = self._files.hand_edited
        results = self._run_all(state, checks, only, again=again, reinstall=False)
        broken = state.stack.install and any(result.remedy and result.evidence for result in results[1:])
        if broken or self._files.hand_edited != edited:
            results = self._run_all(state, checks, only, again=again, reinstall=bool(broken))
        return results

    def _run_all(
        self, state: State, checks: Sequence[Check], only: Sequence[str], *, again: bool, reinstall: bool
    ) -> tuple[Result, ...]:
        results = [self.install(state, force=reinstall)] if state.stack.install else []
        if results and results[0].status == "failed":
            return tuple(results)
        with ExitStack() as open_checkers:
            checkers: dict[float, Checker] = {}

            def examine(check: Check, timeout: float) -> Result:
                if timeout not in checkers:
                    checkers[timeout] = open_checkers.enter_context(self._checker(state, timeout))
                return checkers[timeout].run(check, only if isinstance(check.how, SuiteCheck) else ())

            for check in checks:
                if isinstance(check.how, ShellCheck | SuiteCheck):
                    command, timeout = check.how.command, self.time_limit(state)
                else:
                    command, timeout = state.stack.run, self._session.settings.example_timeout
                subject = [check, state.stack, only if isinstance(check.how, SuiteCheck) else ()]
                blank = Result(check=check.id, title=check.title, status="not_run")
                results.append(self._measure(blank, command, subject, partial(examine, check, timeout), again=again))
        return tuple(results)

    def install(self, state: State, *, force: bool = False) -> Result:
        history, stack = self._journal.record.history, state.stack

        def is_current() -> bool:
            return history.fact(INSTALLED) == dependencies_stamp(stack, self._files.entries)

        if not force and self._journal.once("read", "installed", is_current, bool):
            return _INSTALL

        def install() -> Result:
            self._session.passes.clear()
            with self._journal.record.transaction():
                history.set_fact(INSTALLED, "")
            with self._session.copies.lease(self.source(), installing=True) as copy:
                result = self._checker(state, 3 * self._session.settings.command_timeout).install(copy)
                worktree = self._session.project.worktree
                if worktree.still_holds(changes := copy.changes()):
                    worktree.write(changes)
            return result

        result = self._measure(_INSTALL, stack.install, stack.install, install, again=True, makes=_is_lock_file)
        if result.status == "passed":
            stamp = dependencies_stamp(stack, self._files.entries)
            self._journal.once("note", "installed", lambda: history.set_fact(INSTALLED, stamp), None)
        return result

    def _measure(
        self,
        blank: Result,
        command: str,
        subject: object,
        measure: Callable[[], Result],
        *,
        again: bool,
        makes: Callable[[Change], bool] = lambda _: False,
    ) -> Result:
        journal, passes = self._journal, self._session.passes
        try:
            if command:
                self._commands.permitted(command, declared=True)
        except Refused as refusal:
            return blank.but(status="failed", summary="not allowed to run", remedy=str(refusal))
        effect = journal.begin("check", subject)
        if not effect.finished:
            key = digest(to_json([subject, self._files.tree]))
            if again or key not in passes:
                journal.require_own_consent()
                if effect.id is not None:
                    journal.emit(Note(text=f"“{blank.title}” was interrupted, so it runs again."))
                journal.intend(effect, subject)
                self._session.frontend.busy(blank.title)
                result = Result.model_validate(journal.redacted(measure().model_dump(mode="json")))
                self._files.attribute(makes)
                passes.pop(key, None)
                if result.status == "passed":
                    passes[key] = result
            journal.finish(effect, passes.get(key) or result)
        return Result.model_validate(effect.result)

    def source(self) -> Source:
        return self._session.source(self._files.tree)

    def _checker(self, state: State, timeout: float) -> Checker:
        session = self._session
        return Checker(
            session.copies,
            self.source(),
            state.stack,
            timeout=timeout,
            variables=session.app_variables(state.stack.secrets),
            keep_image=self._journal.record.content.put_blob,
            browser=session.settings.browser,
            network=session.settings.network,
            sign_in=state.spec.sign_in,
        )


def _is_lock_file(change: Change) -> bool:
    return is_manifest(change.path)
