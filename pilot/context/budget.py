"""Stops a job before a call that could pass its cap."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pilot.base.errors import PilotError
from pilot.llm.messages import Request, Usage
from pilot.llm.prices import cost_of
from pilot.llm.tokens import estimate_request
from pilot.schema.events import Spending
from pilot.schema.settings import Settings

CAPS = ("max_cost", "max_tokens", "max_calls")
_LEAST_USEFUL_OUTPUT = 1000


class OverBudget(PilotError):
    pass


def spending_of(model: str, usage: Usage) -> Spending:
    cost = cost_of(model, usage)
    return Spending(
        calls=1,
        input_tokens=usage.input,
        cached_tokens=usage.cache_read,
        output_tokens=usage.output,
        cost=cost or 0,
        unpriced_calls=int(cost is None and usage.input > 0),
    )


class Allowance:
    """What the caps leave. A call that is under way holds the most that it could cost."""

    def __init__(self, caps: Settings, spent: Spending, way_on: str = "pilot resume ") -> None:
        self.spent = spent
        self._caps = caps
        self._way_on = way_on
        self._held: list[Spending] = []
        self._changed = threading.Condition()

    def limited(self, request: Request, model: str) -> Request:
        """The request, with its reply limited to what is left."""
        spent, caps = Spending.total([self.spent, *self._held]), self._caps
        if spent.calls >= caps.max_calls:
            raise self._stop(f"This request has made {spent.calls} model calls, its cap", "max_calls")
        prompt, least = estimate_request(request), min(request.max_output_tokens, _LEAST_USEFUL_OUTPUT)
        output = min(request.max_output_tokens, caps.max_tokens - spent.tokens - prompt)
        if output < least:
            cap = f"{caps.max_tokens:,} tokens ({spent.tokens:,} used)"
            raise self._stop(f"The next call could pass the cap of {cap}", "max_tokens")
        while spent.cost + _dearest(model, prompt, output).cost > caps.max_cost:
            if output == least:
                cap = f"${caps.max_cost:g} (${spent.cost:.2f} spent)"
                raise self._stop(f"The next call could pass the cap of {cap}", "max_cost")
            output = max(least, output * 3 // 4)
        return request.model_copy(update={"max_output_tokens": output})

    def reserve(self, request: Request, model: str) -> Request:
        request = self.limited(request, model)
        self._held.append(_dearest(model, estimate_request(request), request.max_output_tokens))
        return request

    @contextmanager
    def held(self, request: Request, model: str) -> Iterator[Request]:
        """`reserve` for the length of one call. It waits for others to end sooner than shorten the reply."""
        with self._changed:
            self._changed.wait_for(lambda: not self._held or self._fits_whole(request, model))
            request, share = self.reserve(request, model), self._held[-1]
        try:
            yield request
        finally:
            with self._changed:
                self._held.remove(share)
                self._changed.notify_all()

    def pay(self, spending: Spending) -> None:
        with self._changed:
            self.spent = Spending.total([self.spent, spending])

    def require_room_for_retry(self) -> None:
        """The next attempt takes over the failed one's reservation, if that still fits."""
        spent = Spending.total([self.spent, *self._held])
        for cap, used in zip(CAPS, (spent.cost, spent.tokens, spent.calls), strict=True):
            if used > getattr(self._caps, cap):
                raise self._stop("A call failed, and another try could pass the cap", cap)

    def _fits_whole(self, request: Request, model: str) -> bool:
        with suppress(OverBudget):
            return self.limited(request, model).max_output_tokens == request.max_output_tokens
        return False

    def _stop(self, cause: str, cap: str) -> OverBudget:
        return OverBudget(f"{cause}. Go on with a higher one: `{self._way_on}--{cap.replace('_', '-')} N`.")


def _dearest(model: str, prompt: int, output: int) -> Spending:
    usages = (Usage(input=prompt, cache_write=written, output=output) for written in (0, prompt))
    return max((spending_of(model, usage) for usage in usages), key=lambda spending: spending.cost)
