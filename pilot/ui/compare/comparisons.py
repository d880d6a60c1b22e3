"""An app's comparisons, however many tabs show them: what each may run, its evidence, and its two apps."""

import threading
from dataclasses import replace
from typing import Literal, NamedTuple

from pydantic import NonNegativeInt

from pilot.base.data import Data, digest
from pilot.comparison.sides import Both, side_at
from pilot.comparison.trials import Trials
from pilot.context.commands import grant_commands
from pilot.context.session import Session
from pilot.project.project import reading
from pilot.shell.destructive.analysis import why_destructive
from pilot.shell.sandbox.grants import load_grants
from pilot.ui.app import App
from pilot.ui.compare.run import Run
from pilot.ui.compare.side_preview import SidePreview
from pilot.ui.review.preview import Unattended
from pilot.ui.templates import fragment
from pilot.web.formats import visible

Letter = Literal["a", "b"]
_MOST_KEPT = 4


class Consent(Data):
    commands: tuple[str, ...]
    """By their names."""
    always: bool = False


class Pin(Data):
    """A side as the page drew it. It goes by its step, since a branch moves on while a build runs."""

    step: NonNegativeInt
    name: str


class _Command(NamedTuple):
    name: str
    """Its hash, since what is shown may have a secret taken out."""
    text: str
    shown: str
    caution: str


class Comparison:
    def __init__(self, app: App, a: Pin, b: Pin) -> None:
        self._app = app
        with reading(app.root) as project:
            self._sides = Both(*(replace(side_at(project.record, str(pin.step)), name=pin.name) for pin in (a, b)))
        self._allowed: set[str] = set()
        self._unanswered = self._commands_to_allow()
        self._run: Run | None = None
        self._previews: dict[Letter, SidePreview] = {}
        self._lock = threading.RLock()

    @property
    def images(self) -> dict[str, bytes]:
        return self._run.images if self._run else {}

    def evidence(self, consent: Consent | None, *, afresh: bool) -> dict[str, object]:
        """It starts the run, once the user has said what may run."""
        with self._lock:
            if afresh:
                self._end_run()
                self._unanswered = self._commands_to_allow()
            if consent:
                self._take(consent)
            if not self._unanswered and not self._run:
                self._run = Run(self._app, self._sides, self._allowed)
            run, commands = self._run, self._unanswered
        evidence, problem, activity = (run.evidence, run.problem, run.frontend.activity.busy) if run else (None, "", "")
        html = fragment(
            "evidence", sides=self._sides, commands=commands, evidence=evidence, problem=problem, activity=activity
        )
        return {"html": html, "is_running": bool(run and not (evidence or problem)), "apps": self._apps if run else []}

    def preview(self, letter: Letter, page_origin: str, *, afresh: bool, with_log: bool) -> dict[str, object]:
        """It starts that side's app, if that may run."""
        app, side = self._app, getattr(self._sides, letter)
        stack = side.state.stack
        if not (stack.serves and stack.run):
            return {"phase": "stopped", "problem": "Only a web app that Pilot can start is shown here."}
        with self._lock:
            if stack.run not in {*self._allowed, *load_grants(app.root).commands}:
                return {"phase": "stopped", "problem": "The command that starts it was not allowed to run."}
            preview = self._previews.get(letter)
            if not preview or afresh or preview.phase == "stopped":
                if preview:
                    preview.stop()
                preview = SidePreview(app.root, app.settings(), side, letter, self._allowed, page_origin)
                self._previews[letter] = preview
        sign_in = side.state.sign_in
        return preview.standing(page_origin, sign_in, lambda: preview.end_of_log(app.redactor()), with_log=with_log)

    def stop(self) -> None:
        """Evidence that is complete stays, for the next visit."""
        with self._lock:
            while self._previews:
                self._previews.popitem()[1].stop()
            if self._run and not self._run.evidence:
                self._end_run()

    @property
    def _apps(self) -> list[dict[str, object]]:
        if not any(side.state.stack.serves for side in self._sides):
            return []
        named = self._sides._asdict().items()
        return [{"side": letter, "title": visible(f"{letter.upper()}: {side.name}")} for letter, side in named]

    def _commands_to_allow(self) -> list[_Command]:
        with reading(self._app.root) as project:
            trials = Trials(Session(project, self._app.settings(), Unattended(), allowed=self._allowed), self._sides)
            return [
                _Command(digest(each), each, trials.redactor.text(each), why_destructive(each, project.root) or "")
                for each in trials.commands_to_allow(with_servers=True)
            ]

    def _take(self, consent: Consent) -> None:
        """Only a command that was asked about can be allowed."""
        agreed = [each.text for each in self._unanswered if each.name in consent.commands]
        self._allowed.update(agreed)
        self._unanswered = []
        if consent.always:
            with reading(self._app.root) as project:
                grant_commands(Session(project, self._app.settings(), Unattended()), agreed)

    def _end_run(self) -> None:
        if self._run:
            self._run.stop()
        self._run = None


class Comparisons:
    """The latest few, by their sides."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._kept: dict[tuple[Pin, Pin], Comparison] = {}
        self._lock = threading.Lock()
        app.on_close.callback(self._stop)

    def of(self, a: Pin, b: Pin) -> Comparison:
        with self._lock:
            found = self._kept.pop((a, b)) if (a, b) in self._kept else Comparison(self._app, a, b)
            self._kept[a, b] = found
            if len(self._kept) > _MOST_KEPT:
                self._kept.pop(next(iter(self._kept))).stop()
            return found

    def image(self, name: str) -> bytes | None:
        with self._lock:
            return next(filter(None, (each.images.get(name) for each in self._kept.values())), None)

    def _stop(self) -> None:
        with self._lock:
            for each in self._kept.values():
                each.stop()
