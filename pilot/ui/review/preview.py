"""The app, running for as long as its files are those on show."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Literal

from pilot.base.errors import PilotError, Stopped
from pilot.checks.server import NotServing, Server
from pilot.context.app import previewing
from pilot.context.redaction import Redactor
from pilot.context.session import Session
from pilot.project.project import reading
from pilot.schema.checks import Stack
from pilot.schema.events import Event
from pilot.schema.frontend import Part
from pilot.schema.questions import Answer, Question
from pilot.schema.settings import Settings
from pilot.store.record import Record
from pilot.ui.review.proxy import Proxy
from pilot.ui.review.shown import shown_in
from pilot.web.formats import visible

_GLANCE_SECONDS = 0.2
_LOG_CHARACTERS = 6000
_UNCONFINED = "It runs on a copy, but with no sandbox: its server can do all that you can, even answer for you."


class Unattended:
    """The front end of a preview's session. It shows and asks nothing."""

    present = False

    def show(self, event: Event) -> None:
        """The page says itself what protects it."""

    def streaming(self, text: str, part: Part = "reply") -> None:
        """The page reads the server's log itself."""

    def busy(self, activity: str, done: int = 0, total: int | None = None) -> None:
        """The page asks how the preview stands."""

    def ask(self, question: Question, *, unattended: bool = False, withdrawn: object = None) -> Answer | None:
        return None


class Preview:
    """One run of the app, on one snapshot. It starts at once, in a thread of its own, and takes no lock."""

    host = ""
    """The name under which the browser reaches it, where the usual one will not do."""
    unwatched_seconds = 30 * 60

    def __init__(self, root: Path, settings: Settings, stack: Stack, tree: str, page_origin: str) -> None:
        self.root, self.stack, self.tree, self.page_origin = root, stack, tree, page_origin
        self.phase: Literal["starting", "running", "failed", "stopped"] = "starting"
        self.problem = ""
        self.log: Callable[[], str] = str
        """Not yet redacted."""
        self.proxy: Proxy | None = None
        self.is_confined = True
        self.watched_at = time.monotonic()
        self._settings = settings
        self._ending = threading.Event()
        self._runner = threading.Thread(target=self._run, daemon=True)
        self._runner.start()
        threading.Thread(target=self._watch, daemon=True).start()

    def stands_for(self, stack: Stack, tree: str) -> bool:
        return self.phase != "stopped" and (self.stack, self.tree) == (stack, tree)

    def stop(self) -> None:
        self._ending.set()
        self._runner.join()

    def standing(self, page_origin: str, sign_in: str, log: Callable[[], str], *, with_log: bool) -> dict[str, object]:
        """For the page that shows it. To ask is to watch."""
        if self.page_origin != page_origin:
            return {"phase": "unavailable", "problem": f"The app is being shown in a tab at {self.page_origin}."}
        self.watched_at, phase = time.monotonic(), self.phase
        return {
            "phase": phase,
            "origin": self.proxy.origin if self.proxy else "",
            "problem": self.problem,
            "log": log() if with_log or phase == "failed" else None,
            "sign_in": visible(sign_in),
            "warning": "" if self.is_confined else _UNCONFINED,
        }

    def end_of_log(self, redactor: Redactor) -> str:
        """It is redacted first, since half a secret would not be recognised."""
        return redactor.text(self.log())[-_LOG_CHARACTERS:]

    def _serving(self, session: Session) -> AbstractContextManager[Server]:
        return previewing(session, self.stack, session.copies, session.source(self.tree))

    def _is_on_show(self, record: Record) -> bool:
        shown = shown_in(record)
        return shown is not None and shown.tree == self.tree

    def _run(self) -> None:
        try:
            with reading(self.root) as project:
                session = Session(project, self._settings, Unattended())
                session.inbox.stop = self._ending
                self.is_confined = session.shell.sandbox.kind != "none"
                with self._serving(session) as server:
                    self._serve(server)
        except NotServing as failure:
            log = failure.log
            self.problem, self.log = str(failure), lambda: log
        except (PilotError, OSError) as error:
            self.problem = str(error)
        except Stopped:
            pass
        finally:
            self.phase = "stopped" if self._ending.is_set() else "failed"
            self._ending.set()

    def _serve(self, server: Server) -> None:
        self.log = server.log
        with closing(Proxy((server.address, server.port), self.page_origin, self.host)) as self.proxy:
            self.phase = "running"
            while not self._ending.wait(_GLANCE_SECONDS):
                if (status := server.process.status) is not None:
                    self.problem = f"The server exited with status {status}."
                    return

    def _watch(self) -> None:
        """The build may move on in a terminal, with no page open to say so."""
        with suppress(PilotError, OSError), reading(self.root) as project:
            while not self._ending.wait(_GLANCE_SECONDS):
                with project.record.frozen():
                    is_on_show = self._is_on_show(project.record)
                is_forgotten = time.monotonic() - self.watched_at > self.unwatched_seconds
                if is_forgotten or not is_on_show:
                    break
        self._ending.set()
