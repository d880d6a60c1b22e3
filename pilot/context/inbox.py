"""How another thread or process reaches a build: it answers the waiting question, says something, or stops it.

Letters are sealed like any consent, so neither a copied record nor a command that can write to it speaks for the user.
"""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from pilot.base.data import digest, to_json
from pilot.base.errors import PilotError, Stopped, UsageError
from pilot.context.consent import seal
from pilot.project.project import Project
from pilot.schema.questions import Answer
from pilot.store.tables import Effect, Letter

_GLANCE_SECONDS = 0.05


class Inbox:
    def __init__(self, project: Project) -> None:
        self._root, self._record, self._letters = project.root, project.record, project.record.letters
        self.stop = threading.Event()
        self.news = threading.Event()
        """Set when an answer or a stop arrives, either of which ends the wait at a question."""

    def post_answer(self, question: Effect, answer: Answer) -> None:
        """The first answer wins."""
        with self._record.transaction():
            self._letters.hold()
            waiting = self._record.history.pending_question()
            if waiting is not question or self.has_answer_for({question.step_id}):
                raise UsageError("That question has just been answered. `pilot status` shows what is asked now.")
            self.post("answer", {"question": _key(question), "answer": answer.model_dump(mode="json")}, question.id)

    def post(self, kind: str, body: object, effect_id: int | None = None) -> None:
        with self._record.transaction():
            letter = self._record.add(Letter(kind=kind, body=body, effect_id=effect_id))
            letter.seal = self._seal(letter)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """For as long as steps run. A stop that was sent to an earlier run does not count."""
        with self._record.transaction():
            self._letters.close_stops("dropped")
        ended = threading.Event()
        watcher = threading.Thread(target=self._watch, args=(ended,), daemon=True)
        watcher.start()
        try:
            yield
        except Stopped:
            with self._record.transaction():
                self._letters.close_stops("taken")
            raise
        finally:
            ended.set()
            watcher.join()

    def _watch(self, ended: threading.Event) -> None:
        seen = 0
        while not ended.wait(_GLANCE_SECONDS):
            # If the record cannot be read, the build itself will say so.
            with suppress(PilotError):
                for seen, kind in self._letters.peek(after=seen):  # noqa: B007, B020
                    if kind == "stop":
                        self.stop.set()
                    if kind != "message":
                        self.news.set()

    def raise_if_stopped(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def has_answer_for(self, runs: Collection[int]) -> bool:
        return bool(self._answers(runs))

    def take_answer(self, question: Effect, runs: Collection[int]) -> Answer | None:
        """Call this in the transaction that stores the answer. Letters for what `runs` asked earlier are dropped."""
        self._letters.hold()
        answer = None
        for letter in self._answers(runs):
            fits = answer is None and letter.body["question"] == _key(question)
            letter.status, letter.taken_in = "taken" if fits else "dropped", question.step_id
            answer = Answer.model_validate(letter.body["answer"]) if fits else answer
        return answer

    def messages(self) -> list[Letter]:
        return [letter for letter in self._letters.messages() if letter.seal == self._seal(letter)]

    def _answers(self, runs: Collection[int]) -> list[Letter]:
        waiting = (letter for letter, question in self._letters.answers() if question.step_id in runs)
        return [letter for letter in waiting if letter.seal == self._seal(letter)]

    def _seal(self, letter: Letter) -> str:
        return seal(self._root, "letter", letter.id, letter.kind, letter.effect_id, letter.body)


def _key(question: Effect) -> str:
    """What an answer is for. It was read against the stored question, which may be forged."""
    shown = (question.request.get(part) for part in ("text", "options", "detail"))
    return digest(to_json([question.request_hash, *shown]))
