"""One app, as all its tabs share it: what they can do to it, and its record."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pilot.api import Pilot
from pilot.base.paths import record_file
from pilot.context.redaction import Redactor, mask_for, secrets_of, survey
from pilot.project.config import load_settings
from pilot.project.project import Project, reading
from pilot.schema.questions import Question, Review
from pilot.schema.settings import Settings
from pilot.store.lock import Busy
from pilot.store.watch import Watch
from pilot.ui.jobs import Job, Work
from pilot.ui.questions import refuse_terminal_only


class App:
    def __init__(self, key: str, root: Path, folder: Path, flags: dict[str, Any]) -> None:
        self.key = key
        self.root = root
        self.flags = flags
        self.job = Job(root, folder, flags)
        """The latest one that was started here."""
        self.on_close = ExitStack()
        """For whatever must end with the server."""
        self._folder = folder
        self._watch: Watch | None = None
        self._kept: dict[object, Any] = {}
        self._acting, self._keeping = threading.RLock(), threading.RLock()

    @property
    def pilot(self) -> Pilot:
        """For what needs no lock. Jobs go through `start`."""
        return self.job.pilot

    @property
    def place(self) -> str:
        """Its folder, as seen from where `pilot ui` was started."""
        return str(self.root.relative_to(self._folder) if self._folder in self.root.parents else self.root)

    def settings(self) -> Settings:
        return load_settings(self.root, self.flags)

    def redactor(self) -> Redactor:
        return Redactor(secrets_of(self.root, survey(self.root), self.settings()))

    def kept(self, make: Callable[["App"], Any]) -> Any:
        """What `make` gives for this app. It is called once."""
        with self._keeping:
            self.version()
            if make not in self._kept:
                self._kept[make] = make(self)
            return self._kept[make]

    @contextmanager
    def reading(self) -> Iterator[Project]:
        """One moment of the record, with the secrets in files masked."""
        with reading(self.root) as project, project.record.frozen():
            project.record.content.shown = mask_for(self.root).file
            yield project

    def version(self) -> object:
        """It changes whenever the record does. None while there is none."""
        with self._keeping:
            if self._watch and self._watch.is_orphaned:
                # The folder was deleted, and another app may take its name.
                self._forget()
            if self._watch is None and record_file(self.root).is_file():
                self._watch = Watch(record_file(self.root))
            return self._watch and (self._watch, self._watch.version())

    def start(self, work: Work, settings: Mapping[str, object] = {}) -> None:
        """`settings` count as flags, for this job and the later ones."""
        with self._acting:
            if self.job.is_running:
                raise Busy("Pilot is at work on this app. Stop it first.")
            self._launch(work, settings)
            self.job.raise_if_refused()
            self.flags = self.job.pilot.flags

    def answer(self, typed: str, question_id: str) -> None:
        """Wherever the build runs. If it runs nowhere, it goes on here."""
        if question_id.startswith("aside."):
            return self.job.frontend.answer(typed, question_id)
        with self._acting:
            with self.reading() as project:
                if waiting := project.record.history.pending_question():
                    refuse_terminal_only(Question.model_validate(waiting.request), typed)
            self.pilot.answer(typed, question_id)
            return self._go_on()

    def review(self, review: Review, report: str = "") -> None:
        with self._acting:
            self.pilot.review(review, report)
            self._go_on()

    def say(self, message: str) -> None:
        with self._acting:
            self.pilot.say(message)
            self._go_on()

    def request(self, message: str) -> None:
        """It joins the job under way, or else begins a change."""
        with self._acting:
            with self.reading() as project:
                is_unfinished = project.record.history.head.next is not None
            return self.say(message) if is_unfinished else self.start(lambda pilot: pilot.change(message))

    def stop(self) -> None:
        with self._acting:
            if self.job.is_running:
                self.job.stop()
            else:
                self.pilot.stop()

    def move(self, work: Work) -> None:
        """A job of this server's makes way for it. One in a terminal is the user's to stop."""
        with self._acting:
            self.job.stop()
            self._launch(work)

    def close(self) -> None:
        self.job.stop()
        with self._keeping:
            self._forget()

    def _go_on(self) -> None:
        if not (self.job.is_running or self.pilot.is_running):
            self._launch(Pilot.resume)

    def _launch(self, work: Work, settings: Mapping[str, object] = {}) -> None:
        self.job = Job(self.root, self._folder, {**self.flags, **settings})
        self.job.start(work)

    def _forget(self) -> None:
        self.on_close.close()
        if self._watch:
            self._watch.close()
        self._watch, self._kept = None, {}
