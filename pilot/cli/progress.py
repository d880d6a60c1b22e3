"""What is going on: the reply that is arriving, who works at what and for how long, and what it has cost."""

import time

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.spinner import Spinner
from rich.text import Text

from pilot.base.text import money
from pilot.cli.console import indented
from pilot.cli.markdown import Prose
from pilot.cli.output import safe
from pilot.schema.events import Spending, StepStarted
from pilot.schema.frontend import Part

_MOST_ROWS: dict[Part, int] = {"reply": 40, "reasoning": 6, "output": 1}
_ROWS_FOR_THE_REST = 8
_KEPT_LINES = 80
_CHARACTERS_PER_TOKEN = 4


class Progress:
    """One thread tells it what happens, and another draws it."""

    def __init__(self, *, is_unicode: bool) -> None:
        self.step: StepStarted | None = None
        self.total = Spending()
        self.unheard: tuple[str, ...] = ()
        """Messages that wait for an agent's next turn."""
        self._spinner = Spinner("dots" if is_unicode else "line")
        self._began = self._activity_began = time.monotonic()
        self._activity = ""
        self._arriving: tuple[Part, str] = "reply", ""
        self._arrived = 0
        self._drawn: tuple[object, list[list[Segment]]] = None, []

    def clear(self) -> None:
        self._activity, self._arriving, self._arrived = "", ("reply", ""), 0

    def doing(self, activity: str, *, is_new: bool = True) -> None:
        if is_new and activity != self._activity:
            self._activity_began = time.monotonic()
        self._activity = activity
        if self._arriving[0] == "output":
            self._arriving = "output", ""

    def add(self, text: str, part: Part) -> None:
        earlier_part, earlier = self._arriving
        if part != "output":
            self._arriving = part, (earlier if part == earlier_part else "") + text
            self._arrived += len(text)
        else:
            self._arriving = part, text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        part, text = self._arriving
        if part != "output":
            for row in self._rows(part, text, console, options):
                yield from (*row, Segment.line())
        yield self._status()
        took = time.monotonic() - self._activity_began
        lines = [f"{self._activity}  {_clock(took) if took >= 2 else ''}"] * bool(self._activity)
        lines += [text] * (part == "output" and bool(text))
        lines += [f"→ for the next turn: {message}" for message in self.unheard[-2:]]
        yield from (
            Text(f"  {' '.join(safe(line).split())}", "dim", no_wrap=True, overflow="ellipsis") for line in lines
        )

    def _rows(self, part: Part, text: str, console: Console, options: ConsoleOptions) -> list[list[Segment]]:
        """The end of it. It is drawn many times a second, and laid out only when it has changed."""
        if self._drawn[0] != (key := (part, text, options.max_width, console.height)):
            words = Prose(safe(_last_lines(text)), "dim italic" if part == "reasoning" else "none")
            rows = console.render_lines(indented(words), options.update(height=None), pad=False) if text.strip() else []
            self._drawn = key, rows[-max(min(_MOST_ROWS[part], console.height - _ROWS_FOR_THE_REST), 1) :]
        return self._drawn[1]

    def _status(self) -> RenderableType:
        step, total = self.step, self.total
        tokens = total.tokens + self._arrived // _CHARACTERS_PER_TOKEN
        parts = [
            f"task {step.task} of {step.tasks}" if step and step.task and step.tasks > 1 else "",
            _clock(time.monotonic() - self._began),
            f"{tokens:,} tokens" if tokens else "",
            money(total.cost) if total.cost else "",
        ]
        who = f"{step.agent}: {step.doing}  " if step and step.agent != "You" else ""
        self._spinner.update(text=Text.assemble((who, "cyan"), (" · ".join(filter(None, parts)), "dim")))
        return self._spinner


def _last_lines(text: str) -> str:
    """Within a block of code, they are still code."""
    lines = text.split("\n")
    fences = [line for line in lines[:-_KEPT_LINES] if line.startswith("```")]
    return "\n".join([*fences[-1:] * (len(fences) % 2), *lines[-_KEPT_LINES:]])


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))
