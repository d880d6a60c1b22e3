"""One use of the command line: its shared options, and what follows from them."""

import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pilot.base.errors import UsageError
from pilot.cli.output import print_json

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from pilot.api import Pilot
    from pilot.cli.jsonl import JsonLines
    from pilot.cli.terminal import Terminal
    from pilot.project.project import Project
    from pilot.schema.settings import Settings
    from pilot.store.record import Record


@dataclass
class Invocation:
    folder: Path | None = None
    as_json: bool = False
    debug: bool = False
    yes: bool = False
    wait: bool = False
    reveal: bool = True
    """False for a command that shows files, unless it was given --reveal."""
    flags: dict[str, Any] = field(default_factory=dict)
    """Settings given on the command line; None where one was not."""
    _opened: "Pilot | None" = None

    @cached_property
    def start(self) -> Path:
        folder = (self.folder or Path()).expanduser().resolve()
        if not folder.is_dir():
            raise UsageError(f"-C names {self.folder}, which is not a folder.")
        return folder

    @cached_property
    def root(self) -> Path:
        from pilot.project.project import project_root

        return project_root(self.start)

    @cached_property
    def place(self) -> Path:
        """The project, or else the folder that would become one."""
        from pilot.project.folders import project_or_folder

        return project_or_folder(self.start)

    @cached_property
    def console(self) -> "Console":
        from pilot.cli.console import open_console

        return open_console()

    @cached_property
    def frontend(self) -> "Terminal | JsonLines":
        if self.as_json:
            from pilot.cli.jsonl import JsonLines

            return JsonLines()
        from pilot.cli.terminal import Terminal

        return Terminal(self.console, self.from_here, lambda: self._opened)

    def settings(self, root: Path | None) -> "Settings":
        from pilot.project.config import load_settings

        return load_settings(root, self.flags)

    @contextmanager
    def reading(self) -> Iterator["Project"]:
        from pilot.project.project import reading

        with reading(self.root) as project, self._masked(project.record):
            yield project

    @contextmanager
    def record(self, exported: Path | None) -> Iterator["Record"]:
        from pilot.store.export import opened

        if exported:
            with opened(exported) as record, self._masked(record):
                yield record
        else:
            with self.reading() as project:
                yield project.record

    @contextmanager
    def _masked(self, record: "Record") -> Iterator[None]:
        if self.reveal:
            yield
            return
        from pilot.context.redaction import mask_for
        from pilot.project.project import enclosing_project

        mask = mask_for(enclosing_project(self.start))
        record.content.shown = mask.file
        yield
        if mask.has_hidden_any and not self.as_json:
            print("Secrets in files are masked. --reveal shows them.", file=sys.stderr)

    def open(self, root: Path | None = None, *, is_quoting: bool = False) -> "Pilot":
        from pilot.api import Pilot
        from pilot.engine.user import User

        user = User(self.frontend, self.yes, self.wait, Path.cwd(), is_quoting)
        self._opened = Pilot(root or self.root, user, self.flags)
        return self._opened

    def report(self, value: Mapping[str, object], drawn: Callable[[], "RenderableType"]) -> None:
        """`value`, which has a "type", under --json; otherwise what is drawn."""
        if self.as_json:
            print_json(value)
        else:
            self.console.print(drawn())

    def pilot(self, words: str, root: Path) -> str:
        """A command that works from where the user stands."""
        from pilot.project.project import enclosing_project

        if enclosing_project(Path.cwd()) == root:
            return f"pilot {words}"
        return f"pilot {words} -C {_as_typed(root)}"

    def from_here(self, command: str) -> str:
        root = self._opened.root if self._opened else self.root
        return command if root == Path.cwd() else f"cd {_as_typed(root)} && {command}"

    @property
    def way_on(self) -> str:
        """The command that resumes the build, if there is one to resume."""
        return self.pilot("resume", self._opened.root) if self._opened and self._opened.is_resumable else ""

    def close(self) -> None:
        if "frontend" in vars(self):
            self.frontend.close()


def _as_typed(folder: Path) -> str:
    place = os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else str(folder)
    return shlex.quote(f"./{place}" if place.startswith("-") else place)
