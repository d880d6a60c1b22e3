"""What a build has learned. It is kept outside the state, so that no rewind makes Pilot try the same thing again."""

from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile

from pilot.base.data import Data, digest
from pilot.context.journal import Journal
from pilot.schema.events import Note
from pilot.schema.plan import Decision
from pilot.schema.state import Fix
from pilot.schema.steps import GIT_CHANGE, Trait
from pilot.store.fixes import untried
from pilot.store.tables import Lesson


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
        self._fixes = journal.record.fixes

    def fixes(self, episode: int) -> list[Fix]:
        return self._journal.once("read", ["fixes", episode], lambda: self._known_fixes(episode), list[Fix])

    def _known_fixes(self, episode: int) -> list[Fix]:
        """Each as it last fared on this line of history, or else on any other."""
        history, here = self._journal.record.history, self._journal.step
        line = {step.id for step in takewhile(lambda step: step.id >= episode, history.line(here))}
        known = []
        for attempts in self._fixes.attempts([episode]):
            own = [each for each in attempts if each.tried_in in line]
            # A fix that another branch dropped has not been tested, and may suit this one.
            tested = [each for each in attempts if each.outcome != "dropped"]
            known.append((own or tested or [untried(attempts[0])])[-1])
        return known

    def add_fixes(self, episode: int, fixes: Sequence[Fix]) -> None:
        def add() -> None:
            known = {first.title for first, *_ in self._fixes.attempts([episode])}
            for fix in fixes:
                if fix.title not in known:
                    self._fixes.add(episode, fix)

        self._journal.once("note", ["add fixes", episode, [fix.title for fix in fixes]], add, None)

    def settle(self, fix: Fix) -> None:
        journal = self._journal
        settled = fix.but(
            tried_in=journal.step.id, **journal.session.redactor.data(fix.model_dump(include={"result", "diff"}))
        )
        journal.once("note", ["settle", fix.id, fix.outcome], lambda: self._fixes.settle(settled), None)

    def lessons(self) -> list[str]:
        return self._journal.once(
            "read", "lessons", lambda: self._fixes.lessons(job_id=self._journal.step.job_id), list[str]
        )

    def learn(self, text: str) -> None:
        step = self._journal.step
        lesson = Lesson(job_id=step.job_id, step_id=step.id, text=text)
        self._journal.once("note", ["lesson", text], lambda: self._journal.record.add(lesson).id, int | None)

    def summary(self, blob: str, write: Callable[[], str]) -> str:
        """Of a file, by its content's hash. It is written only once."""
        history, name = self._journal.record.history, f"summary of {blob}"
        if known := self._journal.once("read", name, lambda: history.fact(name) or "", str):
            return known
        written = write()
        self._journal.once("note", name, lambda: history.set_fact(name, written), None)
        return written

    def warn_once(self, text: str) -> None:
        """Once in a job, however many of its steps meet the cause."""
        history, name = self._journal.record.history, f"warned {self._journal.step.job_id} of {digest(text)}"

        def is_new() -> bool:
            was_known = history.fact(name)
            history.set_fact(name, "yes")
            return not was_known

        if self._journal.once("note", name, is_new, bool):
            self._journal.emit(Note(text=text, warning=True))

    def users_files(self, paths: Sequence[str]) -> list[str]:
        """Those of these files that came with the project, or that anyone but Pilot has written to since."""
        return self._journal.once("read", ["users files", paths], lambda: self._users_files(paths), list[str])

    def _users_files(self, paths: Sequence[str]) -> list[str]:
        record = self._journal.record
        line, entry = list(record.history.line(self._journal.step)), record.content.entry
        theirs = {path for _, edit in record.effects.hand_edits({step.id for step in line}) for path in edit.paths}
        brought = [
            (step, before) for step, before in pairwise(line) if step.name == GIT_CHANGE or step.has(Trait.APPLIES)
        ]
        return [
            path
            for path in paths
            if path in theirs
            or entry(line[-1].tree, path)
            or any(entry(step.tree, path) != entry(before.tree, path) for step, before in brought)
        ]

    def markers(self) -> list[Marker]:
        """The markers on the way here, oldest first."""
        return self._journal.once("read", "markers", self._markers, list[Marker])

    def _markers(self) -> list[Marker]:
        history, here = self._journal.record.history, self._journal.step
        line, markers = list(history.line(here)), history.markers()
        asked = self._journal.record.effects.finished("question")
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
