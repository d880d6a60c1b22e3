"""An app's page as named pieces of HTML, so that a tab is sent only those that have changed."""

import threading
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from pilot.base.errors import PilotError
from pilot.base.paths import RECORD_FOLDER
from pilot.context.inbox import Inbox
from pilot.project.config import load_settings
from pilot.project.project import Project
from pilot.schema.attachments import Utterance
from pilot.schema.events import Note, StepStarted
from pilot.schema.questions import Question
from pilot.schema.state import State
from pilot.schema.steps import MOVES, Trait
from pilot.store.lock import lock_holder
from pilot.timeline.views.status import Status, status_of
from pilot.ui.app import App
from pilot.ui.story import Passage, passage_of
from pilot.ui.templates import fragment

_MOST_STEPS = 200
_REVIEWS = ("approve_task", "chat_review")
_PARTS = ("status", "plan", "question", "notices", "activity")


@dataclass(frozen=True)
class OnRecord:
    status: Status | None = None
    state: State | None = None
    question: Question | None = None
    """Unless an answer to it is on its way."""
    doing: StepStarted | None = None
    review: int | None = None
    """The step in which a change is up for review."""
    unheard: tuple[str, ...] = ()
    notes: frozenset[str] = frozenset()
    story: dict[str, str] = field(default_factory=dict)
    is_cut: bool = False
    can_undo: bool = False
    newest_step: int | None = None
    trouble: str = ""


@dataclass(frozen=True)
class Picture:
    parts: dict[str, str]
    facts: dict[str, Any]
    """What the page's script needs to know."""


class View:
    def __init__(self, app: App) -> None:
        self._app = app
        self._lock = threading.Lock()
        self._passages: dict[int, tuple[Passage, str]] = {}
        self._read: tuple[object, OnRecord] = object(), OnRecord()
        self._drawn: tuple[object, Picture] = object(), Picture({}, {})

    def picture(self) -> Picture:
        """The same object for as long as nothing has changed."""
        with self._lock:
            job = self._app.job
            is_here, frontend = job.is_running, job.frontend
            stamp = self._app.version(), is_here or bool(lock_holder(self._app.root / RECORD_FOLDER))
            if stamp != self._read[0]:
                self._read = stamp, self._on_record(is_there=stamp[0] is not None)
            moment = stamp, is_here, job.failure, frontend.aside, frontend.activity
            if moment != self._drawn[0]:
                self._drawn = moment, self._draw(self._read[1], is_here=is_here, is_running=stamp[1])
            return self._drawn[1]

    def _on_record(self, *, is_there: bool) -> OnRecord:
        try:
            if not is_there:
                self._passages = {}
                return OnRecord()
            with self._app.reading() as project:
                return self._read_from(project)
        except (PilotError, ValueError) as error:
            # A record is empty for a moment while its first job begins.
            return OnRecord(trouble="" if self._app.job.is_running else str(error))

    def _read_from(self, project: Project) -> OnRecord:
        record, inbox = project.record, Inbox(project)
        unfinished = record.history.unfinished
        line = list(islice(record.history.line(unfinished or record.history.head), _MOST_STEPS))[::-1]
        passages = {}
        for step in line:
            known = self._passages.get(step.id)
            # The newest step may still gain events.
            if known is None or known[0].is_open or step is line[-1]:
                passage = passage_of(record, step)
                known = passage, fragment("passage", passage=passage)
            passages[step.id] = known
        self._passages = passages
        status = status_of(project, load_settings(project.root, self._app.flags))
        is_answered = unfinished is not None and inbox.has_answer_for({unfinished.id})
        told = (event for passage, _ in passages.values() for event in passage.told)
        return OnRecord(
            status=status,
            state=record.present_state,
            question=None if is_answered else status.question,
            doing=passages[unfinished.id][0].started if unfinished else None,
            review=unfinished.id if unfinished and unfinished.name in _REVIEWS else None,
            unheard=tuple(Utterance.model_validate(letter.body).text for letter in inbox.messages()),
            notes=frozenset(event.text for event in told if isinstance(event, Note)),
            story={f"step-{number}": html for number, (_, html) in passages.items() if html},
            can_undo=any(step.has(Trait.STARTS_UNIT) or step.name in MOVES for step in line),
            newest_step=record.history.newest_id,
            is_cut=line[0].parent_id is not None,
        )

    def _draw(self, found: OnRecord, *, is_here: bool, is_running: bool) -> Picture:
        job = self._app.job
        aside = job.frontend.aside
        aside = replace(aside, notes=tuple(each for each in aside.notes if each.text not in found.notes))
        # While a move is made, the question on record is about to be left behind.
        question = aside.question or (None if is_here and aside.preview else found.question)
        phase = _phase(found, question, is_running=is_running)
        values = {
            **vars(found),
            "name": found.status.name if found.status else self._app.root.name,
            "folder": self._app.place,
            "question": question,
            "aside": aside,
            "phase": phase,
            "is_running": is_running,
            "is_elsewhere": is_running and not is_here,
            "failure": found.trouble or (job.failure if job.failed_at == found.newest_step else ""),
            "activity": job.frontend.activity,
        }
        review = found.review if not aside.question else None
        facts = {
            "name": values["name"],
            "phase": phase,
            "question": question and question.model_dump(mode="json"),
            "review": review if question or self._drawn[1].facts.get("review") == review else None,
            "story": list(found.story),
            "isCut": found.is_cut,
            "isOnRecord": found.status is not None,
            "isUnfinished": bool(found.status and found.status.next),
        }
        return Picture({**found.story, **{name: fragment(name, **values) for name in _PARTS}}, facts)


def _phase(found: OnRecord, question: Question | None, *, is_running: bool) -> str:
    if question:
        return "stuck" if question.stuck else "waiting"
    if is_running:
        return "running"
    if found.status is None:
        return "failed"
    return found.status.phase if found.status.phase in ("done", "failed") else "paused"
