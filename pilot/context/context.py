"""The one object that a step is given besides the state."""

from collections.abc import Callable
from typing import Any, TypeVar

from pilot.context import questions
from pilot.context.checks import Checks
from pilot.context.commands import Commands
from pilot.context.conversation import Conversation, Prompt
from pilot.context.files import Files
from pilot.context.git import Git
from pilot.context.journal import Journal
from pilot.context.memory import Memory
from pilot.context.models import Models
from pilot.context.session import Session
from pilot.llm.profile import Profile
from pilot.schema.events import Event, Note, Said
from pilot.schema.questions import Answer, Question
from pilot.schema.state import Decision
from pilot.store.tables import Step

T = TypeVar("T")


class Context:
    def __init__(self, session: Session, step: Step) -> None:
        self.step = step.id
        self.agent = step.agent
        self.settings = session.settings
        self.session = session
        self.journal = journal = Journal(session, step)
        self.files = Files(journal)
        self.models = Models(journal)
        self.commands = Commands(journal, self.files)
        self.checks = Checks(journal, self.files, self.commands)
        self.git = Git(journal, self.files)
        self.memory = Memory(journal)
        self.markers: list[tuple[str, str, str, Decision]] = []

    @property
    def profile(self) -> Profile:
        return self.models.profile

    def converse(self, prompt: Prompt, *, patient: bool = True) -> Conversation:
        return Conversation(self.models, prompt, patient=patient)

    def ask(self, question: Question, about: str = "", *, routine: bool = False) -> Answer:
        return questions.ask(self.journal, question, about, routine=routine)

    def ask_secret(self, name: str, why: str) -> bool:
        return questions.ask_secret(self.journal, name, why)

    def observe(self, name: object, look: Callable[[], T], shape: Any) -> T:
        """Learn something from outside the record. A resumed step is told what it learned the first time."""
        return self.journal.once("read", name, look, shape)

    def emit(self, event: Event) -> None:
        self.journal.emit(event)

    def note(self, text: str, *, warning: bool = False) -> None:
        self.emit(Note(text=text, warning=warning))

    def say(self, text: str) -> None:
        if text.strip():
            self.emit(Said(agent=self.agent, text=text.strip()))

    def mark(self, name: str, kind: str, decision: Decision, *, by: str = "") -> None:
        """Label this step as a place to come back to."""
        self.markers.append((name, kind, by or self.agent, decision))
