"""The front end for programs: one JSON object per line."""

from threading import Event as Signal

from pilot.cli.output import print_json
from pilot.schema.events import Event
from pilot.schema.frontend import Part
from pilot.schema.questions import Answer, Question


class JsonLines:
    present = False

    def show(self, event: Event) -> None:
        print_json(event)

    def streaming(self, text: str, part: Part = "reply") -> None:
        """Replies are reported whole."""

    def busy(self, activity: str, done: int = 0, total: int | None = None) -> None:
        """Progress is for eyes."""

    def ask(self, question: Question, *, unattended: bool = False, withdrawn: Signal | None = None) -> Answer | None:
        print_json(question)
        return None

    def close(self) -> None:
        """It holds nothing."""
