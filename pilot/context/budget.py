"""Stops a job before a call that could pass its cap."""

import threading
from bisect import bisect_right
from collections.abc import Iterable, Iterator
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

    def __init__(self, caps: Settings, spent: Iterable[Spending] = (), way_on: str = "pilot resume ") -> None:
        """`spent` has an entry for each model, since their tokens are not all capped."""
        self._paid = list(spent)
        self._caps = caps
        self._way_on = way_on
        self._held: list[tuple[Request, Spending]] = []
        self._changed = threading.Condition()

    @property
    def spent(self) -> Spending:
        return Spending.total(list(self._paid))

    def limited(self, request: Request, model: str) -> Request:
        """The request, with its reply limited to what is left."""
        parts, caps = [*self._paid, *(share for _, share in self._held)], self._caps
        spent = Spending.total(parts)
        if spent.calls >= caps.max_calls:
            raise self._stop(f"This request has made {spent.calls} model calls, its cap", "max_calls")
        prompt, output = estimate_request(request), request.max_output_tokens
        least = min(output, _LEAST_USEFUL_OUTPUT)

        def is_too_dear(length: int) -> bool:
            return spent.cost + _dearest(model, prompt, length).cost > caps.max_cost

        if self._is_capped_by_tokens(_dearest(model, prompt, least)):
            used = sum(part.tokens for part in parts if self._is_capped_by_tokens(part))
            output = min(output, caps.max_tokens - used - prompt)
            if output < least:
                cap = f"{caps.max_tokens:,} tokens ({used:,} used)"
                raise self._stop(f"The next call could pass the cap of {cap}", "max_tokens")
        if is_too_dear(output):
            output = bisect_right(range(output), False, key=is_too_dear) - 1
            if output < least:
                cap = f"${caps.max_cost:g} (${spent.cost:.2f} spent)"
                raise self._stop(f"The next call could pass the cap of {cap}", "max_cost")
        return request.model_copy(update={"max_output_tokens": output})

    def can_join(self, request: Request, model: str) -> bool:
        """Whether it can start now. It should wait for the calls under way sooner than be shortened by them."""
        if not self._held:
            return True
        with suppress(OverBudget):
            return self.limited(request, model).max_output_tokens == request.max_output_tokens
        return False

    def reserve(self, request: Request, model: str) -> Request:
        request = self.limited(request, model)
        self._held.append((request, _dearest(model, estimate_request(request), request.max_output_tokens)))
        return request

    def renew(self, reserved: Request, model: str) -> Request:
        """After an attempt that failed and was paid for, reserve what is left for the next."""
        with self._changed:
            self._release(reserved)
            return self.reserve(reserved, model)

    @contextmanager
    def held(self, request: Request, model: str) -> Iterator[Request]:
        """`reserve` for the length of one call, once it can join."""
        with self._changed:
            self._changed.wait_for(lambda: self.can_join(request, model))
            reserved = self.reserve(request, model)
        try:
            yield reserved
        finally:
            with self._changed:
                self._release(reserved)
                self._changed.notify_all()

    def pay(self, spending: Spending) -> None:
        with self._changed:
            self._paid.append(spending)

    def _release(self, reserved: Request) -> None:
        self._held = [(request, share) for request, share in self._held if request is not reserved]

    def _is_capped_by_tokens(self, spending: Spending) -> bool:
        return self._caps.caps_all_tokens or not spending.cost

    def _stop(self, cause: str, cap: str) -> OverBudget:
        return OverBudget(f"{cause}. Go on with a higher one: `{self._way_on}--{cap.replace('_', '-')} N`.")


def _dearest(model: str, prompt: int, output: int) -> Spending:
    usages = (Usage(input=prompt, cache_write=written, output=output) for written in (0, prompt))
    return max((spending_of(model, usage) for usage in usages), key=lambda spending: spending.cost)
