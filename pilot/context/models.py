"""Single model calls: redacted, kept within the budget, and never made twice."""

import json
import time
from functools import cached_property

from pilot.context.budget import within_budget
from pilot.context.journal import Journal
from pilot.data import to_json
from pilot.errors import PilotError
from pilot.events import Called, Note, Spending
from pilot.llm.errors import PromptTooLong
from pilot.llm.messages import Message, Reply, Request, Usage
from pilot.llm.model import Model
from pilot.llm.prices import cost_of
from pilot.llm.profile import Profile
from pilot.settings import Settings
from pilot.store.tables import Call, Effect, JobRow


class Models:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._session = journal.session
        self._calls = journal.record.calls
        self.live_calls = 0
        """Calls made in this run of Pilot, as against those read back from the journal."""
        self.exchange = ""
        """The stored message from which the last conversation can go on."""

    @property
    def _model(self) -> Model:
        return self._session.model(self._journal.step.agent)

    @property
    def profile(self) -> Profile:
        return self._model.profile

    @cached_property
    def window(self) -> int:
        return self._journal.once("read", "window", lambda: self._model.window, int)

    @cached_property
    def sees_images(self) -> bool:
        return self._journal.once("read", "sees images", lambda: self._model.sees_images, bool)

    def caps(self) -> Settings:
        """The settings, with the caps that were given for this job."""
        job = self._journal.record.session.get_one(JobRow, self._journal.step.job_id)
        return Settings(**{**dict(self._session.settings), **job.caps})

    def spent(self, *, on_task: bool = False) -> Spending:
        step = self._journal.step
        return self._calls.spent(Call.job_id == step.job_id, *([Call.task == step.task] if on_task else []))

    def call(self, request: Request) -> Reply:
        effect = self._journal.begin("model", request)
        if not effect.finished:
            if earlier := self._journal.reusable(effect):
                self._journal.finish(effect, earlier.result)
            else:
                self._send(effect, request)
        if "call" not in effect.result:
            raise PromptTooLong(effect.result["too_long"], allowed_tokens=effect.result["allowed"])
        reply, call = self._calls.reply(effect.result["call"]), self._calls.get(effect.result["call"])
        if call:
            self.exchange = call.prompt if reply.message.tool_calls else str(call.reply)
        return reply

    def _send(self, effect: Effect, request: Request) -> None:
        journal, model = self._journal, self._model
        self.live_calls += 1
        request = request.model_copy(update={"messages": tuple(map(self._redacted, request.messages))})
        attempt = _Attempt(journal, model.name, within_budget(request, model.name, self.spent(), self.caps()))
        try:
            reply = model.send(attempt.request, attempt)
        except PilotError as error:
            attempt.failed(str(error), Usage())
            if not isinstance(error, PromptTooLong):
                raise
            journal.finish(effect, {"too_long": str(error), "allowed": error.allowed_tokens})
            return
        redact = self._session.redact
        safe = {
            "message": self._redacted(reply.message),
            "raw": redact(reply.raw),
            "reasoning": redact(reply.reasoning),
        }
        with journal.record.transaction():
            call = attempt.store(reply.model_copy(update=safe), reply.usage)
            journal.finish(effect, {"call": call.id})
        spent = self._calls.spent(Call.id == call.id)
        journal.emit(Called(call=call.id, agent=call.agent, model=call.model, spent=spent, total=self.spent()))

    def _redacted(self, message: Message) -> Message:
        text = self._session.redact(message.text)
        calls = tuple(
            call.model_copy(update={"arguments": self._redacted_json(call.arguments)}) for call in message.tool_calls
        )
        if (text, calls) == (message.text, message.tool_calls):
            return message
        # The provider's own copy of the reply still holds the secret.
        return message.model_copy(update={"text": text, "tool_calls": calls, "native": None})

    def _redacted_json(self, text: str) -> str:
        """Escapes would hide a secret from a search of the raw text."""
        try:
            value = json.loads(text)
            redacted = self._journal.redacted(value)
        except (ValueError, RecursionError):
            return self._session.redact(text)
        return text if redacted == value else to_json(redacted)


class _Attempt:
    """Watches one request on its way, and stores each try at it."""

    def __init__(self, journal: Journal, model: str, request: Request) -> None:
        self.request = request
        self._journal = journal
        self._model = model
        self._started = time.monotonic()

    def text(self, delta: str) -> None:
        self._journal.session.human.streaming(delta)

    def notice(self, message: str) -> None:
        self._journal.emit(Note(text=message))

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._journal.session.human.busy(label, done, total)

    def failed(self, error: str, usage: Usage) -> None:
        self.store(None, usage, self._journal.session.redact(error))

    def store(self, reply: Reply | None, usage: Usage, error: str = "") -> Call:
        step, record = self._journal.step, self._journal.record
        began, self._started = self._started, time.monotonic()
        with record.transaction():
            return record.calls.add(
                step,
                step.agent,
                self._model,
                self.request,
                reply=reply,
                usage=usage,
                cost=cost_of(self._model, usage),
                seconds=self._started - began,
                error=error,
            )
