"""Stops a job before a call that could pass its cap."""

from pilot.errors import PilotError
from pilot.events import Spending
from pilot.llm.messages import Request, Usage
from pilot.llm.prices import cost_of
from pilot.llm.tokens import estimate_request
from pilot.settings import Settings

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


def at_worst(spent: Spending, request: Request, model: str) -> Spending:
    """What may have been spent once this request is answered."""
    prompt, output = estimate_request(request), request.max_output_tokens
    cost = spent.cost + dearest(model, prompt, output)
    return spent.but(calls=spent.calls + 1, input_tokens=spent.input_tokens + prompt + output, cost=cost)


def dearest(model: str, prompt: int, output: int) -> float:
    usages = (Usage(input=prompt, cache_write=written, output=output) for written in (0, prompt))
    return max(cost_of(model, usage) or 0 for usage in usages)


def _stop(cause: str, flag: str) -> OverBudget:
    return OverBudget(f"{cause}. Go on with a higher one: `pilot resume {flag} N`.")
