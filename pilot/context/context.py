"""The one object that a step is given besides the state."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from pilot.codemap.index import CodeMap
from pilot.context import questions
from pilot.context.app import usual_address
from pilot.context.attachments import Attachments
from pilot.context.checks import Checks
from pilot.context.commands import Commands
from pilot.context.conversation import Conversation, Prompt
from pilot.context.files import Files
from pilot.context.fresh_clone import FreshClone
from pilot.context.gallery import write_gallery
from pilot.context.git import Git
from pilot.context.journal import Journal
from pilot.context.mcp import Mcp
from pilot.context.memory import Memory
from pilot.context.models import Models
from pilot.context.own_commands import run_own
from pilot.context.past import Past
from pilot.context.surroundings import Surroundings
from pilot.files.secrets.redactor import Secrets
from pilot.llm.messages import Image, Schema
from pilot.llm.profile import Profile
from pilot.schema.events import Event, Note, Said
from pilot.schema.pages import Page
from pilot.schema.plan import Decision
from pilot.schema.questions import Answer, Question
from pilot.schema.state import State
from pilot.websearch.queries import public_query

T = TypeVar("T")


class Context:
    def __init__(self, journal: Journal, team_tools: Sequence[Schema] = ()) -> None:
        self.team_tools = tuple(team_tools)
        """Offered to every role that shares the team's beginning, since another list would void the cache."""
        self._journal = journal
        self._session = session = journal.session
        self.step = journal.step.id
        self.previous_step = journal.step.parent_id
        self.agent = journal.step.agent
        self.settings = session.settings
        self.assumes_yes = session.assume_yes
        self.is_attended = not session.assume_yes and (session.waits or session.frontend.present)
        """Whether somebody is going to answer a question."""
        self.attachments = Attachments(journal, is_attended=self.is_attended)
        self.files = Files(journal)
        self.surroundings = Surroundings(journal)
        self.rules_seen: dict[str, str] = {}
        """The rule files that this step's model has been shown, each with the hash of its text."""
        self.models = Models(journal)
        self.commands = Commands(journal, self.files)
        self.run_own = partial(run_own, journal)
        self.checks = Checks(journal, self.files, self.commands)
        self.fresh_clone = FreshClone(journal, self.commands)
        self.git = Git(journal, self.files)
        self.memory = Memory(journal)
        self.past = Past(journal)
        self.mcp = Mcp(journal)
        self.markers: list[tuple[str, str, str, Decision]] = []
        self.settled: list[Callable[[State], State]] = []
        """What the user has decided in this step. It holds whatever state the step returns."""

    @property
    def code_map(self) -> CodeMap:
        return self._session.code_map

    @property
    def app_address(self) -> str:
        """Where `pilot run` serves a web app, unless that port is taken."""
        return usual_address(self._session)

    @property
    def secrets(self) -> Secrets:
        return self._session.redactor.secrets

    @property
    def profile(self) -> Profile:
        return self.models.profile

    def converse(self, prompt: Prompt, *, patient: bool = True) -> Conversation:
        return Conversation(self.models, self.attachments, prompt, patient=patient)

    def images(self, names: Sequence[str]) -> tuple[Image, ...]:
        """Stored screenshots, for this step's model. None, if it cannot see."""
        if not names or not self.models.sees_images:
            return ()
        return tuple(Image.of(self.files.blob(name)) for name in names)

    def show_pages(self, title: str, pages: Sequence[Page]) -> None:
        """A terminal cannot show them, so they go into a file that a browser can."""
        if pages and not self._journal.replaying:
            file = write_gallery(self._session.project.root, title, pages, self.files.blob)
            self._session.frontend.show(Note(text=f"Every page, whole: {file.as_uri()}"))

    def ask(self, question: Question, about: str = "", *, routine: bool = False) -> Answer:
        answer = questions.ask(self._journal, question, about, routine=routine)
        self.attachments.take(answer.attachments)
        return answer

    def may_spare(self, question: Question, about: str = "") -> bool:
        """Whether a needless question can be left out. A program would give its answer to the next one."""
        return self._session.frontend.present and not self._journal.comes_next("question", [question, about])

    def ask_secret(self, name: str, why: str) -> bool:
        return questions.ask_secret(self._journal, name, why)

    def messages(self) -> list[str]:
        """What the user has said meanwhile. Whoever asks must act on it: nobody else is told."""
        messages = self._journal.messages()
        for message in messages:
            self.emit(Said(agent="You", text=message.text))
            self.attachments.take(message.attachments)
        return [message.text for message in messages]

    def public_query(self, query: str) -> str:
        """Without secrets and paths, for a search of the web."""
        return public_query(self._session.redact(query), self._session.project.root)

    def observe(self, name: object, look: Callable[[], T], shape: Any) -> T:
        """Learn something from outside the record. A resumed step is told what it learned the first time."""
        return self._journal.once("read", name, look, shape)

    def emit(self, event: Event) -> None:
        self._journal.emit(event)

    def note(self, text: str, *, warning: bool = False) -> None:
        self.emit(Note(text=text, warning=warning))

    def say(self, text: str) -> None:
        if text.strip():
            self.emit(Said(agent=self.agent, text=text.strip()))

    def mark(self, name: str, kind: str, decision: Decision, *, by: str = "") -> None:
        """Label this step as a place to come back to."""
        self.markers.append((name, kind, by or self.agent, decision))
