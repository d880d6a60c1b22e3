"""One run of both sides' checks, in a thread of its own."""

import threading
import traceback
from collections.abc import Collection

from pilot.base.errors import PilotError, Stopped
from pilot.comparison.sides import Both, Side
from pilot.comparison.trials import Evidence, Trials
from pilot.context.session import Session
from pilot.project.project import reading
from pilot.ui.app import App
from pilot.ui.frontend import PageFrontend


class Run:
    def __init__(self, app: App, sides: Both[Side], allowed: Collection[str]) -> None:
        self.frontend = PageFrontend()
        self.evidence: Evidence | None = None
        self.images: dict[str, bytes] = {}
        self.problem = ""
        self._thread = threading.Thread(target=self._run, args=(app, sides, set(allowed)), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self.frontend.stopping.set()
        self._thread.join()

    def _run(self, app: App, sides: Both[Side], allowed: set[str]) -> None:
        try:
            with reading(app.root) as project:
                session = Session(project, app.settings(), self.frontend, allowed=allowed)
                session.inbox.stop = self.frontend.stopping
                trials = Trials(session, sides)
                self.images = trials.images
                self.evidence = trials.run(with_pages=True)
        except Stopped:
            pass
        except (PilotError, OSError) as error:
            self.problem = str(error)
        except Exception as error:
            traceback.print_exc()
            self.problem = f"Pilot met an error of its own ({type(error).__name__}). The terminal shows where."
