"""`pilot replay` at the terminal: the build's own screens, at a pace that can be followed."""

import sys
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from rich.console import Group, RenderableType
from rich.control import Control
from rich.segment import ControlType
from rich.text import Text

from pilot.base.errors import UsageError
from pilot.base.text import counted, one_line, well_formed
from pilot.cli.invocation import Invocation
from pilot.cli.output import print_json
from pilot.cli.screens.events import question_screen, screen
from pilot.schema.events import Event, Note, StepStarted
from pilot.schema.questions import Question
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.checkout import outward_links, rebuild
from pilot.timeline.replay import scenes

SLOWEST = 0.01
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.15, 1.0
_READING_PAUSE = 1.5
_TO_READ = ("spec", "plan", "revision", "review", "diff", "attempt", "message")
_MOST_LEAKS = 20


def play(
    call: Invocation, record: Record, until: Step | None, label: str, *, speed: float | None, stepwise: bool
) -> None:
    is_watched = not call.as_json and sys.stdout.isatty()
    if stepwise and not (is_watched and sys.stdin is not None and sys.stdin.isatty()):
        raise UsageError("--step waits for Enter, so it needs a terminal and no --json.")
    player = _Player(call, float(is_watched and not stepwise) if speed is None else speed)
    if label:
        player.show(Note(text=label, warning=True), None)
    steps = skipped = 0
    for scene in scenes(record, until):
        if stepwise and player.has_drawn and not player.goes_on(scene.step):
            break
        for at, event in scene.moments:
            player.show(event, at)
        steps, skipped = steps + 1, skipped + scene.skipped
    unread = f" Left out: {counted(skipped, 'event')}, damaged or from a later release." if skipped else ""
    summary = Text(f"\nPlayed back {counted(steps, 'step')}; nothing was run.{unread}", "dim")
    call.report({"type": "replayed", "steps": steps, "skipped_events": skipped}, lambda: summary)


class _Player:
    def __init__(self, call: Invocation, speed: float) -> None:
        self._call, self._speed = call, speed
        self._agent = ""
        self._last_at: datetime | None = None
        self._to_read = 0.0
        self.has_drawn = False

    def show(self, event: Event | Question, at: datetime | None) -> None:
        if self._call.as_json:
            self._pause(event, at)
            print_json(event)
        elif (drawn := self._drawn(event)) is not None:
            self._pause(event, at)
            self._call.console.print(drawn)
            self.has_drawn = True

    def _drawn(self, event: Event | Question) -> RenderableType | None:
        if isinstance(event, Question):
            return Group(question_screen(event, with_options=True), Text("The build waits here.", "yellow"))
        if isinstance(event, StepStarted):
            earlier, self._agent = self._agent, event.agent
            if earlier == event.agent:
                return None
        return screen(event)

    def _pause(self, event: Event | Question, at: datetime | None) -> None:
        """As long as it really took, within limits, and long enough to read what came before."""
        took = (at - self._last_at).total_seconds() if at and self._last_at else 0
        if self._speed:
            time.sleep(max(min(took, _LONGEST_PAUSE), _SHORTEST_PAUSE, self._to_read) / self._speed)
        self._last_at = at
        self._to_read = _READING_PAUSE if event.type in _TO_READ or at is None else 0

    def goes_on(self, step: int) -> bool:
        console = self._call.console
        with _without_echo():
            console.print(Text(f"Enter plays step {step}; q and Enter stops. ", "dim"), end="")
            typed = sys.stdin.readline()
        console.control(Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2)))
        self.has_drawn = False
        return bool(typed) and typed.strip().lower() != "q"


@contextmanager
def _without_echo() -> Iterator[None]:
    """Enter then leaves the cursor on the prompt's line, which can be erased."""
    modes = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSANOW, [*modes[:3], modes[3] & ~termios.ECHO, *modes[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)


def write_files(call: Invocation, record: Record, step: Step, folder: Path) -> None:
    tree = record.content.tree(step.tree)
    rebuild(record.content, tree, folder)
    links = list(map(well_formed, outward_links(tree, folder)))
    lines = [Text(f"Wrote the {counted(len(tree), 'file')} of step {step.id} to {folder}.")]
    lines += [Text(f"These links lead out of it: {one_line(', '.join(links), 300)}", "yellow")] if links else []
    rebuilt = {"type": "rebuilt", "step": step.id, "folder": str(folder), "files": len(tree), "outward_links": links}
    call.report(rebuilt, lambda: Group(*lines))


def exported_screen(file: Path, size: int, steps: int, leaks: Sequence[str], *, in_project: bool) -> RenderableType:
    lines = [
        Text(f"Wrote {file}: {counted(steps, 'step')}, {size / 1000:,.0f} kB."),
        Text("It holds every conversation and every version of every file on record.", "dim"),
    ]
    if in_project:
        lines.append(Text("Move it out of the project, or the next step records it as your edit.", "dim"))
    if leaks:
        lines.append(Text("\nBefore you share it: these look like secrets.", "bold yellow"))
        lines += [Text(f"  {leak}", "yellow") for leak in leaks[:_MOST_LEAKS]]
    if len(leaks) > _MOST_LEAKS:
        lines.append(Text(f"  and {len(leaks) - _MOST_LEAKS} more", "yellow"))
    return Group(*lines)
