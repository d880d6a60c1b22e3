"""One model, whatever its provider: retries, fallbacks and the window are handled here, once."""

import threading
from functools import cached_property

from pilot.base.errors import Stopped
from pilot.llm.adapter import Adapter, Failure, Feature, Features
from pilot.llm.errors import PromptTooLong
from pilot.llm.fallbacks import failures, replies
from pilot.llm.fallbacks.retries import Retries
from pilot.llm.fallbacks.shaping import features_used, shape
from pilot.llm.messages import Reply, Request, Usage
from pilot.llm.observer import Observer
from pilot.llm.prices import published_window
from pilot.llm.profile import SMALL, Profile, guess_profile
from pilot.llm.tokens import estimate_request

ASSUMED_WINDOWS = {"full": 32_768, "small": 8_192}
_SHORTEST_REPLY = 256


class Model:
    """Safe to share between threads. What one call learns about the endpoint holds for the later ones."""

    def __init__(self, name: str, profile: Profile | None, adapter: Adapter, window: int | None = None) -> None:
        self.name = name
        self.concurrent = adapter.concurrent
        self.in_process = adapter.in_process
        self._adapter = adapter
        self._set_profile = profile
        self._lock = threading.RLock()
        self._set_window = window
        self._proven_window: int | None = None
        self._output_limit: int | None = None
        self._rejected: Features = frozenset()
        self._has_answered = False
        self._has_called_tools = False

    @cached_property
    def profile(self) -> Profile:
        """As given, or else guessed from the name of the model that the server runs."""
        return self._set_profile or guess_profile(self._adapter.chosen_model() or "")

    @property
    def stated_window(self) -> int | None:
        """The window, unless it can only be assumed."""
        return min(filter(None, (self._set_window or self._served_window(), self._proven_window)), default=None)

    @property
    def window(self) -> int:
        """Tokens of prompt and reply together. It shrinks when the endpoint proves to take fewer."""
        return self.stated_window or ASSUMED_WINDOWS[self.profile.name]

    @property
    def lacking(self) -> Features:
        """What the endpoint is known to lack, so far."""
        return self._adapter.lacks | self._rejected

    @property
    def sees_images(self) -> bool:
        return self.profile != SMALL and Feature.IMAGES not in self.lacking

    def prepare(self, observer: Observer) -> None:
        """Load the model, or learn about its server. `send` does this too."""
        with self._lock:
            self._adapter.prepare(observer)

    def send(self, request: Request, observer: Observer) -> Reply:
        """Return the reply, whole or not. Raise `ModelError` only where asking again cannot help."""
        self.prepare(observer)
        retries = Retries(self.name, observer, reached_before=self._has_answered)
        given_up: Features = frozenset()
        while not observer.is_cancelled:
            lacking = self._adapter.lacks_for(request) | self._rejected | given_up
            schema_stated = self._must_state_schema(lacking)
            sent = self._fitted(shape(request, self.name, lacking, state_schema=schema_stated))
            used = features_used(sent, lacking)
            try:
                reply = replies.tidy(self._adapter.stream(sent, lacking, observer), request)
            except Failure as failure:
                if observer.is_cancelled:
                    break
                given_up |= self._recover(failure, sent, used, retries, observer)
                continue
            if observer.is_cancelled and reply.stop == "cut":
                observer.failed("Stopped in mid-stream", replies.with_usage(reply, sent).usage)
                break
            if dropped := self._audit(sent, reply, used, observer, schema_stated=schema_stated):
                given_up |= {dropped}
                continue
            self._remember(given_up, reply, observer)
            return replies.with_usage(reply, sent)
        raise Stopped

    def _served_window(self) -> int | None:
        with self._lock:
            return self._adapter.window() or published_window(self.name)

    def _must_state_schema(self, lacking: Features) -> bool:
        # A grammar constrains a model without telling it anything; but the small profile's prompts name the fields.
        return Feature.SCHEMA in lacking or not (self._adapter.faithful or self.profile == SMALL)

    def _fitted(self, request: Request) -> Request:
        # Where the schema is also in the prompt, or only a grammar, it takes no room of its own.
        size = estimate_request(request if self._adapter.faithful else request.model_copy(update={"decision": None}))
        room = self.window - size
        if room < min(request.max_output_tokens, _SHORTEST_REPLY):
            raise self._too_long(
                f"A prompt of about {size:,} tokens does not fit {self.window:,}", request, self.window
            )
        limit = min(request.max_output_tokens, room, self._output_limit or room)
        return request.model_copy(update={"max_output_tokens": limit})

    def _recover(
        self, failure: Failure, sent: Request, used: Features, retries: Retries, observer: Observer
    ) -> Features:
        """Make the next attempt differ, by a wait, a lower limit or the features returned; or raise."""
        culprit, must_wait = None, False
        if error := failures.lasting_error(failure, self.name, self._adapter):
            raise error from None
        output_limit = failures.lower_output_limit(failure, sent.max_output_tokens)
        if output_limit and not failures.stated_limit(failure):
            self._output_limit = output_limit
        elif failures.is_overflow(failure, estimate_request(sent)):
            self._learn_from_overflow(failure, sent)
        else:
            culprit = failures.named_culprit(failure, used) or failures.likely_culprit(failure, used)
            must_wait = culprit is None
        if must_wait and not retries.allow(failure):
            raise failures.final_error(failure, self.name, self._adapter) from None
        observer.failed(str(failure), failure.usage)
        if must_wait:
            retries.wait(failure)
        return frozenset([culprit] if culprit else [])

    def _learn_from_overflow(self, failure: Failure, sent: Request) -> None:
        """Return only if the room kept for the reply was at fault, which the next attempt will lower."""
        limit, size = failures.stated_limit(failure), estimate_request(sent)
        if limit and limit < self.window:
            self._proven_window = limit
            if size <= limit // 2 and size + sent.max_output_tokens > limit:
                return
        raise self._too_long(f"The request was refused as too large ({failure})", sent, limit) from None

    def _audit(
        self, sent: Request, reply: Reply, used: Features, observer: Observer, *, schema_stated: bool
    ) -> Feature | None:
        """A 200 proves nothing. Raise if the prompt was truncated; return a feature that was ignored."""
        if self._adapter.faithful:
            return None
        read, spent = reply.usage.input, replies.with_usage(reply, sent).usage
        if replies.was_truncated(sent, reply.usage, window_known=self._served_window() is not None):
            self._proven_window = read
            raise self._truncated(sent, spent, observer)
        in_doubt = used - {Feature.TOOLS} if self._has_called_tools else used
        dropped = replies.silently_dropped(sent, reply, in_doubt, schema_stated=schema_stated)
        if dropped:
            observer.failed(f"The endpoint ignored {dropped.value}", spent)
        return dropped

    def _truncated(self, sent: Request, spent: Usage, observer: Observer) -> PromptTooLong:
        cause = f"The endpoint silently read only {spent.input:,} of about {estimate_request(sent):,} tokens"
        observer.failed(cause, spent)
        return self._too_long(cause, sent, spent.input)

    def _too_long(self, cause: str, request: Request, limit: int | None) -> PromptTooLong:
        allowed = None
        if limit:
            # Always less than was sent, since the estimate may be what was wrong.
            allowed = min(limit - min(request.max_output_tokens, limit // 4), estimate_request(request) * 9 // 10)
        remedy = "Raise the model's window or allowance (and the `window` setting), or use a model with more room."
        return PromptTooLong(f"{cause} with {self.name}. {remedy}", allowed)

    def _remember(self, given_up: Features, reply: Reply, observer: Observer) -> None:
        """A fallback is kept only once it has worked. Stale reasoning is one conversation's fault, so it never is."""
        with self._lock:
            learned = given_up - self._rejected - {Feature.EARLIER_REASONING}
            self._rejected |= learned
            self._has_answered = True
            self._has_called_tools |= bool(reply.message.tool_calls)
        if learned:
            names = " or ".join(feature.value for feature in Feature if feature in learned)
            observer.notice(f"{self.name} does not take {names}; Pilot works around that from now on.")
