"""Sweeps the app's pages from where a few examples leave off, and so signed in and with data."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from pilot.base.data import Data
from pilot.checks.browser.chromium import Chromium
from pilot.checks.environment import CheckEnv, Finding, Unmet
from pilot.checks.player import Play, Player
from pilot.checks.stage import Stage
from pilot.schema.pages import Seen

_CRAWL_SECONDS = 60.0
_GRACE_SECONDS = 30.0


class Tour(Data):
    plays: tuple[Play, ...]


def take_tour(env: CheckEnv, tour: Tour, chromium: Chromium, put: Callable[[str, bytes], None]) -> Finding:
    chromium.start()
    from pilot.checks.sweep.crawl import Sweep

    sweep, gaps = Sweep(), []
    for play in tour.plays:
        with env.shell.scratch() as scratch, ExitStack() as endings:
            stage = Stage(replace(env, scratch=scratch), put)
            try:
                stage.server()
            except Unmet as unmet:
                gaps.append(f"No page was looked at. {unmet}")
                break
            player = Player(stage, play, chromium, endings)
            # The checks report a step that fails. The pages up to it are still worth a look.
            with suppress(Unmet):
                for placed in play.steps:
                    player.take(placed.step)
            for visit in player.visits if stage.running else ():
                crawl = partial(sweep.crawl, deadline=time.monotonic() + _CRAWL_SECONDS)
                visit.lend(crawl, _CRAWL_SECONDS + _GRACE_SECONDS)
    seen = Seen(pages=tuple(sweep.pages), flaws=tuple(sweep.flaws), gaps=tuple(dict.fromkeys([*gaps, *sweep.gaps])))
    return Finding(True, "swept", seen=seen, images=sweep.images)
