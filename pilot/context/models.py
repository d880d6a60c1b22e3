"""Model calls: redacted, kept within the budget, and never made twice."""

from collections.abc import Sequence
from functools import cached_property

from pilot.context.attempt import Attempt, send_together
from pilot.context.budget import Allowance
from pilot.context.journal import Journal
from pilot.llm.errors import PromptTooLong
from pilot.llm.messages import Reply, Request
from pilot.llm.model import Model
from pilot.llm.profile import Profile
from pilot.schema.events import Spending
from pilot.schema.settings import Settings
from pilot.store.tables import Effect

_AT_ONCE = 4
_MOST_CONTEXT_TOKENS = 50_000


class Models:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._session = journal.session
        self._calls = journal.record.calls
        self.switch = journal.session.switch_model
        self.conversation = journal.record.calls.conversation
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

    @property
    def context_tokens(self) -> int:
        """How much of the project a prompt may hold. It follows the window, up to where attention and cost suffer."""
        least = self.profile.context_tokens
        return least if self.profile.name == "small" else max(least, min(self.window // 4, _MOST_CONTEXT_TOKENS))

    @cached_property
    def sees_images(self) -> bool:
        return self._journal.once("read", "sees images", lambda: self._model.sees_images, bool)

    def name_for(self, agent: str) -> str:
        return self._journal.once("read", "model", lambda: self.name_now(agent), str)

    def name_now(self, agent: str) -> str:
        return self._session.model(agent).name

    def caps(self) -> Settings:
        """The settings, with the caps that were given for this job."""
        job = self._journal.record.history.job(self._journal.step.job_id)
        return Settings(**{**self._session.settings.model_dump(exclude_unset=True), **job.caps})

    def spent(self, *, on_task: bool = False) -> Spending:
        step = self._journal.step
        return self._calls.spent(job_id=step.job_id, **({"task": step.task} if on_task else {}))

    def call(self, requests: Sequence[Request]) -> list[Reply | PromptTooLong]:
        """Requests that do not depend on each other. They overlap where the model and the caps allow."""
        journal = self._journal
        effects, unsent = [], []
        for request in requests:
            effects.append(effect := journal.begin("model", request))
            if effect.finished:
                continue
            if earlier := journal.reusable(effect):
                journal.finish(effect, earlier.result)
                continue
            if len(requests) > 1:
                # Replies arrive in any order, and the journal must have no gaps.
                journal.intend(effect, None)
            unsent.append((effect, request))
        while unsent:
            wave = self._affordable(unsent[: _AT_ONCE if self._model.concurrent else 1])
            self.live_calls += len(wave)
            send_together(wave, in_threads=not self._model.in_process)
            del unsent[: len(wave)]
        return [self._result(effect) for effect in effects]

    def _affordable(self, unsent: Sequence[tuple[Effect, Request]]) -> list[Attempt]:
        model = self._model
        allowance = Allowance(self.caps(), self._calls.spent_by("model", job_id=self._journal.step.job_id).values())
        wave: list[Attempt] = []
        for effect, request in unsent:
            safe = model.with_output_limit(self._session.redactor.request(request))
            if not allowance.can_join(safe, model.name):
                break
            reserved = allowance.reserve(safe, model.name)
            wave.append(Attempt(self._journal, effect, model, reserved, allowance, is_shown=not wave))
        return wave

    def _result(self, effect: Effect) -> Reply | PromptTooLong:
        if "call" not in effect.result:
            return PromptTooLong(effect.result["too_long"], allowed_tokens=effect.result["allowed"])
        reply, call = self._calls.reply(effect.result["call"]), self._calls.get(effect.result["call"])
        if call:
            self.exchange = call.prompt if reply.message.tool_calls else str(call.reply)
        return reply
