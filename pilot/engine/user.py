"""Whoever runs Pilot, for questions outside any build."""

from dataclasses import dataclass

from pilot.schema.frontend import Frontend
from pilot.schema.questions import Answer, Question, Unanswered


@dataclass(frozen=True)
class User:
    frontend: Frontend
    assume_yes: bool = False
    waits: bool = False

    def ask(self, question: Question) -> Answer:
        answer = question.recommendation() if self.assume_yes else self.frontend.ask(question)
        if answer is None:
            raise Unanswered("Nothing was done, since nobody is here to answer. Add --yes to take the recommendation.")
        return answer
