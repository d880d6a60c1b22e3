"""Where one working copy lies, and how its paths answer to the user's."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pilot.copies.mirror import Link
from pilot.copies.relocation import Relocation
from pilot.shell.sandbox.git_layout import find_layout
from pilot.shell.sandbox.workspaces import folders_around, folders_below_home

_WORKSPACE_SIGNS = ("package.json", "pnpm-workspace.yaml", "node_modules", "pyproject.toml", "Cargo.toml", "go.work")


@dataclass(frozen=True)
class Site:
    project: Path
    top: Path
    """The outermost folder of the user's that the copy imitates."""
    base: Path
    is_mounted: bool
    """Whether commands see the copy at the project's own path."""
    outside_environment: Path | None = None
    """The project's Python environment, where that is an activated one or Poetry keeps it elsewhere."""

    @property
    def tree(self) -> Path:
        return self.base / "tree"

    @cached_property
    def folder(self) -> Path:
        return self.place_of(self.project)

    @property
    def root(self) -> Path:
        """The copy as commands see it."""
        return self.project if self.is_mounted else self.folder

    @property
    def lender(self) -> Path:
        """The user's folder as commands see it."""
        return self.base / "lent" if self.is_mounted else self.project

    @property
    def layers(self) -> Path:
        return self.base / "layers"

    def place_of(self, users: Path) -> Path:
        if users == self.outside_environment:
            return self.tree / ".environment"
        return self.tree / users.relative_to(self.top.parent)

    @cached_property
    def inward(self) -> Relocation:
        """From the user's paths to those that commands see."""
        moved = [] if self.is_mounted else filter(None, [self.top, self.outside_environment])
        return Relocation({folder: self.place_of(folder) for folder in moved})

    def link(self, path: str, target: str) -> Link:
        """One of the project's links. If it leads into the project, by whatever route, it leads into the copy."""
        place = f"{self.project}/{path}"
        folder = os.path.dirname(place)
        if target.startswith("/") or not self._is_inside(os.path.join(folder, target)):
            led_to = os.path.realpath(os.path.join(folder, target))
            if self._is_inside(led_to):
                return Link(os.path.relpath(led_to, folder))
        return Link(self.inward.link(place, target))

    def _is_inside(self, path: str) -> bool:
        return f"{os.path.normpath(path)}/".startswith(f"{self.project}/")


def outermost(project: Path) -> Path:
    """The repository or workspace that holds the project, or else the project."""
    if around := folders_around(project):
        return around[-1]
    if (layout := find_layout(project)) and layout.top == project:
        return project
    above = folders_below_home(project)
    signed = (folder for folder in reversed(above) if any(os.path.lexists(folder / name) for name in _WORKSPACE_SIGNS))
    return next(signed, project)
