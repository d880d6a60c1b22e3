"""A step's view of the project's files.

Reads come from the last snapshot and never from the disk, so a resumed step sees what it saw the first time.
"""

from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Protocol

from pilot.base.data import digest, to_json
from pilot.base.errors import PilotError, Refused
from pilot.context.journal import Journal
from pilot.files.databases import is_database_file
from pilot.files.disk import MAX_SNAPSHOT_BYTES, read_file
from pilot.files.file import Change, File, Reader
from pilot.files.paths import locate
from pilot.files.review import beyond
from pilot.files.rules import with_rule
from pilot.schema.events import HandEdited
from pilot.schema.state import Proposed, Work
from pilot.store.content import Tree


class Version(Protocol):
    """Files that commands and checks can run on: the user's as they are, or a draft over them."""

    @property
    def tree(self) -> str: ...

    def catch_up_with_user(self) -> None: ...

    def take(self, changes: Sequence[Change]) -> object:
        """Keep what a command has changed."""


class Files:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._worktree = journal.session.project.worktree
        self._content = journal.record.content
        self.stored = self._worktree.stored
        self.loaded = self._worktree.loaded
        self.blob = self._content.blob
        self.entries_of = self._content.tree

    @property
    def tree(self) -> str:
        return self._journal.trees.disk

    @property
    def entries(self) -> Tree:
        return self._content.tree(self.tree)

    @property
    def hand_edited(self) -> tuple[str, ...]:
        """In order, and again for each further edit."""
        return self._journal.trees.edited

    def read(self, path: str) -> File | None:
        return self._content.file(self.entries.get(path))

    def reader(self, tree: str) -> Reader:
        return self._worktree.reader(tree)

    def between(self, before: str, after: str) -> list[Change]:
        return self._content.changes(before, after)

    def pending(self) -> list[Change]:
        """Pilot's own work since the last commit."""
        return self.between(self._journal.trees.base, self.tree)

    def unapproved(self, work: Work) -> list[Change]:
        """`pending`, without what the user approved before a revision carried it here."""
        return beyond(self.loaded(work.carried), self.pending(), self.read)

    def recent_hand_edits(self, most: int) -> list[Change]:
        """From the user's last few edits since the last commit, oldest first."""
        record = self._journal.record
        earlier = takewhile(lambda step: step.edited, islice(record.history.line(self._journal.step), 1, None))
        edits = record.effects.hand_edits({step.id for step in earlier})[-most:]
        return [change for _, edit in edits for change in self.between(edit.before, edit.after)]

    def fingerprint(self, changes: Sequence[Change]) -> str:
        return digest(to_json(self.stored(changes)))

    def ignores(self, path: str, read: Reader) -> bool:
        return self._worktree.scanner.ignore(read).covers(path)

    def obstacle(self, path: str) -> str:
        """Why no file can be made at a path that the snapshot lacks; empty if one can."""
        return self._journal.once("read", ["obstacle", path], lambda: self._obstacle(path), str)

    def _obstacle(self, path: str) -> str:
        try:
            place = locate(self._worktree.root, path)
        except Refused as refusal:
            return str(refusal)
        if place.is_dir() and not place.is_symlink():
            return f"{path} is a folder."
        if place.is_file() and place.stat().st_size > MAX_SNAPSHOT_BYTES:
            return f"{path} is over {MAX_SNAPSHOT_BYTES // 2**20} MB, so Pilot neither reads nor replaces it."
        if is_database_file(self._worktree.root, path, read_file(place)):
            return f"{path} is a database, so Pilot neither reads nor replaces it."
        return ""

    def notice(self) -> list[str]:
        """Look at the disk, and name the files that the user has edited since the last look."""
        return self._journal.once("read", "hand edits", self.catch_up, list[str])

    def catch_up(self) -> list[str]:
        """`notice`, for use inside another effect."""
        self._journal.require_same_checkout()
        before, disk = self.tree, self._worktree.snapshot(near=self.tree)
        self._journal.trees, paths = self._worktree.with_hand_edits(self._journal.trees, disk)
        if paths:
            self._journal.emit(HandEdited(paths=tuple(paths), before=before, after=self.tree))
        return paths

    def add_rule(self, path: str, rule: str) -> None:
        """It is the user's line, so it counts as their edit: it neither joins a task's commit, nor goes with a task."""

        def add() -> None:
            self._journal.require_same_checkout()
            try:
                before = read_file(locate(self._worktree.root, path))
                if before and before.mode == "link":
                    raise Refused("It is a link that Pilot cannot follow.")
                if (after := with_rule(before, rule)) != before:
                    self._worktree.write([Change(path, before, after)])
            except (OSError, PilotError) as error:
                raise Refused(str(error)) from error

        self._journal.once("note", ["rule", path, rule], add, None)
        self.notice()

    def adopt(self) -> list[Change]:
        """Make what the user has edited since the last look a part of the task."""
        before, journal = self.tree, self._journal

        def look() -> None:
            journal.trees = journal.trees.but(disk=self._worktree.snapshot(near=before))

        journal.once("trees", "edits for the task", look, None)
        return self.between(before, self.tree)

    def apply(self, changes: Sequence[Change]) -> list[str]:
        """Write changes, merged with any hand edits. Where they clash, write nothing and name the paths."""
        if not changes:
            return []
        return self._write(changes)

    def catch_up_with_user(self) -> None:
        self.notice()

    def take(self, changes: Sequence[Change]) -> None:
        self.apply(changes)

    def with_changes(self, changes: Sequence[Change]) -> str:
        """The snapshot that these changes would lead to. Nothing is written to the folder."""
        with self._journal.record.transaction():
            return self._content.put_changed(self.tree, {change.path: change.after for change in changes})

    def withdraw(self) -> tuple[list[Change], list[str]]:
        """Take Pilot's pending work off the disk. Returns it, and the files left alone for holding hand edits too."""
        self.notice()
        mixed = [change.path for change in self.pending() if change.path in self.hand_edited]
        work = [change for change in self.pending() if change.path not in mixed]
        self.apply([change.reversed() for change in work])
        self.close_task()
        return work, mixed

    def close_task(self) -> None:
        def close() -> None:
            self._journal.trees = self._journal.trees.but(base=self.tree, edited=())

        self._journal.once("trees", "close task", close, None)

    def _write(self, wanted: Sequence[Change]) -> list[str]:
        journal = self._journal
        effect = journal.begin("write", self.stored(wanted))
        if effect.finished:
            return list(effect.result)
        clashes: list[str] = []
        if effect.id is None:
            journal.require_same_checkout()
            changes, clashes = self._worktree.rebased(wanted, self.tree)
            # Edits to other files can wait for the next look at the whole project.
            if clashes or not changes or not self._worktree.still_holds(changes):
                self.catch_up()
                changes, clashes = self._worktree.rebased(wanted, self.tree)
            if clashes:
                changes = []
            if changes:
                journal.intend(effect, self.stored(changes))
                with journal.performing(effect):
                    self._worktree.write(changes)
        else:
            changes = self.loaded([Proposed.model_validate(each) for each in effect.request])
            self._worktree.finish_writing(changes)
        with journal.record.transaction():
            written = self._content.put_changed(self.tree, {change.path: change.after for change in changes})
            journal.trees = journal.trees.but(disk=written)
            journal.finish(effect, clashes)
        return clashes
