"""The effects of one run of a step.

A resumed step runs again from its start. Each effect that it asks for is answered from the journal, by position,
until the journal runs out; from there on, effects happen and are committed one by one.
"""

import json
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import select

from pilot.base.data import digest, to_json
from pilot.context.consent import seal
from pilot.context.session import Session
from pilot.schema.events import EVENTS, Event
from pilot.store.history import Trees
from pilot.store.tables import Effect, EventRow, Step

T = TypeVar("T")
_CONSENTS = ("question", "permission", "grant")
_MOVERS = ("command", "check", "commit")


class Diverged(Exception):
    """The step no longer asks for what its journal holds, so it must start afresh."""


class Journal:
    def __init__(self, session: Session, step: Step) -> None:
        self.session = session
        self.step = step
        self.trees = Trees.of(step)
        self.record = session.project.record
        self._recorded = list(self.record.history.effects(step.id))
        self._reported = {(row.position, row.json) for row in self.record.history.events(step.id)}
        self._position = 0
        self._foreign_consent = False
        self._reusable = self._of_abandoned_runs()

    @property
    def replaying(self) -> bool:
        return self._position < len(self._recorded) and (
            self._recorded[self._position].finished or bool(self.session.prepared)
        )

    def begin(self, kind: str, request: object) -> Effect:
        """The next effect: a finished one, an interrupted one (it has an id), or a new one."""
        request_hash = _hash(kind, request)
        position, self._position = self._position, self._position + 1
        if position >= len(self._recorded):
            new = Effect(step_id=self.step.id, position=position, kind=kind, request_hash=request_hash, finished=False)
            # A command that was cut short in an abandoned run is still an interrupted one.
            if kind == "command" and (earlier := self.reusable(new)) and earlier.result is None:
                self.intend(new, request)
            return new
        effect = self._recorded[position]
        if (effect.kind, effect.request_hash) != (kind, request_hash):
            raise Diverged
        if effect.trees:
            self.trees = Trees.model_validate(effect.trees)
        if effect.finished or kind == "command":
            self.reusable(effect)
        self._foreign_consent |= effect.finished and not self._is_ours(effect)
        return effect

    def intend(self, effect: Effect, request: object) -> None:
        """Commit what is about to happen, so that a crash leaves a trace of it."""
        effect.request = _plain(request)
        self._save(effect)

    def finish(self, effect: Effect, result: object) -> None:
        effect.result, effect.finished = _plain(result), True
        if effect.kind in _CONSENTS:
            effect.seal = seal(self.session.project.root, effect)
        self._save(effect)

    def _save(self, effect: Effect) -> None:
        with self.record.transaction() as database:
            if effect.trees or self.trees != Trees.of(self.step) or any(each.trees for each in self._recorded):
                effect.trees = _plain(self.trees)
            database.add(effect)
            if effect.position == len(self._recorded):
                self._recorded.append(effect)

    def once(self, kind: str, request: object, act: Callable[[], T], shape: Any) -> T:
        """Do something that is safe to repeat after a crash. What it stores is committed with its result."""
        effect = self.begin(kind, request)
        if not effect.finished:
            with self.record.transaction():
                effect.request = _plain(request)
                self.finish(effect, act())
        result: T = _adapter(shape).validate_python(effect.result)
        return result

    def reusable(self, effect: Effect) -> Effect | None:
        """The same model call or answer from an abandoned run of this step."""
        earlier = self._reusable.get(effect.request_hash)
        return earlier.popleft() if earlier else None

    def _of_abandoned_runs(self) -> dict[str, deque[Effect]]:
        found: dict[str, deque[Effect]] = {}
        run = self.step
        while run.replaces_id is not None and run.replaces_id < run.id:
            run = self.record.history.step(run.replaces_id)
            of_run: dict[str, deque[Effect]] = {}
            for effect in self.record.history.effects(run.id):
                is_paid_for = effect.finished and effect.kind in ("model", "question") and self._is_ours(effect)
                if is_paid_for or effect.kind == "command":
                    of_run.setdefault(effect.request_hash, deque()).append(effect)
            found |= {name: effects for name, effects in of_run.items() if len(effects) > len(found.get(name, ()))}
        return found

    def _is_ours(self, effect: Effect) -> bool:
        return effect.kind not in _CONSENTS or effect.seal == seal(self.session.project.root, effect)

    def is_granted_for_job(self, command: str) -> bool:
        """A consent to one of the project's own commands outlasts a crash or a pause, and ends with the job."""
        of_job = select(Effect).join(Step).where(Step.job_id == self.step.job_id, Effect.kind == "grant")
        return any(
            each.result and command in each.request and each.request_hash == _hash("grant", each.request)
            for each in self.record.session.scalars(of_job)
            if each.finished and self._is_ours(each)
        )

    def require_same_checkout(self, *, even_after_commands: bool = False) -> None:
        """Call this before writing, or taking changes for hand edits. A fresh run puts git's move on record first."""
        project = self.session.project
        # A command that moves HEAD would do so again in every fresh run.
        may_move = not even_after_commands and any(each.kind in _MOVERS for each in self._recorded)
        if project.git_is_elsewhere(self.step) or not (may_move or project.git_position().head == self.step.git_head):
            raise Diverged

    def require_own_consent(self) -> None:
        """Call this before acting on a consent."""
        if self._foreign_consent:
            raise Diverged

    def emit(self, event: Event) -> None:
        """Show and store an event, unless an earlier attempt at this step already did."""
        redacted = self.redacted(_plain(event))
        key = (self._position, to_json(redacted))
        seen_before = key in self._reported
        if not seen_before and not self.replaying:
            with self.record.transaction() as database:
                database.add(EventRow(step_id=self.step.id, position=key[0], type=event.type, json=key[1]))
        if not self.replaying:
            self.session.frontend.show(EVENTS.validate_python(redacted))

    def redacted(self, value: Any) -> Any:
        """Any JSON value, without secrets."""
        redact = self.session.redact
        if isinstance(value, dict):
            return {key: self.redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redacted(item) for item in value]
        return redact(value) if isinstance(value, str) and len(value) > 5 else value


def _hash(kind: str, request: object) -> str:
    return digest(to_json([kind, request]))


def _plain(value: object) -> Any:
    return json.loads(to_json(value))


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
