"""One request on its way to a model. It may travel in a thread; what it reports is stored by the main one."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from queue import SimpleQueue

from pilot.base.data import to_json
from pilot.base.errors import PilotError
from pilot.context.budget import Allowance
from pilot.context.journal import Journal
from pilot.llm.errors import PromptTooLong
from pilot.llm.messages import Message, Reply, Request, Usage
from pilot.llm.model import Model
from pilot.llm.prices import cost_of
from pilot.schema.events import Called, Note
from pilot.store.tables import Call, Effect

Chore = Callable[[], None]


class Attempt:
    def __init__(self, journal: Journal, effect: Effect, model: Model, request: Request, allowance: Allowance) -> None:
        self._allowance = allowance
        self._journal = journal
        self._effect = effect
        self._model = model
        self._request = request
        self._started = time.monotonic()
        self._post: Callable[[Chore], None] = lambda chore: chore()
        self.error: Exception | None = None

    def send(self) -> None:
        try:
            reply = self._model.send(self._request, self)
        except Exception as error:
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
        self._post(partial(self._journal.session.frontend.streaming, delta))

    def notice(self, message: str) -> None:
        self._post(partial(self._journal.emit, Note(text=message)))

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._post(partial(self._journal.session.frontend.busy, label, done, total))

    def failed(self, error: str, usage: Usage) -> None:
        self._post(partial(self._store_failure, error, usage))
        if usage.input or usage.output:
            self._allowance.pay_for_retry(usage)

    def _gave_up(self, error: Exception) -> None:
        if isinstance(error, PilotError):
            self._store_failure(str(error), Usage())
        if isinstance(error, PromptTooLong):
            self._journal.finish(self._effect, {"too_long": str(error), "allowed": error.allowed_tokens})
        else:
            self.error = error

    def _answered(self, reply: Reply) -> None:
        journal, calls = self._journal, self._journal.record.calls
        redact = journal.session.redact
        safe = {
            "message": redacted(journal, reply.message),
            "raw": redact(reply.raw),
            "reasoning": redact(reply.reasoning),
        }
        with journal.record.transaction():
            call = self._store(reply.model_copy(update=safe), reply.usage)
            journal.finish(self._effect, {"call": call.id})
        spent, total = calls.spent(Call.id == call.id), calls.spent(Call.job_id == call.job_id)
        journal.emit(Called(call=call.id, agent=call.agent, model=call.model, spent=spent, total=total))

    def _store_failure(self, error: str, usage: Usage) -> None:
        self._store(None, usage, self._journal.session.redact(error))

    def _store(self, reply: Reply | None, usage: Usage, error: str = "") -> Call:
        step, record, name = self._journal.step, self._journal.record, self._model.name
        began, self._started = self._started, time.monotonic()
        with record.transaction():
            return record.calls.add(
                step,
                step.agent,
                name,
                self._request,
                reply=reply,
                usage=usage,
                cost=cost_of(name, usage),
                seconds=self._started - began,
                error=error,
            )


def send_together(attempts: Sequence[Attempt]) -> None:
    """Each reply is committed as it arrives. A failure is raised only when the others, which cost money, have ended."""
    if len(attempts) == 1:
        attempts[0].send()
    else:
        chores: SimpleQueue[Chore | None] = SimpleQueue()
        for attempt in attempts:
            attempt.send_in_thread(chores)
        for _ in attempts:
            while chore := chores.get():
                chore()
    if error := next((attempt.error for attempt in attempts if attempt.error), None):
        raise error


def redacted(journal: Journal, message: Message) -> Message:
    text = journal.session.redact(message.text)
    calls = tuple(
        call.model_copy(update={"arguments": _redacted_json(journal, call.arguments)}) for call in message.tool_calls
    )
    if (text, calls) == (message.text, message.tool_calls):
        return message
    # The provider's own copy of the reply still holds the secret.
    return message.model_copy(update={"text": text, "tool_calls": calls, "native": None})


def _redacted_json(journal: Journal, text: str) -> str:
    """Escapes would hide a secret from a search of the raw text."""
    try:
        value = json.loads(text)
        safe = journal.redacted(value)
    except (ValueError, RecursionError):
        return journal.session.redact(text)
    return text if safe == value else to_json(safe)
