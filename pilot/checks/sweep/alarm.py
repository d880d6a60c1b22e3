"""A time limit for Playwright's calls, many of which wait for ever on a page that hangs."""

import asyncio
from collections.abc import Callable

from greenlet import greenlet


class Alarm:
    """`ring` runs as Playwright's own listeners do, while a call is waiting, so it may use Playwright too."""

    def __init__(self, ring: Callable[[], None]) -> None:
        self._ring = ring
        self._timer: asyncio.TimerHandle | None = None

    def set(self, seconds: float) -> None:
        self.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, lambda: greenlet(self._ring).switch())

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
