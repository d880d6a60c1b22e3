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
from pilot.schema.attachments import Utterance
from pilot.schema.questions import Answer
from pilot.store.tables import Effect, Letter, Step

_GLANCE_SECONDS = 0.05


class Inbox:
    def __init__(self, project: Project) -> None:
        self._root, self._record, self._letters = project.root, project.record, project.record.letters
        self.stop = threading.Event()
        """Set by a stop or a pause, either of which ends the call or command under way."""
        self._is_pause = False
        self.news = threading.Event()
        """Set when an answer or a stop arrives, either of which ends the wait at a question."""
        self._resumed: Step | None = None
        """The step that was unfinished when this run began."""

    @contextmanager
    def held(self) -> Iterator[None]:
        """A transaction in which nobody else can answer."""
        with self._record.transaction():
            self._letters.hold()
            yield

    def post_answer(self, question: Effect, answer: Answer) -> None:
        """The first answer wins. It may be repeated, unless it is a secret, which no letter holds."""
        body = {"question": _key(question), "answer": answer.model_dump(mode="json")}
        with self.held():
            earlier = self._answers({question.step_id})
            if not earlier:
                self.post("answer", body, question.id)
            elif earlier[0].body != body or question.request.get("kind") == "secret":
                raise UsageError("That question has just been answered. If no build is running: pilot resume")

    def post_message(self, message: Utterance) -> None:
        self.post("message", message.model_dump(mode="json"))

    def post(self, kind: str, body: object, effect_id: int | None = None) -> None:
        with self._record.transaction():
            letter = self._record.add(Letter(kind=kind, body=body, effect_id=effect_id))
            letter.seal = self._seal(letter)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """For as long as steps run. A stop that was sent to an earlier run does not count."""
        with self._record.transaction():
            self._letters.close_stops("dropped")
            # Older letters are no news: a question looks for them before it is asked.
            newest = max((number for number, _ in self._letters.peek(after=0)), default=0)
        history, ended = self._record.history, threading.Event()
        self._resumed = None if history.is_empty else history.unfinished
        watcher = threading.Thread(target=self._watch, args=(ended, newest), daemon=True)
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

    def _watch(self, ended: threading.Event, seen: int) -> None:
        while not ended.wait(_GLANCE_SECONDS):
            # If the record cannot be read, the build itself will say so.
            with suppress(PilotError):
                for seen, kind in self._letters.peek(after=seen):  # noqa: B007, B020
                    if kind in ("stop", "pause"):
                        self._is_pause = kind == "pause" and (self._is_pause or not self.stop.is_set())
                        self.stop.set()
                    if kind != "message":
                        self.news.set()

    def take_pause(self) -> bool:
        """Whether the work was stopped only to ask the user. If so, it can go on."""
        if not self._is_pause:
            return False
        self._is_pause = False
        self.stop.clear()
        self.news.clear()
        with self._record.transaction():
            self._letters.close_stops("taken")
        return True

    def raise_if_stopped(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def has_answer_for(self, runs: Collection[int]) -> bool:
        return bool(self._answers(runs))

    def take_answer(self, question: Effect, runs: Collection[int]) -> Answer | None:
        """Call this while the inbox is held. Letters for what `runs` asked earlier are dropped."""
        answer = None
        for letter in self._answers(runs):
            fits = answer is None and letter.body["question"] == _key(question)
            letter.status, letter.taken_in = "taken" if fits else "dropped", question.step_id
            answer = Answer.model_validate(letter.body["answer"]) if fits else answer
        return answer

    def messages(self) -> list[Letter]:
        """A job done on the side leaves alone what was said to the build that it interrupts."""
        letters = [letter for letter in self._letters.messages() if letter.seal == self._seal(letter)]
        if letters and (job := self._record.present_state.job).interrupts is not None:
            return [letter for letter in letters if letter.at >= self._record.history.job(job.id).at]
        return letters

    def _answers(self, runs: Collection[int]) -> list[Letter]:
        # A resumed job may take other steps before it asks again, say because git has moved.
        if self._resumed and self._resumed.job_id == self._record.history.head.job_id:
            runs = {*runs, self._resumed.id}
        waiting = (letter for letter, question in self._letters.answers() if question.step_id in runs)
        return [letter for letter in waiting if letter.seal == self._seal(letter)]

    def _seal(self, letter: Letter) -> str:
        return seal(self._root, "letter", letter.id, letter.kind, letter.effect_id, letter.body)


def _key(question: Effect) -> str:
    """What an answer is for. It was read against the stored question, which may be forged."""
    shown = (question.request.get(part) for part in ("text", "options", "detail"))
    return digest(to_json([question.request_hash, *shown]))
