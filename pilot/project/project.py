"""A folder that Pilot works in, with its record."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pilot.base.errors import UsageError
from pilot.base.paths import RECORD_FOLDER, record_file, user_ignore_file
from pilot.store.database import is_writable, private_copy
from pilot.store.lock import locked
from pilot.store.record import Record
from pilot.store.tables import Step

if TYPE_CHECKING:
    from pilot.git.repository import Position, Repository
    from pilot.project.worktree import Worktree

DETACHED = "HEAD"
"""Stands for the branch while none is checked out. Git allows no branch of this name."""


class Project:
    """Its files and its repository are opened on first use: most commands only read the record."""

    def __init__(self, root: Path, record: Record) -> None:
        self.root = root
        self.record = record

    @cached_property
    def worktree(self) -> "Worktree":
        from pilot.files.ignore import inherited_rules
        from pilot.project.worktree import Worktree

        outer = self.repository.outer_ignore_files() if self.repository else [(user_ignore_file(), ".")]
        return Worktree(self.root, self.record, inherited_rules(outer), self._tracked)

    def _tracked(self) -> Container[str]:
        return self.repository.tracked() if self.repository else ()

    @cached_property
    def repository(self) -> "Repository | None":
        from pilot.git.repository import Repository

        return Repository.open(self.root)

    def create_repository(self) -> None:
        from pilot.git.repository import Repository

        self.repository = Repository.create(self.root)

    def git_position(self) -> "Position":
        from pilot.git.repository import Position

        return self.repository.position() if self.repository else Position(branch=None, head=None, operation=None)

    def git_is_elsewhere(self, step: Step) -> bool:
        """On another branch than at this step, or at another stage of a merge."""
        position = self.git_position()
        return (position.branch, position.operation) != (step.git_branch, step.git_operation)


def checkout_at(step: Step) -> str | None:
    """The git branch that was out, or DETACHED. None where there was no repository."""
    return step.git_branch or (DETACHED if step.git_head else None)


def checkout_in_words(checkout: str | None) -> str:
    return "a detached HEAD" if checkout == DETACHED else f"the git branch {checkout}" if checkout else "no git branch"


def enclosing_project(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if record_file(folder).is_file()), None)


def project_root(start: Path) -> Path:
    root = enclosing_project(start)
    if root is None:
        raise UsageError(f"{start} is not in a Pilot project. Use `pilot new` or `pilot init`, or name one with -C.")
    return root


@contextmanager
def reading(root: Path) -> Iterator[Project]:
    file = record_file(root)
    if is_writable(file) or not file.exists():
        with Record(file) as record:
            yield Project(root, _begun(record))
    else:
        with private_copy(file) as copy, Record(copy, copy_of=file) as record:
            yield Project(root, _begun(record))


@contextmanager
def writing(root: Path, *, create: bool = False) -> Iterator[Project]:
    folder = root / RECORD_FOLDER
    if link := next((each for each in (folder, *folder.glob("*")) if each.is_symlink()), None):
        raise UsageError(f"{link} is a symbolic link, and Pilot writes only inside the project. Move it away.")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        if not (folder / ".gitignore").is_file():
            (folder / ".gitignore").unlink(missing_ok=True)
            (folder / ".gitignore").write_text("*\n")
        with Record(record_file(root), create=create) as record:
            record.hold_recent_rows()
            yield Project(root, record if create else _begun(record))


def _begun(record: Record) -> Record:
    if record.history.is_empty:
        raise UsageError(f"{record.file} holds no build yet. Run `pilot new` or `pilot init` again.")
    return record
