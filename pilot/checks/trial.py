"""Takes a script's steps to show a model what the app does. An expectation that is not met does not end it."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from html import unescape
from itertools import takewhile

from pilot.base.data import Data, digest
from pilot.base.text import one_line
from pilot.checks.browser.chromium import Chromium
from pilot.checks.environment import CheckEnv, Finding, Unmet
from pilot.checks.player import Play, Player
from pilot.checks.results.evidence import bounded, error_lines, shorten
from pilot.checks.script.printing import text_of
from pilot.checks.script.setups import PlacedStep
from pilot.checks.stage import Stage
from pilot.schema.examples import BrowserAction, CommandRun, ExampleStep, Exchange
from pilot.schema.pages import Page, Seen

_OUTPUT_CHARACTERS = 1500
_PAGE_CHARACTERS = 3000
_LOG_CHARACTERS = 2500
_HTML = re.compile(r"^<(?:!doctype )?html\b", re.IGNORECASE | re.MULTILINE)
_MARKUP = re.compile(r"<(script|style|nav)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.IGNORECASE | re.DOTALL)


class Trial(Data):
    play: Play
    looks: tuple[int, ...] = ()
    """The page is shown after this many steps, and always at the end."""
    is_pictured: bool = False


def try_out(env: CheckEnv, trial: Trial, chromium: Chromium, put: Callable[[str, bytes], None]) -> Finding:
    if trial.play.has(BrowserAction):
        chromium.start()
    with ExitStack() as endings:
        stage = Stage(env, put)
        witness = _Witness(stage, Player(stage, trial.play, chromium, endings))
        for count, placed in enumerate(trial.play.steps, 1):
            if not witness.take(placed):
                break
            if count in trial.looks:
                witness.look()
        witness.look()
        return witness.finding(is_pictured=trial.is_pictured)


class _Witness:
    def __init__(self, stage: Stage, player: Player) -> None:
        self._stage, self._player = stage, player
        self._lines: list[str] = []
        self._were_met: list[bool] = []
        self._log = ""
        self._failed_start = ""
        self._page_shown = ""
        self._is_in_browser = False

    def take(self, placed: PlacedStep) -> bool:
        """Whether there is any sense in going on."""
        step, stage = placed.step, self._stage
        is_own = len(placed.positions) == 1
        stage.answer = ""
        self._is_in_browser |= isinstance(step, BrowserAction)
        try:
            self._player.take(step)
        except Unmet as unmet:
            self._were_met.append(False)
            if isinstance(step, Exchange | BrowserAction) and not stage.running:
                self._failed_start = str(unmet)
            goes_on = is_own and _only_expects(step) and not self._failed_start
            self._lines.append(f"{'Not met' if goes_on else 'Stopped at'}: {_first_line(step)}")
            self._lines.append(_indented(_without_markup(stage.answer) or str(unmet)))
            self._log += "".join(text for title, text in unmet.sections.items() if title.startswith("Server log"))
            return goes_on
        self._were_met.append(True)
        if is_own and stage.answer:
            self._lines += [_first_line(step), _indented(_without_markup(stage.answer))]
        return True

    def look(self) -> None:
        visits = self._player.visits
        if not visits or not self._is_in_browser:
            return
        self._is_in_browser = False
        page = visits[0].sight()
        is_same = page == self._page_shown
        self._lines.append("The page is as before." if is_same else f"Page {bounded(page, _PAGE_CHARACTERS)}")
        self._page_shown = page

    def finding(self, *, is_pictured: bool) -> Finding:
        pictures = list(self._pictures()) if is_pictured else []
        server_log = self._stage.running.log_since() if self._stage.running else ""
        seen = Seen(
            transcript="\n".join(self._lines) or "Every step went as written.",
            log=bounded(server_log if error_lines(server_log) else self._log, _LOG_CHARACTERS),
            failed_start=self._failed_start,
            steps_met=len(list(takewhile(bool, self._were_met))),
            pages=tuple(page for page, _ in pictures),
        )
        return Finding(True, "tried", seen=seen, images=[image for _, image in pictures])

    def _pictures(self) -> Iterator[tuple[Page, bytes]]:
        for visit in self._player.visits[:1]:
            if image := visit.whole_page():
                yield Page(path=visit.path, title="", width=self._stage.width, image=digest(image)), image


def _only_expects(step: ExampleStep) -> bool:
    if isinstance(step, BrowserAction):
        return step.action.startswith("expect_")
    return isinstance(step, CommandRun | Exchange)


def _first_line(step: ExampleStep) -> str:
    return shorten(text_of([step]).partition("\n")[0], 160)


def _without_markup(answer: str) -> str:
    """Of a whole HTML page, only how its text begins. The browser is the way to read one."""
    if not (page := _HTML.search(answer)):
        return answer
    text = _MARKUP.sub(" ", answer[page.start() :])
    return f"{answer[: page.start()]}A page: {one_line(unescape(text), 300)}"


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in bounded(text.strip(), _OUTPUT_CHARACTERS).split("\n"))
