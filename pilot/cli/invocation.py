"""One use of the command line: its shared options, and what follows from them."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pilot.base.errors import UsageError
from pilot.cli.output import print_json

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from pilot.context.session import Session
    from pilot.project.project import Project
    from pilot.schema.frontend import Frontend
    from pilot.schema.questions import Answer, Question
    from pilot.schema.settings import Settings


@dataclass
class Invocation:
    folder: Path | None = None
    as_json: bool = False
    debug: bool = False
    yes: bool = False
    flags: dict[str, Any] = field(default_factory=dict)
    """Settings given on the command line; None where one was not."""
    resuming: bool = False
    resumable: Path | None = None
    """The project, once there is something in it to resume."""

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
    def console(self) -> "Console":
        from pilot.cli.console import open_console

        return open_console()

    @cached_property
    def frontend(self) -> "Frontend":
        if self.as_json:
            from pilot.cli.jsonl import JsonLines

            return JsonLines()
        from pilot.cli.terminal import Terminal

        return Terminal(self.console)

    def settings(self, root: Path | None) -> "Settings":
        from pilot.project.config import load_settings

        return load_settings(root, self.flags, resuming=self.resuming)

    @contextmanager
    def reading(self) -> Iterator["Project"]:
        from pilot.project.project import reading

        with reading(self.root) as project:
            yield project

    @contextmanager
    def session(self, root: Path | None = None, *, create: bool = False) -> Iterator["Session"]:
        """The project, locked for writing."""
        from pilot.cli.first_model import choose_model
        from pilot.context.session import Session
        from pilot.project.project import writing

        root = root or self.root
        settings = self.settings(root)
        with writing(root, create=create) as project:
            yield Session(project, settings, self.frontend, self.yes, lambda settings: choose_model(self, settings))

    def report(self, value: Mapping[str, object], drawn: Callable[[], "RenderableType"]) -> None:
        """`value`, which has a "type", under --json; otherwise what is drawn."""
        if self.as_json:
            print_json(value)
        else:
            self.console.print(drawn())

    def ask(self, question: "Question") -> "Answer":
        """A question outside any build, so there is nothing to resume."""
        from pilot.schema.questions import Unanswered

        answer = question.recommendation() if self.yes else self.frontend.ask(question)
        if answer is None:
            raise Unanswered("Nothing was done, since nobody is here to answer. Add --yes to take the recommendation.")
        return answer

    def pilot(self, words: str, root: Path) -> str:
        """A command that works from where the user stands."""
        from pilot.project.project import enclosing_project

        if enclosing_project(Path.cwd()) == root:
            return f"pilot {words}"
        place = os.path.relpath(root) if root.is_relative_to(Path.cwd()) else str(root)
        return f"pilot {words} -C {shlex.quote(place)}"

    def with_way_on(self, message: str) -> str:
        if self.resumable is None:
            return message
        resume = self.pilot("resume", self.resumable)
        return message.replace("pilot resume", resume) if "pilot resume" in message else f"{message} To go on: {resume}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "frontend" in vars(self):
            self.frontend.busy("")
