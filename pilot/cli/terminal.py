"""The front end for people: screens and questions, and beneath them the progress and a line to type in."""

import os
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from threading import Event as Signal
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from pilot.cli.progress import Progress
from pilot.cli.screens.events import question_screen, screen
from pilot.cli.screens.handover import way_in
from pilot.schema import events
from pilot.schema.checks import Result
from pilot.schema.frontend import Part
from pilot.schema.questions import Answer, Question

if TYPE_CHECKING:
    from pilot.api import Pilot
    from pilot.cli.steering import SteeringLine
    from pilot.cli.stray_keys import StrayKeys


class Terminal:
    def __init__(self, console: Console, from_here: Callable[[str], str], opened: Callable[[], "Pilot | None"]) -> None:
        """`from_here` makes a command for the app's folder work from where the user stands."""
        self._console = console
        self._from_here = from_here
        self._opened = opened
        self._progress = Progress(is_unicode=console.encoding.startswith("utf"))
        self._live: Live | None = None
        self._line: SteeringLine | None = None
        self._tenths_shown = -1
        self._just_asked = False
        self._results: dict[str, Result] = {}

    @property
    def present(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()

    def show(self, event: events.Event) -> None:
        is_repeat = self._is_repeat(event)
        self._follow(event)
        if is_repeat or (drawn := screen(event)) is None:
            return
        is_long = isinstance(event, events.ExamplesShown) or (isinstance(event, events.Diff) and event.paged)
        if is_long and self.present:
            self._page(drawn)
        else:
            self._print(drawn)
        if isinstance(event, events.Finished) and event.start:
            self._print(way_in(event, self._from_here), soft_wrap=True)

    def _is_repeat(self, event: events.Event) -> bool:
        match event:
            case events.StepStarted():
                return self._progress.step is not None and self._progress.step.agent == event.agent
            case events.Replied():
                return self._just_asked
            case events.Checked():
                # A pass is reported again, unchanged, when it did not have to run again.
                return event.result.status == "passed" and self._results.get(event.result.check) == event.result
        return False

    def _follow(self, event: events.Event) -> None:
        progress, self._just_asked = self._progress, False
        match event:
            case events.StepStarted():
                progress.step = event
                progress.clear()
                self._start_progress(is_at_work=event.agent not in ("You", "Pilot"))
            case events.Called():
                progress.total = event.total
                progress.clear()
            case events.Said() if event.agent == "You":
                progress.unheard = progress.unheard[1:]
            case events.CommandRan() | events.Swept():
                progress.clear()
            case events.Checked():
                progress.clear()
                self._results[event.result.check] = event.result

    def streaming(self, text: str, part: Part = "reply") -> None:
        self._progress.add(text, part)
        if part != "output":
            self._start_progress()

    def busy(self, activity: str, done: int = 0, total: int | None = None) -> None:
        words = f"{activity}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else activity
        self._progress.doing(words, is_new=not done)
        if not activity:
            self._stop_progress()
        elif self._console.is_terminal:
            self._start_progress()
        elif total and total > 1e7 and self._tenths_shown != 10 * done // total:
            self._tenths_shown = 10 * done // total
            self._console.print(words)

    def ask(self, question: Question, *, unattended: bool = False, withdrawn: Signal | None = None) -> Answer | None:
        self._stop_progress()
        self._progress.clear()
        if question.recall is not None:
            self._progress.unheard = ()
        unattended |= not self.present
        self._console.print(question_screen(question, with_options=unattended))
        if unattended:
            return None
        from pilot.cli.keyboard import Keyboard

        answer = Keyboard(withdrawn or Signal(), self._stray_keys, self._folders).answer_to(question)
        self._just_asked = answer is not None
        return answer

    def close(self) -> None:
        self._stop_progress()
        if "_stray_keys" in vars(self) and self._stray_keys.unsent.strip():
            self._console.print(Text(f"Not sent: {self._stray_keys.unsent.strip()}", "yellow"))

    @property
    def _folders(self) -> list[Path]:
        return [Path.cwd(), *([pilot.root] if (pilot := self._opened()) else [])]

    @cached_property
    def _stray_keys(self) -> "StrayKeys":
        from pilot.cli.stray_keys import StrayKeys

        return StrayKeys(lambda text: self._console.print(Text(text, "yellow")))

    def _print(self, drawn: RenderableType, *, soft_wrap: bool = False) -> None:
        (self._line or self._console).print(drawn, soft_wrap=soft_wrap)

    def _page(self, text: RenderableType) -> None:
        self._stop_progress()
        if len(self._console.render_lines(text, pad=False)) < self._console.height - 12:
            self._console.print(text)
            return
        os.environ.setdefault("LESS", "-R")
        with self._console.pager(styles=True):
            self._console.print(text)

    def _start_progress(self, *, is_at_work: bool = True) -> None:
        """The line opens only for work that takes time, and not in the moment between two questions."""
        if self._line or not self._console.is_terminal or self._console.is_dumb_terminal:
            return
        pilot = self._opened()
        if is_at_work and pilot and pilot.is_driving and self.present:
            from pilot.cli.completion import Mentions
            from pilot.cli.steering import SteeringLine

            self._stop_progress()
            stray, completer = self._stray_keys, Mentions(self._folders)
            self._line = SteeringLine(self._console, self._progress, pilot, completer, stray.history(), stray.unsent)
        elif self._live is None:
            self._live = Live(self._progress, console=self._console, transient=True, refresh_per_second=8)
            self._live.start()

    def _stop_progress(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None
        if line := self._line:
            self._line = None
            unsent = line.close()
            # Whoever pressed Esc is not in mid-sentence.
            self._stray_keys.unsent = f"{unsent}\n" if unsent and line.is_pausing else unsent
