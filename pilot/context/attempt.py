"""One request on its way to a model. It may travel in a thread; what it reports is stored by the main one."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from queue import Empty, SimpleQueue

from pilot.base.errors import PilotError, Stopped
from pilot.context.budget import Allowance, spending_of
from pilot.context.journal import Journal
from pilot.llm.errors import PromptTooLong
from pilot.llm.messages import Reply, Request, Usage
from pilot.llm.model import Model
from pilot.llm.observer import Observer
from pilot.llm.prices import cost_of
from pilot.schema.events import Called, Note
from pilot.schema.frontend import Part
from pilot.store.tables import Call, Effect

Chore = Callable[[], None]
_PATIENCE_SECONDS = 0.3
_BEGINNING_CHARACTERS = 300
_PATH = re.compile(r'^{\s*"path":\s*"([^"]*)"')


class Attempt(Observer):
    def __init__(
        self, journal: Journal, effect: Effect, model: Model, request: Request, allowance: Allowance, *, is_shown: bool
    ) -> None:
        """Of several at once only one is shown, or their words would run into each other."""
        self._is_shown = is_shown
        self._beginnings: dict[int, str] = {}
        self._allowance = allowance
        self._journal = journal
        self._effect = effect
        self._model = model
        self._request = request
        self._started = time.monotonic()
        self._post: Callable[[Chore], None] = lambda chore: chore()
        self.error: BaseException | None = None
        self.is_abandoned = False

    @property
    def is_cancelled(self) -> bool:
        return self.is_abandoned or self._journal.session.inbox.stop.is_set()

    @property
    def affordable_output(self) -> int:
        return self._request.max_output_tokens

    def send(self) -> None:
        try:
            reply = self._model.send(self._request, self)
        except (Exception, Stopped) as error:
            self._post(partial(self._gave_up, error))
        else:
            self._post(partial(self._answered, reply))

    def send_in_thread(self, chores: "SimpleQueue[Chore | None]") -> None:
        def send_then_sign_off() -> None:
            self.send()
            chores.put(None)

        self._post = chores.put
        threading.Thread(target=send_then_sign_off, daemon=True).start()

    def text(self, delta: str) -> None:
        self._stream(delta, "reply")

    def reasoning(self, delta: str) -> None:
        self._stream(delta, "reasoning")

    def _stream(self, delta: str, part: Part) -> None:
        if self._is_shown:
            self._post(partial(self._journal.session.frontend.streaming, delta, part))

    def arguments(self, call: int, tool: str, delta: str) -> None:
        """Most of a reply's time goes into these, so say which call is being written."""
        if self._is_shown and len(begun := self._beginnings.get(call, "")) < _BEGINNING_CHARACTERS:
            self._beginnings[call] = begun + delta
            path = _PATH.search(begun + delta)
            self.progress(f"{tool.replace('_', ' ')} {path[1] if path else ''}".strip(), 0, None)

    def notice(self, message: str) -> None:
        self._post(partial(self._journal.emit, Note(text=message)))

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._post(partial(self._journal.session.frontend.busy, label, done, total))

    def failed(self, error: str, usage: Usage) -> None:
        self._post(partial(self._store_failure, error, usage))
        if (usage.input or usage.output) and not self.is_cancelled:
            self._allowance.pay(spending_of(self._model.name, usage))
            self._request = self._allowance.renew(self._request, self._model.name)

    def _gave_up(self, error: BaseException) -> None:
        if isinstance(error, PilotError):
            self._store_failure(str(error), Usage())
        if isinstance(error, PromptTooLong):
            self._journal.finish(self._effect, {"too_long": str(error), "allowed": error.allowed_tokens})
        else:
            self.error = error
            self._journal.fail(self._effect, error)

    def _answered(self, reply: Reply) -> None:
        journal, calls = self._journal, self._journal.record.calls
        redact = journal.session.redact
        safe = {
            "message": journal.session.redactor.message(reply.message),
            "raw": redact(reply.raw),
            "reasoning": redact(reply.reasoning),
        }
        with journal.record.transaction():
            call = self._store(reply.model_copy(update=safe), reply.usage)
            journal.finish(self._effect, {"call": call.id})
        spent, total = calls.spent(id=call.id), calls.spent(job_id=call.job_id)
        window = self._model.window
        journal.emit(Called(call=call.id, agent=call.agent, model=call.model, spent=spent, total=total, window=window))

    def _store_failure(self, error: str, usage: Usage) -> None:
        self._store(None, usage, self._journal.session.redact(error))

    def _store(self, reply: Reply | None, usage: Usage, error: str = "") -> Call:
        step, record, name = self._journal.step, self._journal.record, self._model.name
        began, self._started = self._started, time.monotonic()
        cost, seconds = cost_of(name, usage), self._started - began
        with record.transaction():
            return record.calls.add(
                step, step.agent, name, self._request, reply=reply, usage=usage, cost=cost, seconds=seconds, error=error
            )


def send_together(attempts: Sequence[Attempt], *, in_threads: bool) -> None:
    """Each reply is committed as it arrives. A failure is raised only when the others, which cost money, have ended."""
    chores: SimpleQueue[Chore | None] = SimpleQueue()
    for attempt in attempts:
        attempt.send_in_thread(chores) if in_threads else attempt.send()
    under_way = len(attempts) if in_threads else 0
    try:
        while under_way:
            # A cancelled stream ends within this time and reports what it cost. A call that is still silent is left.
            was_cancelled = attempts[0].is_cancelled
            try:
                chore = chores.get(timeout=_PATIENCE_SECONDS)
            except Empty:
                if was_cancelled:
                    raise Stopped from None
                continue
            if chore:
                chore()
            else:
                under_way -= 1
    finally:
        for attempt in attempts:
            attempt.is_abandoned = True
    if error := next((attempt.error for attempt in attempts if attempt.error), None):
        raise error
