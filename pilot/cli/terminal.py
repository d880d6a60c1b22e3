"""The front end for people: screens, questions, and a line of progress beneath them."""

import os
import sys
import time
from collections.abc import Callable
from functools import cached_property
from threading import Event as Signal
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from pilot.base.text import money
from pilot.cli.output import safe
from pilot.cli.screens.events import question_screen, screen
from pilot.cli.screens.handover import way_in
from pilot.schema.checks import Result
from pilot.schema.events import Called, Checked, Diff, Event, ExamplesShown, Finished, Replied, Spending, StepStarted
from pilot.schema.frontend import Part
from pilot.schema.questions import Answer, Question

if TYPE_CHECKING:
    from pilot.cli.stray_keys import StrayKeys

_TAIL_CHARACTERS = 200


class Terminal:
    def __init__(self, console: Console, from_here: Callable[[str], str]) -> None:
        """`from_here` makes a command for the app's folder work from where the user stands."""
        self._console = console
        self._from_here = from_here
        self._live: Live | None = None
        self._spinner = Spinner("dots" if console.encoding.startswith("utf") else "line")
        self._step: StepStarted | None = None
        self._total = Spending()
        self._activity = ""
        self._arrived = 0
        self._tenths_shown = -1
        self._started = time.monotonic()
        self._just_asked = False
        self._results: dict[str, Result] = {}

    @property
    def present(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty()

    def show(self, event: Event) -> None:
        was_asked, self._just_asked = self._just_asked, False
        if isinstance(event, StepStarted):
            same_agent = self._step is not None and self._step.agent == event.agent
            self._step, self._activity = event, ""
            self._start_progress()
            if same_agent:
                return
        elif isinstance(event, Called):
            self._total, self._activity, self._arrived = event.total, "", 0
        elif isinstance(event, Replied) and was_asked:
            return
        elif isinstance(event, Checked):
            # A pass is reported again, unchanged, when it did not have to run again.
            if self._results.get(event.result.check) == event.result and event.result.status == "passed":
                return
            self._results[event.result.check] = event.result
        if (drawn := screen(event)) is None:
            return
        is_long = isinstance(event, ExamplesShown) or (isinstance(event, Diff) and event.paged)
        if is_long and self.present:
            self._page(drawn)
        else:
            self._console.print(drawn)
        if isinstance(event, Finished) and event.start:
            self._console.print(way_in(event, self._from_here), soft_wrap=True)

    def streaming(self, text: str, part: Part = "reply") -> None:
        self._activity = ((self._activity if self._arrived else "") + text)[-_TAIL_CHARACTERS:]
        self._arrived += len(text)
        self._start_progress()

    def busy(self, activity: str, done: int = 0, total: int | None = None) -> None:
        self._activity = f"{activity}: {done / 1e6:,.0f} of {total / 1e6:,.0f} MB" if total else activity
        if not activity:
            self._stop_progress()
        elif self._console.is_terminal:
            self._start_progress()
        elif total and total > 1e7 and self._tenths_shown != 10 * done // total:
            self._tenths_shown = 10 * done // total
            self._console.print(self._activity)

    def ask(self, question: Question, *, unattended: bool = False, withdrawn: Signal | None = None) -> Answer | None:
        self._stop_progress()
        unattended |= not self.present
        self._console.print(question_screen(question, with_options=unattended))
        if unattended:
            return None
        from pilot.cli.keyboard import Keyboard

        answer = Keyboard(withdrawn or Signal(), self._stray_keys).answer_to(question)
        self._just_asked = answer is not None
        return answer

    @cached_property
    def _stray_keys(self) -> "StrayKeys":
        from pilot.cli.stray_keys import StrayKeys

        return StrayKeys(lambda text: self._console.print(Text(text, "yellow")))

    def _page(self, text: RenderableType) -> None:
        self._stop_progress()
        if len(self._console.render_lines(text, pad=False)) < self._console.height - 12:
            self._console.print(text)
            return
        os.environ.setdefault("LESS", "-R")
        with self._console.pager(styles=True):
            self._console.print(text)

    def _start_progress(self) -> None:
        if self._live is None and self._console.is_terminal and not self._console.is_dumb_terminal:
            self._live = Live(
                console=self._console, transient=True, get_renderable=self._progress, refresh_per_second=8
            )
            self._live.start()

    def _stop_progress(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _progress(self) -> RenderableType:
        step, total = self._step, self._total
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        parts = [
            f"task {step.task} of {step.tasks}" if step and step.task else "",
            f"{minutes}:{seconds:02}",
            f"{total.tokens + self._arrived // 4:,} tokens" if step else "",
            money(total.cost) if total.cost else "",
        ]
        who = f"{step.agent}: {step.doing}  " if step else ""
        self._spinner.update(text=Text.assemble((who, "cyan"), (" · ".join(filter(None, parts)), "dim")))
        tail = " ".join(safe(self._activity).split())[-(self._console.width - 4) :]
        return Group(self._spinner, Text(f"  {tail}", "dim", no_wrap=True, overflow="crop"))
