"""Watches one run: keeps each of its attempts within the caps, and adds up what they cost."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

from pilot.base.errors import Stopped
from pilot.context.budget import Allowance, OverBudget, spending_of
from pilot.llm.messages import Request, Usage
from pilot.llm.observer import Observer
from pilot.schema.events import Spending


class Meter(Observer):
    def __init__(self, model: str, allowance: Allowance, stop: threading.Event, tell: Callable[[str], None]) -> None:
        self.spent = Spending()
        self._model = model
        self._allowance = allowance
        self._stop = stop
        self._tell = tell
        self._hold = ExitStack()
        self._sent_at: float | None = None
        """Of the attempt that is under way."""
        self._last_failure = ""

    @property
    def is_cancelled(self) -> bool:
        return self._stop.is_set()

    @property
    def cancellation(self) -> threading.Event:
        return self._stop

    def admit(self, request: Request) -> Request:
        try:
            request = self._hold.enter_context(self._allowance.held(request, self._model))
        except OverBudget as cap:
            if self._last_failure:
                raise OverBudget(f"It failed ({self._last_failure}), and was not tried again. {cap}") from None
            raise
        if self.is_cancelled:
            raise Stopped
        self._sent_at = time.monotonic()
        return request

    def end_attempt(self, usage: Usage) -> None:
        """Pays for the attempt under way, if there is one, and frees what it held of the caps."""
        with self._hold:
            if self._sent_at is not None:
                attempt = spending_of(self._model, usage).but(seconds=time.monotonic() - self._sent_at)
                self.spent, self._sent_at = Spending.total([self.spent, attempt]), None
                self._allowance.pay(attempt)

    def failed(self, error: str, usage: Usage) -> None:
        self._last_failure = error
        self.end_attempt(usage)

    def notice(self, message: str) -> None:
        self._tell(message)

    def progress(self, label: str, done: int, total: int | None) -> None:
        self._tell(f"{label}: {done / total:.0%}" if total else label)
