"""An app's one preview, however many tabs show it: whether it may start, how it stands, and what it has seen."""

import threading
from base64 import b64encode

from pilot.base.data import Data
from pilot.base.errors import PilotError, UsageError
from pilot.context.commands import grant_commands
from pilot.context.journal import Journal
from pilot.context.reviews import under_review
from pilot.context.session import Session
from pilot.project.project import reading
from pilot.shell.destructive.analysis import why_destructive
from pilot.ui.app import App
from pilot.ui.review.preview import Preview, Unattended
from pilot.ui.review.report import Element
from pilot.ui.review.screenshot import screenshot_of
from pilot.ui.review.shown import Shown, shown_in
from pilot.web.formats import visible


class Consent(Data):
    command: str
    """As it was shown."""
    always: bool = False


class Wish(Data):
    afresh: bool = False
    with_log: bool = False
    between_reviews: bool = False
    consent: Consent | None = None


class Previewer:
    def __init__(self, app: App) -> None:
        self._app = app
        self._preview: Preview | None = None
        self._allowed: tuple[int, str] | None = None
        """A command, and the job for which it was allowed here."""
        self._lock = threading.Lock()
        app.on_close.callback(self._stop)

    def status(self, wish: Wish, page_origin: str) -> dict[str, object]:
        """It starts the app if that may run. One that has failed stays so, with its log, until the files change."""
        with self._lock, reading(self._app.root) as project:
            if not (wish.between_reviews or under_review(project.record)):
                return {"phase": "stopped", "problem": "The review has ended."}
            if (shown := shown_in(project.record)) is None:
                return {"phase": "stopped", "problem": "The app appears here once its first task is built."}
            if not (shown.state.stack.serves and shown.state.stack.run):
                return {"phase": "stopped", "problem": "Only a web app that Pilot can start is shown here."}
            session, stack = Session(project, self._app.settings(), Unattended()), shown.state.stack
            if not self._may_run(session, shown, wish.consent):
                command = visible(self._app.redactor().text(stack.run))
                return {"phase": "consent", "command": command, "caution": why_destructive(stack.run, project.root)}
            preview, tree = self._preview, shown.tree
            if not preview or wish.afresh or not preview.stands_for(stack, tree):
                self._stop()
                preview = self._preview = Preview(project.root, session.settings, stack, tree, page_origin)
        return preview.standing(page_origin, shown.state.sign_in, self._log, with_log=wish.with_log)

    def evidence(self, element: Element, document: str, *, is_dark: bool) -> dict[str, object]:
        """What a report would carry, for the user to see before they send it."""
        redact, log = self._app.redactor().text, self._log()
        proxy = self._preview.proxy if self._preview else None
        element, picture, gap = element.redacted(redact), b"", ""
        try:
            if not proxy or not document:
                raise UsageError("The page is too large to copy." if proxy else "The app is not running.")
            picture = screenshot_of(redact(document), element, proxy, self._app.settings(), is_dark=is_dark)
        except PilotError as error:
            gap = f"There is no screenshot. {error}"
        return {"element": element.model_dump(), "screenshot": b64encode(picture).decode(), "log": log, "gap": gap}

    def _may_run(self, session: Session, shown: Shown, consent: Consent | None) -> bool:
        command, job = shown.state.stack.run, shown.step.job_id
        if consent and consent.command == visible(self._app.redactor().text(command)):
            self._allowed = job, command
            grant_commands(session, [command] if consent.always else [])
        if self._allowed == (job, command) or session.allows(command):
            return True
        return Journal(session, shown.step).is_granted_for_job(command)

    def _log(self) -> str:
        return self._preview.end_of_log(self._app.redactor()) if self._preview else ""

    def _stop(self) -> None:
        if self._preview:
            self._preview.stop()
