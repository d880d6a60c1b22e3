"""The three reasons for which Pilot takes steps in an app: to check it, to show it to a model, and to sweep it."""

from collections.abc import Callable
from typing import TypeAlias

from pilot.checks.browser.chromium import Chromium
from pilot.checks.environment import CheckEnv, Finding
from pilot.checks.player import Play, perform
from pilot.checks.sweep.tour import Tour, take_tour
from pilot.checks.trial import Trial, try_out

Errand: TypeAlias = Play | Trial | Tour


def plays_of(errand: Errand) -> tuple[Play, ...]:
    return errand.plays if isinstance(errand, Tour) else (errand.play if isinstance(errand, Trial) else errand,)


def carry_out(env: CheckEnv, errand: Errand, chromium: Chromium, put: Callable[[str, bytes], None]) -> Finding:
    match errand:
        case Play():
            return perform(env, errand, chromium, put)
        case Trial():
            return try_out(env, errand, chromium, put)
        case Tour():
            return take_tour(env, errand, chromium, put)
