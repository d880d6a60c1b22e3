"""Runs checks in working copies, installing dependencies first where they have changed."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import compress, groupby
from typing import Any, TypeVar

from pilot.base.data import digest, to_json
from pilot.base.errors import Refused
from pilot.checks.browser.chromium import Browsers
from pilot.checks.faults.suspects import locate_fault
from pilot.checks.results.remedies import lacks_package
from pilot.checks.runner import Checker
from pilot.checks.sweep.tour import Tour
from pilot.checks.trial import Trial
from pilot.context import dependencies
from pilot.context.commands import Commands
from pilot.context.files import Files, Version
from pilot.context.held_results import HeldResults
from pilot.context.journal import Journal
from pilot.context.linting import Linting
from pilot.schema.checks import Check, Result, ShellCheck, SuiteCheck, Suspect
from pilot.schema.events import Note
from pilot.schema.pages import Seen
from pilot.schema.plan import Proposed
from pilot.schema.state import State
from pilot.store.tables import Effect

D = TypeVar("D", Result, Seen)
_INSTALL = Result(check="install", title="Install the dependencies", status="passed", summary="up to date")
_USUAL_SUITE_SECONDS = 60


def _has_passed(result: Result) -> bool:
    return result.status == "passed"


class Checks:
    def __init__(self, journal: Journal, files: Files, commands: Commands) -> None:
        self._journal = journal
        self._session = journal.session
        self._files = files
        self._commands = commands
        self._browsers = Browsers(self._session.settings.browser, network=self._session.settings.network)
        self.close = self._browsers.close

    def time_limit(self, state: State) -> float:
        """For a whole suite. Where one has been timed, a hang is noticed sooner, and a slow one gets longer."""
        setting = self._session.settings.command_timeout
        if state.baseline is None or state.baseline.seconds >= setting:
            return setting
        return max(min(setting, _USUAL_SUITE_SECONDS), 5 * state.baseline.seconds)

    def run(
        self,
        state: State,
        checks: Sequence[Check],
        *,
        on: Version | None = None,
        only: Sequence[str] = (),
        again: bool = False,
        counts: Callable[[Result], bool] = _has_passed,
    ) -> tuple[Result, ...]:
        """On a draft, or else on the user's files. A result that `counts` as a pass holds for them, unless `again`."""
        holds = (lambda _: False) if again else counts
        version = on or self._files
        version.catch_up_with_user()
        results = self._run_all(state, checks, version, only, holds, reinstall=False)
        if state.stack.install and any(result.remedy and result.evidence for result in results[1:]):
            results = self._run_all(state, checks, version, only, holds, reinstall=True)
        if state.stack.install and results[0].status == "not_run":
            return tuple(
                each.but(remedy=results[0].remedy) if lacks_package(each.evidence) else each for each in results
            )
        return results

    def lint(self, state: State, *, on: Version | None = None) -> list[Result]:
        return Linting(self._journal, self._commands).results(state, (on or self._files).tree)

    def look(self, state: State, errand: Trial | Tour, *, on: Version | None = None) -> Seen:
        """Use the app, on a draft or else on the user's files, and say what was seen."""
        version = on or self._files
        version.catch_up_with_user()
        if state.stack.install and (installed := self._install(state, version, force=False)).status == "failed":
            return Seen(gaps=(f"The dependencies do not install. {installed.remedy or installed.evidence}",))
        return self.look_at(state, errand, version.tree)

    def look_at(self, state: State, errand: Trial | Tour, tree: str) -> Seen:
        """At any snapshot, with today's dependencies."""
        if refusal := self._refusal(state.stack.run):
            return Seen(gaps=(refusal["remedy"],))
        journal, session = self._journal, self._session
        subject = [errand, state.stack, tree]
        effect, key = journal.begin("look", subject), digest(to_json(subject))
        if not effect.finished and key in session.sweeps:
            journal.finish(effect, session.sweeps[key])
        elif not effect.finished:
            title = "looking at every page" if isinstance(errand, Tour) else "using the app"
            with self._under_way(effect, title, title):
                seen = self._checker(state, tree, session.settings.example_timeout).look(errand)
            seen = self._redacted(seen)
            if isinstance(errand, Tour):
                session.sweeps[key] = seen
            journal.finish(effect, seen)
        return Seen.model_validate(effect.result)

    def suspects(self, state: State, check: Check, failed: Result) -> list[Suspect]:
        """The functions that a failure points to. It may run the check again, with coverage."""
        session, tree = self._session, self._files.tree

        def locate() -> list[Suspect]:
            self._journal.require_own_consent()
            session.frontend.busy("locating the fault")
            limit, variables = self.time_limit(state), session.app_variables(state.stack.secrets)
            return locate_fault(
                session.copies, session.source(tree), state.stack, check, failed, timeout=limit, variables=variables
            )

        self._commands.permitted(_command_of(check, state), declared=True)
        return self._journal.once("read", ["suspects", check.id, tree], locate, list[Suspect])

    def _run_all(
        self,
        state: State,
        checks: Sequence[Check],
        version: Version,
        only: Sequence[str],
        holds: Callable[[Result], bool],
        *,
        reinstall: bool,
    ) -> tuple[Result, ...]:
        results = [self._install(state, version, force=reinstall)] if state.stack.install else []
        if results and results[0].status == "failed":
            return tuple(results)
        for (command, _), alike in groupby(checks, key=lambda check: (_command_of(check, state), check.previous)):
            if refusal := self._refusal(command):
                results += (Result(check=each.id, title=each.title, **refusal) for each in alike)
            else:
                results += self._results(state, list(alike), version.tree, only, holds)
        return tuple(results)

    def _refusal(self, command: str) -> dict[str, Any]:
        """What a result says of a command that may not run."""
        try:
            if command:
                self._commands.permitted(command, declared=True)
        except Refused as refusal:
            return {"status": "failed", "summary": "not allowed to run", "remedy": str(refusal)}
        return {}

    def _install(self, state: State, version: Version, *, force: bool) -> Result:
        journal, session, stack, files = self._journal, self._session, state.stack, self._files
        are_current = partial(dependencies.are_current, session, stack, files.entries_of(version.tree))
        if not force and journal.once("read", "installed", are_current, bool):
            return _INSTALL
        if refusal := self._refusal(stack.install):
            return _INSTALL.but(**refusal)
        effect = journal.begin("check", stack.install)
        if not effect.finished:
            with self._under_way(effect, stack.install, _INSTALL.title):
                result, locks = dependencies.install(session, stack, version.tree)
            journal.finish(effect, {**dict(self._redacted(result)), "changes": files.stored(locks)})
        version.take(files.loaded([Proposed.model_validate(each) for each in effect.result.get("changes", ())]))
        if effect.result["status"] == "passed":
            note = partial(dependencies.note_current, session, stack, files.entries_of(version.tree))
            journal.once("note", "installed", note, None)
        return Result.model_validate(effect.result)

    def _results(
        self, state: State, checks: list[Check], tree: str, only: Sequence[str], holds: Callable[[Result], bool]
    ) -> Iterator[Result]:
        """They may run side by side, and are journalled in order."""
        journal, held = self._journal, HeldResults(self._session, state, tree)
        parts = [only if isinstance(check.how, SuiteCheck) else () for check in checks]
        subjects = [[check.but(task=None), state.stack, part] for check, part in zip(checks, parts, strict=True)]
        known = [held.find(check, part, holds) for check, part in zip(checks, parts, strict=True)]
        is_due = [result is None for result in known]
        live: Iterator[Result] | None = None
        with ExitStack() as stack:
            for index, check in enumerate(checks):
                effect = journal.begin("check", subjects[index])
                if not effect.finished and not is_due[index]:
                    journal.finish(effect, known[index])
                elif not effect.finished:
                    with self._under_way(effect, subjects[index], check.title):
                        remaining = list(compress(checks[index:], is_due[index:]))
                        live = live or stack.enter_context(closing(self._running(state, remaining, tree, only)))
                        result = self._redacted(next(live))
                    held.keep(check, parts[index], result)
                    journal.finish(effect, result)
                yield Result.model_validate(effect.result)

    def _running(
        self, state: State, checks: list[Check], tree: str, only: Sequence[str]
    ) -> Generator[Result, None, None]:
        timeout = self._session.settings.example_timeout if checks[0].is_example else self.time_limit(state)
        yield from self._checker(state, tree, timeout, checks[0].previous).run_all(checks, only)

    def _checker(self, state: State, tree: str, timeout: float, previous: str = "") -> Checker:
        session = self._session
        return Checker(
            session.copies,
            session.source(tree),
            state.stack,
            timeout=timeout,
            variables=session.app_variables(state.stack.secrets),
            keep_image=self._journal.record.content.put_blob,
            browsers=self._browsers,
            sign_in=state.spec.sign_in,
            setups=state.spec.setups,
            previous=session.source(previous) if previous else None,
        )

    @contextmanager
    def _under_way(self, effect: Effect, subject: object, title: str) -> Iterator[None]:
        journal = self._journal
        journal.require_own_consent()
        if effect.id is not None:
            journal.emit(Note(text=f"“{title}” was interrupted, so it runs again."))
        journal.intend(effect, subject)
        self._session.frontend.busy(title)
        with journal.performing(effect):
            yield

    def _redacted(self, outcome: D) -> D:
        return outcome.model_validate(self._session.redactor.data(outcome.model_dump(mode="json")))


def _command_of(check: Check, state: State) -> str:
    return check.how.command if isinstance(check.how, ShellCheck | SuiteCheck) else state.stack.run
