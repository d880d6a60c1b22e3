"""Results hold while their files do: within a run, and in a later run of the job if nothing around them has changed."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from pilot.base.data import digest, to_json
from pilot.context.consent import seal
from pilot.context.session import Session
from pilot.copies.surroundings import stamp_of
from pilot.schema.checks import Check, Result
from pilot.schema.state import State
from pilot.shell.environment import inherited

_FACT = "latest result of {}"


class HeldResults:
    """For checks that are about to run on one snapshot."""

    def __init__(self, session: Session, state: State, tree: str) -> None:
        self._session = session
        self._state = state
        self._tree = tree

    def find(self, check: Check, only: Sequence[str], counts: Callable[[Result], bool]) -> Result | None:
        """A result that `counts` as a pass. That of a whole suite also answers for a part of it."""
        held = self._session.results.setdefault(self._key(check), {})
        # This takes the stamp, which must be older than the run that may follow.
        if self._circumstances and not held:
            held.update(self._stored(check))
        return next((held[part] for part in (tuple(only), ()) if part in held and counts(held[part])), None)

    def keep(self, check: Check, only: Sequence[str], result: Result) -> None:
        held = self._session.results.setdefault(self._key(check), {})
        if result.status != "passed":
            held.clear()
        held[tuple(only)] = result
        text = to_json(list(held.items()))
        record = self._session.project.record
        with record.transaction():
            record.history.set_fact(_FACT.format(check.id), f"{self._seal(check, text)} {text}")

    def _stored(self, check: Check) -> dict[tuple[str, ...], Result]:
        sealed, _, text = (self._session.project.record.history.fact(_FACT.format(check.id)) or "").partition(" ")
        with suppress(ValueError):
            if sealed == self._seal(check, text):
                return {tuple(only): Result.model_validate(result) for only, result in json.loads(text)}
        return {}

    def _key(self, check: Check) -> str:
        state = self._state
        return digest(to_json([check.but(task=None), state.stack, state.spec.sign_in, state.spec.setups, self._tree]))

    def _seal(self, check: Check, text: str) -> str:
        """So that no record from elsewhere can claim a pass."""
        return seal(self._session.project.root, self._state.job.id, self._key(check), self._circumstances, text)

    @cached_property
    def _circumstances(self) -> str:
        """Empty where there is too much to look at."""
        session, shell = self._session, self._session.shell
        stamp, sandbox = stamp_of(shell, session.source(self._tree).beside), shell.sandbox
        variables = sorted(inherited(sandbox.grants.variables, sandbox.key_variable).items())
        reach = [sandbox.kind, sandbox.access.network, list(map(str, sandbox.access.readable))]
        return stamp and digest(to_json([stamp, variables, reach]))
