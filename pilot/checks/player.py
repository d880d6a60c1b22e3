"""Takes an example's steps one after another, on fresh data, and tells which one failed."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from pilot.base.data import Data
from pilot.checks.browser.chromium import Chromium
from pilot.checks.command import run_command
from pilot.checks.environment import CheckEnv, FaultyExample, Finding, TimedOut, Unmet
from pilot.checks.http import Client
from pilot.checks.outputs import Output
from pilot.checks.results.evidence import shorten
from pilot.checks.results.remedies import remedy_for
from pilot.checks.script.printing import text_of
from pilot.checks.script.setups import PlacedStep
from pilot.checks.stage import Stage
from pilot.checks.stand_in import StandIn
from pilot.checks.upgrade import NewFile, upgrade
from pilot.schema.examples import (
    ActAs,
    BrowserAction,
    Clock,
    CommandRun,
    ExampleStep,
    Exchange,
    FailedStart,
    Fixture,
    Received,
    Remember,
    Restart,
    Seed,
    ServiceReply,
    StandingHeader,
    Variable,
)

if TYPE_CHECKING:
    from pilot.checks.browser.visit import Visit

_STEP_WORDS = {"command": "Run", "http": "Request", "browser": "Step"}


class Play(Data):
    """An example that is ready to run."""

    kind: str
    steps: tuple[PlacedStep, ...]
    new_version: tuple[NewFile, ...] = ()
    """What `upgrade` writes. It is empty where the working copy holds the new version from the start."""

    def has(self, *sorts: type) -> bool:
        return any(isinstance(each.step, sorts) for each in self.steps)

    @property
    def needs_loopback(self) -> bool:
        return self.has(Exchange, BrowserAction, FailedStart, ServiceReply)


def perform(env: CheckEnv, play: Play, chromium: Chromium, put: Callable[[str, bytes], None]) -> Finding:
    """`put` writes a file into the working folder."""
    if play.has(BrowserAction):
        chromium.start()
    with ExitStack() as endings:
        player = Player(Stage(env, put), play, chromium, endings)
        for index, placed in enumerate(play.steps):
            try:
                player.take(placed.step)
                if index == len(play.steps) - 1:
                    player.finish()
            except Unmet as unmet:
                return player.failure(index, unmet)
        return Finding(True, "as expected", screenshot=player.screenshot())


class Player:
    """One run of a script. `endings` stops its server and closes its pages."""

    def __init__(self, stage: Stage, play: Play, chromium: Chromium, endings: ExitStack) -> None:
        self._stage, self._play, self._chromium, self._endings = stage, play, chromium, endings
        self._user = ""
        self._clients: dict[str, Client] = defaultdict(lambda: Client(stage))
        self._visits: dict[str, Visit] = {}
        self._latest_visit: Visit | None = None
        self._page_is_latest = False
        self._stand_ins: dict[str, StandIn] = {}
        self._is_previous = bool(play.new_version)
        # Both are handed over from the start, so that their lines need no restart, which could end a sign-in.
        stage.fakes.has_clock = play.has(Clock)
        stage.fakes.seed = next((each.step.number for each in play.steps if isinstance(each.step, Seed)), None)
        endings.callback(stage.fakes.close)
        endings.callback(stage.stop_server)

    def take(self, written: ExampleStep) -> None:
        stage, step = self._stage, self._stage.memory.filled(written)
        match step:
            case _ if isinstance(written, Exchange):
                if visit := self._visits.get(self._user):
                    visit.lend_cookies(self._clients[self._user].cookies)
                self._clients[self._user].exchange(written)
            case CommandRun():
                run_command(stage, step)
            case BrowserAction():
                self._visit().perform(step, self._clients[self._user].cookies)
            case FailedStart():
                self._stop_server()
                stage.expect_failed_start(step)
            case Received():
                if step.variable not in self._stand_ins:
                    raise FaultyExample(f"no `service {step.variable}` line comes before `received {step.variable}`")
                stage.memory.latest = self._stand_ins[step.variable].expect(step, stage.fixtures)
            case _:
                self._prepare(step)
                return
        self._page_is_latest = isinstance(step, BrowserAction)

    def _prepare(self, step: ExampleStep) -> None:
        stage = self._stage
        match step:
            case Fixture():
                stage.fixtures.add(step)
            case ActAs():
                self._user = step.user
            case StandingHeader():
                self._clients[self._user].standing_headers.append(step.header)
            case Variable():
                self._set(step.name, step.value)
            case Seed() if step.number != stage.fakes.seed:
                self._stop_server()
                stage.fakes.seed = step.number
            case Clock():
                if not stage.fakes.has_clock:
                    self._stop_server()
                stage.fakes.set_clock(step.moment)
            case Remember():
                if self._page_is_latest and self._latest_visit:
                    stage.memory.latest = Output(self._latest_visit.text())
                stage.memory.remember(step)
            case ServiceReply():
                self._stand_in(step.variable).add(step)
            case Restart():
                self._stop_server()
                if step.kind == "upgrade":
                    files = [file for file in self._play.new_version if file.path not in stage.fixtures]
                    upgrade(stage.env.shell.folder, files)
                    self._is_previous = False

    def _set(self, name: str, value: str | None) -> None:
        """A server that is running would not notice, so the next step gets a new one."""
        self._stop_server()
        self._stage.variables[name] = value

    def _stop_server(self) -> None:
        for visit in self._visits.values():
            visit.leave()
        self._stage.stop_server()

    def _stand_in(self, variable: str) -> StandIn:
        if variable not in self._stand_ins:
            stand_in = self._stand_ins[variable] = self._endings.enter_context(closing(StandIn()))
            self._stage.memory.named[variable] = stand_in.url
            self._stage.stand_in_urls.append(stand_in.url)
            self._set(variable, stand_in.url)
        return self._stand_ins[variable]

    def _visit(self) -> "Visit":
        from pilot.checks.browser.visit import Visit

        if self._user not in self._visits:
            self._visits[self._user] = self._endings.enter_context(closing(Visit(self._stage, self._chromium)))
        self._latest_visit = self._visits[self._user]
        return self._latest_visit

    @property
    def visits(self) -> list["Visit"]:
        """Every user's session, the latest one first."""
        return sorted(self._visits.values(), key=lambda visit: visit is not self._latest_visit)

    def finish(self) -> None:
        for visit in self._visits.values():
            visit.finish()

    def screenshot(self) -> bytes:
        return self._latest_visit.screenshot() if self._latest_visit else b""

    def failure(self, index: int, unmet: Unmet) -> Finding:
        steps, stage = [each.step for each in self._play.steps], self._stage
        sections = {
            **{f"Given the file {each.path}": each.text for each in steps[:index] if isinstance(each, Fixture)},
            "Earlier steps, which passed": text_of(each for each in steps[:index] if not isinstance(each, Fixture)),
            "The step that failed": text_of([steps[index]]),
            **unmet.sections,
        }
        if stage.running and not any(title.startswith("Server log") for title in sections):
            sections["Server log"] = stage.running.log_since()
        summary = f"{self._position(self._play.steps[index])}: {_subject(steps[index])}{unmet}"
        if self._is_previous:
            summary = f"The example is at fault, as the previous version fails it before `upgrade`: {summary}"
        remedy = unmet.remedy or (remedy_for(stage.running.log(), stage.env.stack) if stage.running else "")
        timed_out = isinstance(unmet, TimedOut)
        return Finding(False, summary, sections, remedy=remedy, screenshot=self.screenshot(), timed_out=timed_out)

    def _position(self, placed: PlacedStep) -> str:
        own, *inner = placed.positions
        place = f"{own.number} of {own.total}"
        if not inner:
            return f"{_STEP_WORDS[self._play.kind]} {place}"
        return f"Before step {place}, " + ", ".join(
            f"set-up {at.setup}, step {at.number} of {at.total}" for at in inner
        )


def _subject(step: ExampleStep) -> str:
    if isinstance(step, CommandRun | Remember):
        return ""
    if isinstance(step, Exchange):
        return f"{step.method} {step.path}: "
    return shorten(text_of([step]).partition("\n")[0], 80) + ": "
