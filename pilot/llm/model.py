"""One model, whatever its provider: retries, fallbacks and the window are handled here, once."""

import threading
from functools import cached_property
from typing import NoReturn

from pilot.base.errors import Stopped
from pilot.llm.adapter import Adapter, Failure, Feature, Features
from pilot.llm.errors import ModelError, PromptTooLong
from pilot.llm.fallbacks import failures, replies
from pilot.llm.fallbacks.lessons import Blame, Lessons
from pilot.llm.fallbacks.retries import Retries
from pilot.llm.fallbacks.shaping import features_used, shape
from pilot.llm.messages import Message, Native, Reply, Request, Usage
from pilot.llm.observer import Observer
from pilot.llm.prices import priced_as, published_window
from pilot.llm.profile import SMALL, Profile, guess_profile
from pilot.llm.tokens import estimate_request

ASSUMED_WINDOWS = {"full": 32_768, "small": 8_192}
_SHORTEST_REPLY = 256
_USUAL_OUTPUT_LIMIT = 64_000
_HIGHEST_OUTPUT_LIMIT = 128_000


class Model:
    """Safe to share between threads. What one call learns about the endpoint holds for the later ones."""

    def __init__(
        self,
        name: str,
        profile: Profile | None,
        adapter: Adapter,
        window: int | None = None,
        output_limit: int | None = None,
    ) -> None:
        self.name = name
        self.concurrent = adapter.concurrent
        self.in_process = adapter.in_process
        self.place = adapter.place
        self._adapter = adapter
        self._set_profile = profile
        self._lock = threading.RLock()
        self._set_window = window
        self._proven_window: int | None = None
        self._set_output_limit = output_limit
        self._proven_output_limit: int | None = None
        self._lessons = Lessons()
        self._is_prepared = False
        self._has_answered = False
        self._has_called_tools = False
        self._most_read = 0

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
        return self._adapter.lacks | self._lessons.lacking

    @property
    def sees_images(self) -> bool:
        return self.profile != SMALL and Feature.IMAGES not in self.lacking

    def lacking_for(self, request: Request) -> Features:
        """What this request has to do without."""
        lacking = self._adapter.lacks_for(request) | self._lessons.lacking_for(request)
        # The prompt is the one place where the model is sure to see a schema. A small model needs the grammar more.
        if self._adapter.schema_use == "unknown" and self.profile != SMALL:
            return lacking | {Feature.SCHEMA}
        return lacking

    def with_output_limit(self, request: Request) -> Request:
        """A request for the profile's whole reply gets the room that suits this model. A shorter one stays short."""
        asked = request.max_output_tokens
        if asked < self.profile.output_tokens:
            limit = min(asked, self._set_output_limit or asked)
        elif self._set_output_limit or self.profile == SMALL:
            limit = self._set_output_limit or asked
        else:
            with self._lock:
                stated = self._proven_output_limit or self._adapter.output_limit()
            usual = max(asked, min(stated or _USUAL_OUTPUT_LIMIT, self.window // 2))
            limit = min(usual * 2**request.overruns, stated or _HIGHEST_OUTPUT_LIMIT, _HIGHEST_OUTPUT_LIMIT)
        return request.model_copy(update={"max_output_tokens": limit})

    def prepare(self, observer: Observer) -> None:
        """Load the model, or learn about its server. `send` does this too."""
        with self._lock:
            self._adapter.prepare(observer)
            if not self._is_prepared and (relative := priced_as(self.name)):
                observer.notice(f"No price is listed for {self.name}, so Pilot prices it as {relative}.")
            self._is_prepared = True

    def send(self, request: Request, observer: Observer) -> Reply:
        """Return the reply, whole or not. Raise `ModelError` only where asking again cannot help."""
        self.prepare(observer)
        retries = Retries(self.name, observer, reached_before=self._has_answered)
        blames: list[Blame] = []
        was_malformed = False
        while not observer.is_cancelled:
            lacking = self.lacking_for(request) | {blame.feature for blame in blames}
            schema_stated = self._must_state_schema(lacking)
            sent = self._fitted(shape(request, self.name, lacking, state_schema=schema_stated), observer)
            sent = observer.admit(sent)
            used = features_used(sent, lacking)
            try:
                reply = replies.tidy(self._adapter.stream(sent, lacking, observer), request)
            except Failure as failure:
                if observer.is_cancelled:
                    observer.failed("Stopped", failure.usage)
                    break
                if not failures.is_malformed(failure):
                    blames += self._recover(failure, sent, used, retries, observer)
                    continue
                # One slip is chance. After a second, the caller must tell the model what is wrong.
                empty = Message(role="assistant")
                reply = Reply(message=empty, stop="invalid", usage=failure.usage, raw=failure.message)
                if was_malformed:
                    return replies.with_usage(reply, sent)
                was_malformed = True
                observer.failed(str(failure), replies.with_usage(reply, sent).usage)
                continue
            if observer.is_cancelled and reply.stop == "cut":
                observer.failed("Stopped in mid-stream", replies.with_usage(reply, sent).usage)
                break
            if dropped := self._audit(sent, reply, used, observer, schema_stated=schema_stated):
                blames.append(dropped)
                continue
            self._remember(blames, request, observer)
            self._has_called_tools |= bool(sent.tools and reply.message.tool_calls)
            if any(blame.feature == Feature.EARLIER_REASONING for blame in blames):
                reply = self._restarting(reply)
            return replies.with_usage(reply, sent)
        raise Stopped

    def _served_window(self) -> int | None:
        with self._lock:
            return self._adapter.window() or published_window(self.name)

    def _must_state_schema(self, lacking: Features) -> bool:
        # A grammar constrains a model without telling it anything; but the small profile's prompts name the fields.
        return Feature.SCHEMA in lacking or (self._adapter.schema_use == "grammar" and self.profile != SMALL)

    def _fitted(self, request: Request, observer: Observer) -> Request:
        # Where the schema is in the prompt, or only a grammar, it takes no room of its own.
        is_shown = self._adapter.schema_use == "shown"
        size = estimate_request(request if is_shown else request.model_copy(update={"decision": None}))
        room, asked = self.window - size, request.max_output_tokens
        if room < min(asked, _SHORTEST_REPLY):
            raise self._too_long(
                f"A prompt of about {size:,} tokens does not fit {self.window:,}", request, self.window
            )
        if self.stated_window is None and asked > self.window // 2:
            room = asked  # So high a limit was chosen on purpose, whereas the window is a guess.
        limit = min(asked, room, self._proven_output_limit or room, observer.affordable_output or room)
        return request.model_copy(update={"max_output_tokens": limit})

    def _recover(
        self, failure: Failure, sent: Request, used: Features, retries: Retries, observer: Observer
    ) -> list[Blame]:
        """Make the next attempt differ, by a wait, a lower limit or doing without what is returned; or raise."""
        blame, must_wait = None, False
        if error := failures.lasting_error(failure, self.name, self._adapter, sent.max_output_tokens):
            _give_up(error, failure, observer)
        output_limit = failures.lower_output_limit(failure, sent.max_output_tokens)
        if output_limit and not failures.stated_limit(failure):
            self._proven_output_limit = output_limit
        elif failures.is_overflow(failure, estimate_request(sent)):
            self._learn_from_overflow(failure, sent)
        else:
            blame = failures.blame(failure, sent, used)
            must_wait = blame is None
        if must_wait and not retries.allow(failure):
            _give_up(failures.final_error(failure, self.name, self._adapter), failure, observer)
        observer.failed(str(failure), failure.usage)
        if must_wait:
            retries.wait(failure)
        return [blame] if blame else []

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
    ) -> Blame | None:
        """A 200 proves nothing. Raise if the prompt was truncated; return a feature that was ignored."""
        if self._adapter.faithful:
            return None
        read, spent = reply.usage.input, replies.with_usage(reply, sent).usage
        if replies.was_truncated(
            sent, reply.usage, window_known=self._served_window() is not None, most_read=self._most_read
        ):
            self._proven_window = read
            raise self._truncated(sent, spent, observer)
        self._most_read = max(self._most_read, read)
        in_doubt = used - {Feature.TOOLS} if self._has_called_tools else used
        dropped = replies.silently_dropped(sent, reply, in_doubt, schema_stated=schema_stated)
        if dropped:
            observer.failed(f"The endpoint ignored {dropped.feature.value}", spent)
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

    def _remember(self, blames: list[Blame], request: Request, observer: Observer) -> None:
        """A fallback is kept only once it has worked."""
        with self._lock:
            learned = self._lessons.learn(blames, request)
            self._has_answered = True
        if learned:
            observer.notice(f"{self.name} does not take {' or '.join(learned)}; Pilot works around that from now on.")

    def _restarting(self, reply: Reply) -> Reply:
        """The reply records that earlier reasoning was dropped, so that this holds after a resume too."""
        own = reply.message.native
        native = Native(model=self.name, items=own.items if own else [], restarts=True)
        return reply.model_copy(update={"message": reply.message.model_copy(update={"native": native})})


def _give_up(error: ModelError, failure: Failure, observer: Observer) -> NoReturn:
    if failure.usage.input:  # A stream that ends in an error is still paid for.
        observer.failed(str(failure), failure.usage)
    raise error from None
