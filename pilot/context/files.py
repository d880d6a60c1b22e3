"""A step's view of the project's files.

Reads come from the last snapshot and never from the disk, so a resumed step sees what it saw the first time.
"""

from collections.abc import Callable, Sequence
from itertools import islice, takewhile

from pilot.base.data import digest, to_json
from pilot.base.errors import Refused
from pilot.context.journal import Journal
from pilot.files.databases import is_database_file
from pilot.files.disk import MAX_SNAPSHOT_BYTES, read_file
from pilot.files.file import Change, File, Reader
from pilot.files.paths import locate
from pilot.schema.events import HandEdited
from pilot.schema.state import Proposed
from pilot.store.content import Tree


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

    @property
    def on_trial(self) -> bool:
        return self._journal.trees.trial is not None

    def read(self, path: str) -> File | None:
        return self._content.file(self.entries.get(path))

    def reader(self, tree: str) -> Reader:
        return self._worktree.reader(tree)

    def before_trial(self) -> str:
        return self._journal.trees.trial or self.tree

    def between(self, before: str, after: str) -> list[Change]:
        return self._content.changes(before, after)

    def pending(self) -> list[Change]:
        """Pilot's own work since the last commit."""
        return self.between(self._journal.trees.base, self.tree)

    def recent_hand_edits(self, most: int) -> list[Change]:
        """From the user's last few edits since the last commit, oldest first."""
        record = self._journal.record
        earlier = takewhile(lambda step: step.edited, islice(record.history.line(self._journal.step), 1, None))
        edits = record.effects.hand_edits({step.id for step in earlier})[-most:]
        return [change for _, edit in edits for change in self.between(edit.before, edit.after)]

    def trial_changes(self) -> list[Change]:
        return self.between(self.before_trial(), self.tree)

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
        return self._reported(paths, before)

    def attribute(self, is_ours: Callable[[Change], bool]) -> list[str]:
        """After a command: changes join Pilot's work only where `is_ours`, since the user may have been typing too.

        Names the existing files that were changed otherwise.
        """
        before, disk = self.tree, self._worktree.snapshot(near=self.tree)
        others = [change for change in self.between(self.tree, disk) if not is_ours(change)]
        paths = self._worktree.edited_paths([change for change in others if change.before])
        self._journal.trees = self._worktree.set_aside(self._journal.trees, disk, others, paths)
        return self._reported(paths, before)

    def adopt(self) -> list[Change]:
        """Make what the user has edited since the last look a part of the task."""
        before = self.tree
        self._journal.once("read", "edits for the task", lambda: self.attribute(lambda _: True), list[str])
        return self.between(before, self.tree)

    def _reported(self, paths: list[str], before: str) -> list[str]:
        if paths:
            self._journal.emit(HandEdited(paths=tuple(paths), before=before, after=self.tree))
        return paths

    def apply(self, changes: Sequence[Change]) -> list[str]:
        """Write changes, merged with any hand edits. Where they clash, write nothing and name the paths."""
        if not changes:
            return []
        return self._write(self.stored(changes), lambda: self._worktree.rebased(changes, self.tree))

    def begin_trial(self) -> None:
        if not self.on_trial:
            self._update("begin trial", trial=self.tree)

    def lift_trial(self) -> list[Change]:
        """Put the files back as they were before the trial, keeping hand edits, and return what it had changed."""
        self.notice()
        tried = self.trial_changes()
        self._write("lift trial", lambda: ([change.reversed() for change in self.trial_changes()], []))
        self._update("end trial", trial=None)
        return tried

    def withdraw(self) -> tuple[list[Change], list[str]]:
        """Take Pilot's pending work off the disk. Returns it, and the files left alone for holding hand edits too."""
        self.notice()
        mixed = [change.path for change in self.pending() if change.path in self.hand_edited]
        work = [change for change in self.pending() if change.path not in mixed]
        self.apply([change.reversed() for change in work])
        self.close_task()
        return work, mixed

    def close_task(self) -> None:
        self._update("close task", base=self.tree, edited=())

    def _update(self, name: str, **trees: object) -> None:
        def update() -> None:
            self._journal.trees = self._journal.trees.but(**trees)

        self._journal.once("trees", name, update, None)

    def _write(self, request: object, plan: Callable[[], tuple[list[Change], list[str]]]) -> list[str]:
        journal = self._journal
        effect = journal.begin("write", request)
        if effect.finished:
            return list(effect.result)
        clashes: list[str] = []
        if effect.id is None:
            journal.require_same_checkout()
            changes, clashes = plan()
            # Edits to other files can wait for the next look at the whole project.
            if clashes or not changes or not self._worktree.still_holds(changes):
                self.catch_up()
                changes, clashes = plan()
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
