"""An app's page as named pieces of HTML, so that a tab is sent only those that have changed."""

import threading
import time
from dataclasses import dataclass, replace
from typing import Any

from pilot.base.errors import PilotError
from pilot.project.config import load_settings
from pilot.schema.events import Note
from pilot.schema.questions import Question
from pilot.ui.app import App
from pilot.ui.on_record import OnRecord, on_record
from pilot.ui.templates import fragment

_PARTS = ("status", "plan", "question", "notices", "activity")
_RETRY_SECONDS = 1


@dataclass(frozen=True)
class Picture:
    parts: dict[str, str]
    facts: dict[str, Any]
    """What the page's script needs to know."""


class View:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lock = threading.Lock()
        self._version: object = None
        self._found: OnRecord | None = None
        self._trouble = ""
        self._read_at = 0.0
        self._moment: object = None
        self._picture = Picture({}, {})

    def picture(self) -> Picture:
        """The same object for as long as nothing has changed."""
        with self._lock:
            job = self._app.job
            is_here = job.is_running
            is_running = is_here or job.pilot.is_running
            # What kept the record from being read, such as a slip in pilot.toml, can be mended without a commit.
            is_due = self._found is None and time.monotonic() - self._read_at >= _RETRY_SECONDS
            if (version := self._app.version()) != self._version or is_due:
                self._version, self._read_at = version, time.monotonic()
                self._read()
            moment = self._read_at, is_here, is_running, job.failure, job.frontend.aside, job.frontend.activity
            if moment != self._moment:
                self._moment, self._picture = moment, self._draw(is_here=is_here, is_running=is_running)
            return self._picture

    def _read(self) -> None:
        app, earlier = self._app, self._found
        self._found, self._trouble = None, ""
        if self._version is None:
            return
        try:
            with app.reading() as project:
                self._found = on_record(project, load_settings(app.root, app.flags), earlier)
        except (PilotError, ValueError) as error:
            # A record is empty for a moment while its first job begins.
            self._trouble = "" if app.job.is_running else str(error)

    def _draw(self, *, is_here: bool, is_running: bool) -> Picture:
        app, job, found = self._app, self._app.job, self._found
        line = found.line if found else []
        told = {event.text for each in line for event in each.passage.events if isinstance(event, Note)}
        aside = job.frontend.aside
        aside = replace(aside, notes=tuple(each for each in aside.notes if each.text not in told))
        # While a move is made, the question on record is about to be left behind.
        is_moving = is_here and aside.preview is not None
        question = aside.question or (found.question if found and not is_moving else None)
        review = found.review if found and not is_moving else None
        name = (found and found.state.spec.name) or app.root.name
        phase = _phase(found, question, is_running=is_running)
        is_failure_current = job.failed_at == (found.newest_step if found else None)
        values = {
            "found": found,
            "is_on_record": self._version is not None,
            "folder": app.place,
            "question": question,
            "review": review,
            "aside": aside,
            "phase": phase,
            "is_running": is_running,
            "is_elsewhere": is_running and not is_here,
            "failure": self._trouble or (job.failure if is_failure_current else ""),
            "activity": job.frontend.activity,
        }
        story = {f"step-{each.passage.step}": each.html for each in line if each.html}
        facts = {
            "name": name,
            "phase": phase,
            "question": question and question.model_dump(mode="json"),
            # It begins with its first question, and lasts through the moments between its questions.
            "review": review if question or self._picture.facts.get("review") == review else None,
            "story": list(story),
            "isCut": bool(line) and not line[0].is_first,
            "isOnRecord": found is not None,
            "isUnfinished": bool(found and found.is_unfinished),
        }
        return Picture({**story, **{part: fragment(part, **values) for part in _PARTS}}, facts)


def _phase(found: OnRecord | None, question: Question | None, *, is_running: bool) -> str:
    if question:
        return "stuck" if question.stuck else "waiting"
    if is_running:
        return "running"
    if found and found.is_unfinished:
        return "paused"
    return "done" if found and not found.state.job.failure else "failed"
