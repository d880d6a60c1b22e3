"""Questions for the human, and their answers."""

import re
from collections.abc import Mapping
from typing import Literal

from pydantic import NonNegativeInt

from pilot.base.data import Data
from pilot.base.errors import PilotError, UsageError
from pilot.base.text import counted
from pilot.schema.attachments import Attachment

_ASSENT = {"y", "yes", "ok", "okay"}


class Option(Data):
    id: str
    label: str


class Question(Data):
    type: Literal["question"] = "question"
    id: str = ""
    kind: Literal["one", "many", "text", "secret", "hunks"] = "one"
    text: str
    options: tuple[Option, ...] = ()
    recommended: str | None = None
    """An option's id; for "many", ids joined by commas."""
    detail: str = ""
    """What is asked about, verbatim: a command, a hunk, some output."""
    draft: str | None = None
    """For "text": the text to edit."""
    earlier: str | None = None
    """What was answered on the line of history that a rewind left."""
    recall: tuple[str, ...] | None = None
    """For a chat message: the earlier ones, for the arrow keys."""
    takes_text: bool = True
    stuck: bool = False
    """Only a person can answer: --yes does not."""

    def label(self, option_id: str) -> str:
        return next(option.label for option in self.options if option.id == option_id)

    def recommendation(self) -> "Answer":
        chosen = tuple(filter(None, (self.recommended or "").split(",")))
        return Answer(choices=chosen, text=self.draft or "", by="default")

    def read(self, typed: str) -> "Answer":
        """Understand typed text as an option's id or label, or else as the human's own words."""
        if self.kind in ("text", "secret"):
            return Answer(text=typed)
        if whole := self._option(typed):
            return Answer(choices=(whole,))
        parts = [self._option(part) for part in re.split(r"[,\s]+", typed.strip())]
        if self.kind == "many" and typed.strip().casefold() == "none":
            return Answer()
        if self.kind == "many" and all(parts):
            return Answer(choices=tuple(filter(None, parts)))
        if not typed.strip() or not self.takes_text:
            ids = ", ".join([*(option.id for option in self.options), *["none"] * (self.kind == "many")])
            raise UsageError(f"{typed!r} does not answer this question. Answer with one of: {ids}.")
        return Answer(text=typed.strip())

    def _option(self, typed: str) -> str | None:
        wanted = typed.strip().casefold()
        if wanted in _ASSENT:
            assent = next((option.id for option in self.options if option.id in ("approve", "once", "yes", "y")), None)
            wanted = assent or wanted
        return next(
            (option.id for option in self.options if wanted in (option.id.casefold(), option.label.casefold())), None
        )


class Comment(Data):
    text: str
    row: NonNegativeInt | None = None
    """Which of its hunk's rows it is on."""


class Mark(Data):
    hunk: int
    """Its place among all the hunks of the change, from 0."""
    part: int | None = None
    """Likewise among the hunk's parts, if it was split."""
    keep: bool
    comments: tuple[Comment, ...] = ()


class Review(Data):
    """A whole change, judged in one answer. The answer's text is a report about it."""

    fingerprint: str
    """Of the change that was shown."""
    marks: tuple[Mark, ...] = ()

    @property
    def summary(self) -> str:
        kept = f"Keep {sum(mark.keep for mark in self.marks)} of {counted(len(self.marks), 'hunk')}"
        return "\n".join([kept, *(f"Comment: {each.text}" for mark in self.marks for each in mark.comments)])


class Answer(Data):
    choices: tuple[str, ...] = ()
    text: str = ""
    by: Literal["human", "default"] = "human"
    attachments: tuple[Attachment, ...] = ()
    review: Review | None = None

    @property
    def choice(self) -> str | None:
        return self.choices[0] if self.choices else None

    def spoken(self, question: Question) -> str:
        if self.review:
            return "\n".join(filter(None, [self.review.summary if self.review.marks else "", self.text]))
        return "; ".join(filter(None, [*map(question.label, self.choices), self.text]))


def choose(text: str, /, *, detail: str = "", takes_text: bool = True, **labels: str) -> Question:
    """A question with one answer. The first option is the recommended one; one with an empty label is left out."""
    options = tuple(Option(id=key, label=label) for key, label in labels.items() if label)
    return Question(text=text, options=options, recommended=options[0].id, detail=detail, takes_text=takes_text)


def numbered(text: str, labels: tuple[str, ...], recommended: int = 1) -> Question:
    options = tuple(Option(id=str(number), label=label) for number, label in enumerate(labels, 1))
    return Question(text=text, options=options, recommended=str(recommended))


def any_of(text: str, labels: Mapping[str, str]) -> Question:
    """Any number of the options may be chosen, and none is recommended."""
    options = tuple(Option(id=key, label=label) for key, label in labels.items())
    return Question(kind="many", text=text, options=options, takes_text=False)


class Unanswered(PilotError):
    """A command that is no build needed an answer, and got none."""

    exit_status = 3
