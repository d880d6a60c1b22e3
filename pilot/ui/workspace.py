"""The apps that can be reached from the folder in which `pilot ui` was started."""

import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from pilot.base.data import digest
from pilot.base.errors import UsageError
from pilot.base.text import well_formed
from pilot.project.folders import WORKSPACE, folder_for_new_app, folder_to_adopt, holds_code
from pilot.project.project import enclosing_project
from pilot.timeline.views.status import projects_in
from pilot.ui.app import App


class Workspace:
    def __init__(self, folder: Path, flags: dict[str, Any]) -> None:
        self.folder = folder
        self.flags = flags
        self._apps: dict[str, App] = {}
        self._lock = threading.RLock()

    def roots(self) -> list[Path]:
        own = enclosing_project(self.folder)
        return [*filter(None, [own]), *projects_in(self.folder / WORKSPACE), *projects_in(self.folder)]

    @property
    def can_be_adopted(self) -> bool:
        with suppress(UsageError):
            is_new = not (self.folder / WORKSPACE).exists() and not self.roots()
            return is_new and holds_code(folder_to_adopt(self.folder))
        return False

    def app(self, key: str) -> App:
        if known := self._apps.get(key):
            return known
        root = next((each for each in self.roots() if key_of(each) == key), None)
        if root is None:
            raise UsageError("There is no such app here.")
        return self.app_at(root)

    def app_at(self, root: Path) -> App:
        with self._lock:
            key = key_of(root)
            if key not in self._apps:
                self._apps[key] = App(key, root, self.folder, dict(self.flags))
            return self._apps[key]

    def new_app(self, description: str) -> App:
        with self._lock:
            return self.app_at(folder_for_new_app(self.folder, None, re.sub(r'@("[^"]*"|\S+)', "", description)))

    def close(self) -> None:
        for app in list(self._apps.values()):
            app.close()


def key_of(root: Path) -> str:
    """The app's part of an address."""
    return f"{re.sub('[^A-Za-z0-9]+', '-', root.name)[:40]}-{digest(well_formed(str(root)))[:6]}".lstrip("-")
