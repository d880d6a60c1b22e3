"""Whoever runs Pilot, for questions outside any build."""

from dataclasses import dataclass
from pathlib import Path

from pilot.schema.frontend import Frontend
from pilot.schema.questions import Answer, Question, Unanswered


@dataclass(frozen=True)
class User:
    frontend: Frontend
    assume_yes: bool = False
    waits: bool = False
    folder: Path | None = None
    """Where they stand, which is where a path in their words is looked for first."""
    is_quoting: bool = False
    """Whether the words of their job come from a file."""

    def ask(self, question: Question) -> Answer:
        answer = question.recommendation() if self.assume_yes else self.frontend.ask(question)
        if answer is None:
            raise Unanswered("Nothing was done, since nobody is here to answer. Add --yes to take the recommendation.")
        return answer
