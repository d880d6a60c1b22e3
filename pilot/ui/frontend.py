"""What the engine sees of the page. It keeps only what the record does not hold."""

import secrets
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from threading import Event as Signal
from threading import Lock
from typing import Any

from pilot.base.errors import Stopped, UsageError
from pilot.schema.events import Called, Checked, CommandRan, Event, MovePreview, Note, StepStarted
from pilot.schema.frontend import Part
from pilot.schema.questions import Answer, Question

_GLANCE_SECONDS = 0.02
_STREAMED_CHARACTERS = 4000
_MOST_NOTES = 6


@dataclass(frozen=True)
class Activity:
    """What is going on in this very moment."""

    busy: str = ""
    reply: str = ""
    reasoning: str = ""
    output: str = ""


@dataclass(frozen=True)
class Aside:
    """What a job has shown or asked off the record."""

    question: Question | None = None
    preview: MovePreview | None = None
    notes: tuple[Note, ...] = ()


class PageFrontend:
    """One for each job."""

    present = True

    def __init__(self) -> None:
        self.activity = Activity()
        self.aside = Aside()
        self.stopping = Signal()
        self.begun = Signal()
        """Set once the job is past the point at which it could be refused."""
        self._answers: SimpleQueue[Answer] = SimpleQueue()
        self._lock = Lock()

    def show(self, event: Event) -> None:
        match event:
            case StepStarted():
                self.activity = Activity()
                # A chat's /undo is a move, after which the job goes on.
                self._put_aside(preview=None)
                self.begun.set()
            case Called() | CommandRan() | Checked():
                self.activity = Activity()
            case MovePreview():
                self._put_aside(preview=event)
            case Note() if event not in self.aside.notes and (event.warning or self.aside.preview):
                self._put_aside(notes=(*self.aside.notes, event)[-_MOST_NOTES:])

    def streaming(self, text: str, part: Part = "reply") -> None:
        so_far = "" if part == "output" else getattr(self.activity, part)
        self.activity = replace(self.activity, **{str(part): (so_far + text)[-_STREAMED_CHARACTERS:]})

    def busy(self, activity: str, done: int = 0, total: int | None = None) -> None:
        self.activity = replace(self.activity, busy=f"{activity}: {100 * done // total}%" if total else activity)

    def ask(self, question: Question, *, unattended: bool = False, withdrawn: Signal | None = None) -> Answer | None:
        """The page finds a question that has an id in the record, and answers it through the inbox."""
        self.activity = Activity()
        if not question.id:
            self._put_aside(question=question.but(id=f"aside.{secrets.token_hex(4)}"))
        self.begun.set()
        try:
            while not (withdrawn and withdrawn.is_set()):
                if self.stopping.is_set():
                    raise Stopped
                try:
                    return self._answers.get(timeout=_GLANCE_SECONDS)
                except Empty:
                    continue
            return None
        finally:
            self._put_aside(question=None)

    def answer(self, typed: str, question_id: str) -> None:
        """For a question that is off the record."""
        with self._lock:
            question = self.aside.question
            if question is None or question.id != question_id:
                raise UsageError("That question is no longer waiting, so your answer was not used.")
            answer = question.read(typed)
            self.aside = replace(self.aside, question=None)
            self._answers.put(answer)

    def _put_aside(self, **changes: Any) -> None:
        with self._lock:
            self.aside = replace(self.aside, **changes)
