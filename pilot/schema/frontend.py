"""What the engine needs of a front end."""

from threading import Event as Signal
from typing import Literal, Protocol, TypeAlias

from pilot.schema.events import Event
from pilot.schema.questions import Answer, Question

Part: TypeAlias = Literal["reply", "reasoning", "output"]


class Frontend(Protocol):
    @property
    def present(self) -> bool:
        """Whether a person can answer a question through it."""

    def show(self, event: Event) -> None: ...

    def streaming(self, text: str, part: Part = "reply") -> None:
        """A piece of a reply, which a `Called` event ends. Or, from any thread, a running command's latest line."""

    def busy(self, activity: str, done: int = 0, total: int | None = None) -> None:
        """What is taking time; the empty string when the terminal is needed for something else."""

    def ask(self, question: Question, *, unattended: bool = False, withdrawn: Signal | None = None) -> Answer | None:
        """Shows the question. None when nobody answers it here, or once `withdrawn` is set."""
