"""Stops a job before a call that could pass its cap."""

import threading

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


def within_budget(request: Request, model: str, spent: Spending, caps: Settings) -> Request:
    """The request, with its reply limited to what the caps leave."""
    if spent.calls >= caps.max_calls:
        raise _stop(f"This request has made {spent.calls} model calls, its cap", "--max-calls")
    prompt = estimate_request(request)
    output = request.max_output_tokens
    least = min(output, _LEAST_USEFUL_OUTPUT)
    output = min(output, caps.max_tokens - spent.tokens - prompt)
    if output < least:
        raise _stop(
            f"The next call could pass the cap of {caps.max_tokens:,} tokens ({spent.tokens:,} used)", "--max-tokens"
        )
    while spent.cost + dearest(model, prompt, output) > caps.max_cost:
        if output == least:
            raise _stop(
                f"The next call could pass the cap of ${caps.max_cost:g} (${spent.cost:.2f} spent)", "--max-cost"
            )
        output = max(least, output * 3 // 4)
    return request.model_copy(update={"max_output_tokens": output})


class Allowance:
    """What the caps leave for requests that are under way together, each reckoned at its dearest."""

    def __init__(self, model: str, spent: Spending, caps: Settings) -> None:
        self._model = model
        self._spent = spent
        self._caps = caps
        self._lock = threading.Lock()

    def reserve(self, request: Request) -> Request:
        limited = within_budget(request, self._model, self._spent, self._caps)
        prompt, output = estimate_request(limited), limited.max_output_tokens
        self._add(prompt + output, dearest(self._model, prompt, output))
        return limited

    def pay_for_retry(self, wasted: Usage) -> None:
        """An attempt failed and was billed. The next one takes over its reservation, if that still fits."""
        with self._lock:
            self._add(wasted.input + wasted.output, cost_of(self._model, wasted) or 0)
            spent, caps = self._spent, self._caps
        for cap, used in zip(CAPS, (spent.cost, spent.tokens, spent.calls), strict=True):
            if used > getattr(caps, cap):
                raise _stop("A call failed, and another try could pass the cap", f"--{cap.replace('_', '-')}")

    def _add(self, tokens: int, cost: float) -> None:
        spent = self._spent
        self._spent = spent.but(calls=spent.calls + 1, input_tokens=spent.input_tokens + tokens, cost=spent.cost + cost)


def dearest(model: str, prompt: int, output: int) -> float:
    usages = (Usage(input=prompt, cache_write=written, output=output) for written in (0, prompt))
    return max(cost_of(model, usage) or 0 for usage in usages)


def _stop(cause: str, flag: str) -> OverBudget:
    return OverBudget(f"{cause}. Go on with a higher one: `pilot resume {flag} N`.")
