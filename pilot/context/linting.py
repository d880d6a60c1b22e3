"""Holds a change to the project's linters. What they find without Pilot's pending work fails nothing."""

from functools import partial

from pilot.base.data import digest, to_json
from pilot.base.errors import Refused
from pilot.checks.lint.runner import Linted, judged, not_run, run_linter
from pilot.context.commands import Commands
from pilot.context.journal import Journal
from pilot.schema.checks import Linter, Result
from pilot.schema.state import State

_DECLINED = "linters declined in job {}"


class Linting:
    def __init__(self, journal: Journal, commands: Commands) -> None:
        self._journal = journal
        self._session = journal.session
        self._commands = commands

    def results(self, state: State, tree: str) -> list[Result]:
        has_changes = tree != self._journal.trees.base
        return [self._result(state, linter, tree) for linter in state.job.linters if has_changes]

    def _result(self, state: State, linter: Linter, tree: str) -> Result:
        if linter.program and self._commands.missing([linter.program]):
            return not_run(linter, f"not run: `{linter.program}` is not installed")
        if not self._is_allowed(linter, _DECLINED.format(state.job.id)):
            return not_run(linter, "not run: it was not allowed")
        journal, base = self._journal, self._journal.trees.base
        effect = journal.begin("check", [linter, base, tree])
        if not effect.finished:
            journal.require_own_consent()
            self._session.frontend.busy(linter.title)
            with journal.performing(effect):
                now = self._linted(state, linter, tree)
                needs_baseline = any(not part.timed_out for part in now.failed.values())
                result = judged(linter, self._linted(state, linter, base) if needs_baseline else Linted(), now)
            journal.intend(effect, linter)
            journal.finish(effect, self._session.redactor.data(result.model_dump(mode="json")))
        return Result.model_validate(effect.result)

    def _is_allowed(self, linter: Linter, fact: str) -> bool:
        """A refusal lasts for the job, since the work can go on without."""
        journal, history = self._journal, self._journal.record.history
        declined = journal.once("read", fact, lambda: history.fact(fact) or "", str)
        if linter.name in declined.split():
            return False
        try:
            self._commands.permitted(linter.command, declared=True)
        except Refused:
            journal.once("note", fact, partial(history.set_fact, fact, f"{declined} {linter.name}"), None)
            return False
        return True

    def _linted(self, state: State, linter: Linter, tree: str) -> Linted:
        session, key = self._session, digest(to_json([linter, tree]))
        if key not in session.linted:
            timeout, variables = session.settings.command_timeout, session.app_variables(state.stack.secrets)
            session.linted[key] = run_linter(session.copies, session.source(tree), linter, timeout, variables)
        return session.linted[key]
