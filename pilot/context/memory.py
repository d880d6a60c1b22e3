"""What a build has learned. It is kept outside the state, so that no rewind makes Pilot try the same thing again."""

from collections.abc import Callable, Sequence
from typing import Literal

from sqlalchemy import select

from pilot.base.data import Data
from pilot.context.journal import Journal
from pilot.schema.state import Decision
from pilot.store.tables import Effect, FixRow, Lesson

FixOutcome = Literal["untried", "cured", "better", "same", "worse", "duplicate", "dropped"]


class Fix(Data):
    """One alternative, with what came of it."""

    id: int = 0
    kind: Literal["fix", "sample"] = "fix"
    by: str = "Debugger"
    title: str
    plan: str = ""
    hypothesis: str = ""
    outcome: FixOutcome = "untried"
    result: str = ""
    diff: str = ""
    fingerprint: str = ""
    signature: str = ""


class Marker(Data):
    """A marker behind the present step."""

    name: str
    kind: str
    decision: Decision
    in_job: bool
    past_human: bool
    """Whether going back to it would undo something that the human decided."""


class Memory:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._database = journal.record.session

    def fixes(self, episode: int) -> list[Fix]:
        def read() -> list[Fix]:
            rows = self._database.scalars(select(FixRow).filter_by(episode_id=episode).order_by(FixRow.id))
            return [Fix.model_validate(row, from_attributes=True) for row in rows]

        return self._journal.once("read", ["fixes", episode], read, list[Fix])

    def add_fixes(self, episode: int, fixes: Sequence[Fix]) -> None:
        def add() -> None:
            known = {fix.title for fix in self._database.scalars(select(FixRow).filter_by(episode_id=episode))}
            new = [fix for fix in fixes if fix.title not in known]
            self._database.add_all(FixRow(episode_id=episode, **fix.model_dump(exclude={"id"})) for fix in new)

        self._journal.once("note", ["add fixes", episode, [fix.title for fix in fixes]], add, None)

    def settle(self, fix: Fix) -> None:
        def store() -> None:
            row = self._database.get_one(FixRow, fix.id)
            row.tried_in = self._journal.step.id
            for name in ("outcome", "result", "diff", "fingerprint", "signature"):
                setattr(row, name, self._journal.redacted(getattr(fix, name)))

        self._journal.once("note", ["settle", fix.id, fix.outcome], store, None)

    def lessons(self) -> list[str]:
        of_job = select(Lesson.text).filter_by(job_id=self._journal.step.job_id).order_by(Lesson.id)
        return self._journal.once("read", "lessons", lambda: list(self._database.scalars(of_job)), list[str])

    def learn(self, text: str) -> None:
        step = self._journal.step
        lesson = Lesson(job_id=step.job_id, step_id=step.id, text=text)
        self._journal.once("note", ["lesson", text], lambda: self._database.add(lesson), None)

    def summary(self, blob: str, write: Callable[[], str]) -> str:
        """Of a file, by its content's hash. It is written only once."""
        history, name = self._journal.record.history, f"summary of {blob}"
        if known := self._journal.once("read", name, lambda: history.fact(name) or "", str):
            return known
        written = write()
        self._journal.once("note", name, lambda: history.set_fact(name, written), None)
        return written

    def markers(self) -> list[Marker]:
        """The markers on the way here, oldest first."""
        return self._journal.once("read", "markers", self._markers, list[Marker])

    def _markers(self) -> list[Marker]:
        history, here = self._journal.record.history, self._journal.step
        line, markers = list(history.line(here)), history.markers()
        asked = self._database.scalars(select(Effect).filter_by(kind="question", finished=True))
        answered = [effect for effect in asked if effect.result["by"] == "human"]
        by_human = {effect.step_id for effect in answered}
        # A marker can follow the step in which the human picked its option.
        on_line = {step.id for step in line}
        topics = {effect.request["text"] for effect in answered if effect.request and effect.step_id in on_line}
        picks = {step.title for step in line if step.id in by_human}
        found: list[Marker] = []
        past_human = False
        for step in line:
            past_human |= step.job_id != here.job_id or step.id in by_human
            found += [
                Marker(
                    name=marker.name,
                    kind=marker.kind,
                    decision=Decision.model_validate(marker, from_attributes=True),
                    in_job=step.job_id == here.job_id,
                    past_human=past_human or marker.topic in topics or marker.chosen in picks,
                )
                for marker in markers
                if marker.step_id == step.id
            ]
        return found[::-1]
