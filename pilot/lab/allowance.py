"""Keeps calls that run side by side within the caps."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pilot.context.budget import OverBudget, dearest, within_budget
from pilot.lab.experiment import total
from pilot.llm.messages import Request
from pilot.llm.tokens import estimate_request
from pilot.schema.events import Spending
from pilot.schema.settings import Settings


class Allowance:
    """Each call under way holds the most that it could cost, until its real cost is known."""

    def __init__(self, caps: Settings) -> None:
        self.spent = Spending()
        self._caps = caps
        self._held: list[Spending] = []
        self._changed = threading.Condition()

    @contextmanager
    def granted(self, request: Request, model: str, spending: Callable[[], Spending]) -> Iterator[Request]:
        """The request as it may be sent. `spending` is asked afterwards, however the call ended."""
        with self._changed:
            # Waiting is better than a shortened reply: what is held is mostly not spent.
            self._changed.wait_for(lambda: not self._held or self._fits_whole(request, model))
            request = self.limited(request, model)
            prompt, output = estimate_request(request), request.max_output_tokens
            held = Spending(calls=1, input_tokens=prompt, output_tokens=output, cost=dearest(model, prompt, output))
            self._held.append(held)
        try:
            yield request
        finally:
            with self._changed:
                self._held.remove(held)
                self.spent = total([self.spent, spending()])
                self._changed.notify_all()

    def limited(self, request: Request, model: str) -> Request:
        try:
            return within_budget(request, model, self.spent, self._caps)
        except OverBudget as error:
            raise OverBudget(str(error).replace("pilot resume ", "")) from None

    def _fits_whole(self, request: Request, model: str) -> bool:
        try:
            allowed = within_budget(request, model, total([self.spent, *self._held]), self._caps)
        except OverBudget:
            return False
        return allowed.max_output_tokens == request.max_output_tokens
