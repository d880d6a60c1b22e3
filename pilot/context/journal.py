"""The effects of one run of a step.

A resumed step runs again from its start. Each effect that it asks for is answered from the journal, by position,
until the journal runs out; from there on, effects happen and are committed one by one.
"""

import json
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from pilot.base.data import digest, to_json
from pilot.base.errors import RecordError, Refused, Waiting
from pilot.context.consent import seal
from pilot.context.session import Session
from pilot.schema.attachments import Utterance
from pilot.schema.events import EVENTS, Event
from pilot.store.history import Trees
from pilot.store.tables import Effect, EventRow, Step

T = TypeVar("T")
_CONSENTS = ("question", "permission", "grant")
_NEVER_REPEATED_UNASKED = ("command", "own command", "mcp call")
_REUSED = ("model", "question", "message", "mcp tools")


class Diverged(Exception):
    """The step no longer asks for what its journal holds, so it must start afresh."""


class Journal:
    def __init__(self, session: Session, step: Step) -> None:
        self.session = session
        self.step = step
        self.trees = Trees.of(step)
        self.record = session.project.record
        self._recorded = list(self.record.effects.of_step(step.id))
        self._reported = {(row.position, row.json) for row in self.record.effects.events(step.id)}
        self._position = 0
        self._foreign_consent = False
        self._listened = 0
        self.runs = [step.id]
        """This run of the step, and the abandoned ones that it replaces."""
        self._reusable = self._of_abandoned_runs()

    @property
    def replaying(self) -> bool:
        return self._position < len(self._recorded) and (
            self._recorded[self._position].finished or self.session.inbox.has_answer_for(self.runs)
        )

    def begin(self, kind: str, request: object) -> Effect:
        """The next effect: a finished one, an interrupted one (it has an id), or a new one."""
        self.session.inbox.raise_if_stopped()
        request_hash = _hash(kind, request)
        position, self._position = self._position, self._position + 1
        if position >= len(self._recorded):
            new = Effect(step_id=self.step.id, position=position, kind=kind, request_hash=request_hash, finished=False)
            earlier = self.reusable(new) if kind in _NEVER_REPEATED_UNASKED else None
            # What was cut short in an abandoned run is still interrupted.
            if earlier and earlier.result is None:
                self.intend(new, request)
            # An agent's command lost its changes with its copy. What a server or the user did stays done.
            elif earlier and kind != "command":
                new.request = _plain(request)
                self.finish(new, earlier.result)
            return new
        effect = self._recorded[position]
        if (effect.kind, effect.request_hash) != (kind, request_hash):
            raise Diverged
        if effect.trees:
            self.trees = Trees.model_validate(effect.trees)
        if effect.finished or kind in _NEVER_REPEATED_UNASKED:
            self.reusable(effect)
        self._foreign_consent |= effect.finished and not self._is_ours(effect)
        if effect.finished and effect.error:
            raise Refused(effect.error)
        return effect

    def at_most_once(self, kind: str, request: object, perform: Callable[[Effect], object]) -> Any:
        """For what acts on the world. Its result, or None if an earlier attempt was cut short."""
        effect = self.begin(kind, request)
        if not effect.finished and effect.id is not None:
            self.finish(effect, None)
        elif not effect.finished:
            self.require_own_consent()
            self.intend(effect, request)
            with self.performing(effect):
                result = perform(effect)
            self.finish(effect, result)
        return effect.result

    def comes_next(self, kind: str, request: object) -> bool | None:
        """Whether an earlier attempt had this effect here. None where the journal has run out."""
        ahead = self._recorded[self._position :]
        return ahead[0].request_hash == _hash(kind, request) if ahead else None

    def intend(self, effect: Effect, request: object) -> None:
        """Commit what is about to happen, so that a crash leaves a trace of it."""
        effect.request = _plain(request)
        self._save(effect)

    def finish(self, effect: Effect, result: object) -> None:
        effect.result, effect.finished, effect.error = _plain(result), True, ""
        if effect.kind in _CONSENTS:
            effect.seal = self._seal(effect)
        self._save(effect)

    def fail(self, effect: Effect, error: BaseException) -> None:
        """A refusal is the effect's result, since the step goes on from it. After any other error it is tried again."""
        if isinstance(error, Exception) and not isinstance(error, RecordError | Diverged | Waiting):
            effect.error, effect.finished = self.session.redact(str(error) or repr(error)), isinstance(error, Refused)
            self._save(effect)

    @contextmanager
    def performing(self, effect: Effect) -> Iterator[None]:
        trees = self.trees
        try:
            yield
        except Exception as error:
            # Newer snapshots may have been rolled back.
            self.trees = trees
            self.fail(effect, error)
            raise

    def _save(self, effect: Effect) -> None:
        with self.record.transaction():
            if effect.trees or self.trees != Trees.of(self.step) or any(each.trees for each in self._recorded):
                effect.trees = _plain(self.trees)
            self.record.add(effect)
            if effect.position == len(self._recorded):
                self._recorded.append(effect)

    def once(self, kind: str, request: object, act: Callable[[], T], shape: Any) -> T:
        """Do something that is safe to repeat after a crash. What it stores is committed with its result."""
        effect = self.begin(kind, request)
        if not effect.finished:
            with self.performing(effect), self.record.transaction():
                effect.request = _plain(request)
                self.finish(effect, act())
        result: T = _adapter(shape).validate_python(effect.result)
        return result

    def messages(self) -> list[Utterance]:
        """What the user has sent since this was last asked. It is an effect only when there is something."""
        self._listened += 1
        request_hash, inbox = _hash("message", self._listened), self.session.inbox
        # An abandoned run's messages come where they came then, so that its replies can be used again.
        earlier = {
            each.request_hash: each.result
            for effects in self._reusable.values()
            for each in effects
            if each.kind == "message"
        }
        due_later = {name for asked, texts in earlier.items() if asked != request_hash for name in texts}
        letters = [letter for letter in inbox.messages() if str(letter.id) not in due_later]
        if request_hash in earlier:
            letters = [letter for letter in letters if str(letter.id) in earlier[request_hash]]
        ahead = self._recorded[self._position :]
        if not (ahead[0].request_hash == request_hash if ahead else letters):
            return []

        def take() -> dict[str, Utterance]:
            for letter in letters:
                letter.status, letter.taken_in = "taken", self.step.id
            return {str(letter.id): Utterance.model_validate(letter.body) for letter in letters}

        return list(self.once("message", self._listened, take, dict[str, Utterance]).values())

    def reusable(self, effect: Effect) -> Effect | None:
        """The same model call or answer from an abandoned run of this step."""
        earlier = self._reusable.get(effect.request_hash)
        return earlier.popleft() if earlier else None

    def _of_abandoned_runs(self) -> dict[str, deque[Effect]]:
        found: dict[str, deque[Effect]] = {}
        run = self.step
        while run.replaces_id is not None and run.replaces_id < run.id:
            run = self.record.history.step(run.replaces_id)
            self.runs.append(run.id)
            of_run: dict[str, deque[Effect]] = {}
            for effect in self.record.effects.of_step(run.id):
                is_paid_for = effect.finished and effect.kind in _REUSED and self._is_ours(effect)
                if is_paid_for or effect.kind in _NEVER_REPEATED_UNASKED:
                    of_run.setdefault(effect.request_hash, deque()).append(effect)
            found |= {name: effects for name, effects in of_run.items() if len(effects) > len(found.get(name, ()))}
        return found

    def _is_ours(self, effect: Effect) -> bool:
        return effect.kind not in _CONSENTS or effect.seal == self._seal(effect)

    def _seal(self, effect: Effect) -> str:
        return seal(self.session.project.root, effect.step_id, effect.position, effect.request_hash, effect.result)

    def is_granted_for_job(self, command: str) -> bool:
        """A consent to one of the project's own commands outlasts a crash or a pause, and ends with the job."""
        return any(
            each.result and command in each.request and each.request_hash == _hash("grant", each.request)
            for each in self.record.effects.finished("grant", self.step.job_id)
            if self._is_ours(each)
        )

    def result_in_job(self, kind: str, request: object) -> Any:
        """The latest result of this effect in any step of the job, unless it is another user's consent."""
        found = self.record.effects.finished(kind, self.step.job_id, request_hash=_hash(kind, request))
        return next((each.result for each in reversed(found) if self._is_ours(each)), None)

    def require_same_checkout(self, *, own_commit_counts: bool = False) -> None:
        """Call this before writing, or taking changes for hand edits. A fresh run puts git's move on record first."""
        project = self.session.project
        # The step's own commit moves HEAD too.
        may_move = not own_commit_counts and any(each.kind == "commit" for each in self._recorded)
        if project.git_is_elsewhere(self.step) or not (may_move or project.git_position().head == self.step.git_head):
            raise Diverged

    def require_own_consent(self) -> None:
        """Call this before acting on a consent."""
        if self._foreign_consent:
            raise Diverged

    def emit(self, event: Event) -> None:
        """Show and store an event, unless an earlier attempt at this step already did."""
        redacted = self.session.redactor.data(_plain(event))
        key = (self._position, to_json(redacted))
        seen_before = key in self._reported
        if not seen_before and not self.replaying:
            with self.record.transaction():
                self.record.add(EventRow(step_id=self.step.id, position=key[0], type=event.type, json=key[1]))
        if not self.replaying:
            self.session.frontend.show(EVENTS.validate_python(redacted))


def _hash(kind: str, request: object) -> str:
    return digest(to_json([kind, request]))


def _plain(value: object) -> Any:
    return json.loads(to_json(value))


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
