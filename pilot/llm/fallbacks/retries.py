"""Waits out failures that pass."""

import random
from time import sleep

from pilot.llm.adapter import Failure
from pilot.llm.fallbacks.failures import is_passing
from pilot.llm.observer import Observer

_RETRIES = {"answered": 6, "dropped": 4, "unreachable": 1, "silent": 1}
_LONGEST_WAIT = 300


class Retries:
    """The patience of one call."""

    def __init__(self, name: str, observer: Observer, *, reached_before: bool) -> None:
        self._name = name
        self._observer = observer
        self._reached_before = reached_before
        self._made = 0

    def allow(self, failure: Failure) -> bool:
        # An address that never answered is probably wrong; one that did is probably restarting.
        kind = "dropped" if failure.kind == "unreachable" and self._reached_before else failure.kind
        return is_passing(failure) and self._made < _RETRIES[kind] and (failure.retry_after or 0) <= _LONGEST_WAIT

    def wait(self, failure: Failure) -> None:
        seconds = failure.retry_after
        if seconds is None:
            seconds = 2**self._made * random.uniform(1, 1.25)
        self._made += 1
        # A first miss at a wrong address would only repeat the error that is about to follow.
        if failure.kind != "unreachable" or self._reached_before:
            self._observer.notice(f"{self._name} failed ({failure}). Trying again in {seconds:.0f} s.")
        cancellation = self._observer.cancellation
        (cancellation.wait if cancellation else sleep)(seconds)
