"""Runs a job in a thread of its own."""

import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pilot.api import Pilot
from pilot.base.errors import PilotError, Stopped, Waiting
from pilot.base.paths import record_file
from pilot.engine.user import User
from pilot.project.project import reading
from pilot.ui.frontend import PageFrontend

Work = Callable[[Pilot], object]
_BEGINNING_SECONDS = 20
_ENDING_SECONDS = 20


class Job:
    def __init__(self, root: Path, folder: Path, flags: dict[str, Any]) -> None:
        self.frontend = PageFrontend()
        self.pilot = Pilot(root, User(self.frontend, folder=folder), flags, stopping=self.frontend.stopping)
        self.failure = ""
        self.failed_at: int | None = None
        """The newest step at that moment. A later one shows that the build has gone on elsewhere."""
        self.is_running = False
        self._thread: threading.Thread | None = None

    def start(self, work: Work) -> None:
        """Returns once it is under way, or has been refused."""
        self.is_running = True
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()
        self.frontend.begun.wait(_BEGINNING_SECONDS)

    def raise_if_refused(self) -> None:
        """So that the form shows the cause, and keeps what the user typed."""
        if self.failure and not self.pilot.is_resumable:
            refusal, self.failure = self.failure, ""
            raise PilotError(refusal)

    def stop(self) -> None:
        self.frontend.stopping.set()
        if self._thread:
            self._thread.join(_ENDING_SECONDS)

    def _run(self, work: Work) -> None:
        try:
            work(self.pilot)
        except (Stopped, Waiting):
            pass
        except (PilotError, OSError) as error:
            self._fail(str(error))
        except Exception as error:
            traceback.print_exc()
            self._fail(f"Pilot met an error of its own ({type(error).__name__}). The terminal shows where.")
        finally:
            self.is_running = False
            self.frontend.begun.set()

    def _fail(self, cause: str) -> None:
        if record_file(self.pilot.root).is_file():
            with suppress(PilotError), reading(self.pilot.root) as project:
                self.failed_at = project.record.history.newest_id
        self.failure = cause
