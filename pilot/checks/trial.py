"""Takes a script's steps to show a model what the app does. An expectation that is not met does not end it."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from html import unescape
from itertools import takewhile
from textwrap import indent

from pilot.base.data import Data, digest
from pilot.base.text import one_line
from pilot.checks.browser.chromium import Chromium
from pilot.checks.environment import CheckEnv, Finding, Unmet
from pilot.checks.player import Play, Player
from pilot.checks.results.evidence import bounded, error_lines, shorten
from pilot.checks.results.remedies import cannot_start
from pilot.checks.script.printing import text_of
from pilot.checks.script.setups import PlacedStep
from pilot.checks.stage import Stage
from pilot.schema.examples import BrowserAction, CommandRun, ExampleStep, Exchange
from pilot.schema.pages import Page, Seen

_OUTPUT_CHARACTERS = 1500
_PAGE_CHARACTERS = 3000
_LOG_CHARACTERS = 2500
_HELP = "--help"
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
        self._taken: list[ExampleStep | None] = []
        """None stands for a step that did not go as written."""
        self._log = ""
        self._failed_start = ""
        self._page_shown = ""
        self._is_in_browser = False

    def take(self, placed: PlacedStep) -> bool:
        """Whether there is any sense in going on."""
        step, stage = placed.step, self._stage
        stage.answer, stage.status = "", 0
        self._is_in_browser |= isinstance(step, BrowserAction)
        try:
            self._player.take(step)
        except Unmet as unmet:
            if not (_is_bare(step) and 200 <= stage.status < 300):
                return self._missed(placed, unmet)
            step = step.but(status=stage.status)
        self._taken.append(step)
        if len(placed.positions) > 1:
            # What a set-up logs has been seen before.
            for visit in self._player.visits:
                visit.pass_over_console()
        elif stage.answer:
            self._tell(_first_line(step), stage.answer)
        return True

    def _missed(self, placed: PlacedStep, unmet: Unmet) -> bool:
        step, stage = placed.step, self._stage
        self._taken.append(None)
        self._log += "".join(text for title, text in unmet.sections.items() if title.startswith("Server log"))
        if isinstance(step, Exchange | BrowserAction) and not stage.running:
            self._failed_start = str(unmet)
        elif _HELP in getattr(step, "args", ()) and cannot_start(stage.answer) and _HELP not in stage.answer:
            self._failed_start = one_line(stage.answer, 300)
        goes_on = len(placed.positions) == 1 and _only_expects(step) and not self._failed_start
        line, number = _first_line(step), placed.positions[0].number
        if goes_on and _is_bare(step):
            self._tell(line.removesuffix(" -> 200"), stage.answer)
        else:
            self._tell(
                f"{'Not met, in' if goes_on else 'Stopped at'} step {number}: {line}", stage.answer or str(unmet)
            )
        return goes_on

    def _tell(self, step: str, outcome: str) -> None:
        self._lines += [step, indent(bounded(_without_markup(outcome).strip(), _OUTPUT_CHARACTERS), "  ")]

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
            script=text_of(filter(None, takewhile(bool, self._taken))),
            pages=tuple(page for page, _ in pictures),
        )
        return Finding(True, "tried", seen=seen, images=[image for _, image in pictures])

    def _pictures(self) -> Iterator[tuple[Page, bytes]]:
        for visit in self._player.visits[:1]:
            if image := visit.whole_page():
                yield Page(path=visit.path, title="", width=self._stage.width, image=digest(image)), image


def _is_bare(step: ExampleStep) -> bool:
    """Whether it is a run or a request that expects nothing but success."""
    if not isinstance(step, CommandRun | Exchange) or step.output or step.also or step.match != "contains":
        return False
    return step.status == 200 if isinstance(step, Exchange) else step.exit_status == 0


def _only_expects(step: ExampleStep) -> bool:
    if isinstance(step, BrowserAction):
        return step.only_looks
    return isinstance(step, CommandRun | Exchange)


def _first_line(step: ExampleStep) -> str:
    return shorten(text_of([step]).partition("\n")[0], 160)


def _without_markup(answer: str) -> str:
    """Of a whole HTML page, only how its text begins. The browser is the way to read one."""
    if not (page := _HTML.search(answer)):
        return answer
    text = _MARKUP.sub(" ", answer[page.start() :])
    return f"{answer[: page.start()]}A page: {one_line(unescape(text), 300)}"
