"""The project's files on disk, as snapshots in the record."""

from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path, PurePosixPath

from pilot.base.errors import Refused
from pilot.base.paths import KEPT_IGNORED_FILE, RECORD_FOLDER
from pilot.base.text import well_formed
from pilot.files.databases import is_database_file
from pilot.files.disk import read_file, write_changes
from pilot.files.file import Change, File, Reader
from pilot.files.ignore import Ignore
from pilot.files.merge import Conflict, merge
from pilot.files.paths import locate
from pilot.files.scan import Scan, Scanner
from pilot.project.left_out import left_out_at, note_left_out
from pilot.schema.state import Proposed
from pilot.store.history import Trees
from pilot.store.record import Record

_MOST_NAMED = 500


class Worktree:
    def __init__(
        self, root: Path, record: Record, git_rules: bytes, tracked: Callable[[], Container[str]] = tuple
    ) -> None:
        self.root = root
        self._record = record
        self._content = record.content
        self.git_rules = git_rules
        self.scanner = Scanner(root, record.content.put_file)
        self.scanner.tracked = tracked
        self.reload_rules()
        self._stamps = root / RECORD_FOLDER / "stamps.json"
        self._last: Scan | None = None
        record.on_rollback.append(self.scanner.forget)

    def reload_rules(self) -> None:
        sheltered = read_file(self.root / KEPT_IGNORED_FILE)
        self.inherited_rules = self.git_rules + (b"\n" + sheltered.data if sheltered else b"")
        self.scanner.inherited_rules = self.inherited_rules

    @property
    def last_scan(self) -> Scan:
        history = self._record.history
        return self._last or self._scan(None if history.is_empty else history.latest_trees().disk)

    def snapshot(self, near: str | None) -> str:
        with self._record.transaction():
            scan = self._scan(near)
            note_left_out(self._record, scan.unstored)
            return self._content.put_tree(scan.tree, near)

    def _scan(self, near: str | None) -> Scan:
        if self._last is None and near:
            self.scanner.load(self._stamps, self._content.tree(near))
        with self._record.transaction():
            self._last = self.scanner.scan()
        self.scanner.save(self._stamps)
        return self._last

    def reader(self, tree: str) -> Reader:
        entries = self._content.tree(tree)
        return lambda path: self._content.file(entries.get(path))

    def ignore(self, tree: str) -> Ignore:
        """The rules alone: what git tracked at the time of a snapshot is not on record."""
        return Ignore(self.reader(tree), self.inherited_rules)

    def off_limits(self, changes: Sequence[Change], step: int, tree: str) -> set[str]:
        """What a move to this step and tree must leave alone: databases, and files that were left out there."""
        lacking, ignore = [change.path for change in changes if change.after is None], self.ignore(tree)
        databases = (change.path for change in changes if self.touches_database(change))
        return {*databases, *filter(ignore.covers, lacking), *left_out_at(self._record, step, lacking)}

    def touches_database(self, change: Change) -> bool:
        """Snapshots of the first release hold databases."""
        return any(is_database_file(self.root, change.path, file) for file in (change.before, change.after))

    def exists(self, path: str) -> bool:
        place = self.root / path
        return place.is_symlink() or place.is_file()

    def with_hand_edits(self, trees: Trees, disk: str) -> tuple[Trees, list[str]]:
        """Take everything between `trees.disk` and `disk` as the user's, and name the files that they edited."""
        if disk == trees.disk:
            return trees, []
        changes = self._content.changes(trees.disk, disk)
        paths = self.edited_paths(changes)
        return self.set_aside(trees, disk, changes, paths), paths

    def edited_paths(self, changes: Sequence[Change]) -> list[str]:
        """A file that has only become ignored, or too large, was not deleted."""
        return [well_formed(change.path) for change in changes if change.after or not self.exists(change.path)]

    def set_aside(self, trees: Trees, disk: str, changes: Sequence[Change], edited: Sequence[str] = ()) -> Trees:
        """Move on to `disk`, keeping `changes` out of Pilot's own work, so that they are neither committed nor undone.

        An edit to the very lines that Pilot wrote cannot be told from them: it joins the task's work.
        """
        with self._record.transaction():
            base = self._carry(trees.base, changes, theirs_wins=False)
            trial = trees.trial and self._carry(trees.trial, changes, theirs_wins=True)
        return trees.but(disk=disk, base=base, trial=trial, edited=(*trees.edited, *edited[:_MOST_NAMED]))

    def _carry(self, tree: str, changes: Sequence[Change], *, theirs_wins: bool) -> str:
        read = self.reader(tree)
        files: dict[str, File | None] = {}
        for change in changes:
            try:
                files[change.path] = merge(change.before, read(change.path), change.after)
            except Conflict:
                files[change.path] = change.after if theirs_wins else read(change.path)
        return self._content.put_changed(tree, files)

    def rebased(self, changes: Sequence[Change], tree: str) -> tuple[list[Change], list[str]]:
        """The changes as they apply to `tree`, and the paths where they clash with it."""
        read = self.reader(tree)
        fitted, clashes = [], []
        for change in changes:
            present = read(change.path)
            try:
                merged = merge(change.before, present, change.after)
            except Conflict:
                clashes.append(change.path)
                continue
            if present is None and merged is not None and self.exists(change.path):
                clashes.append(change.path)
            elif merged != present:
                fitted.append(Change(change.path, present, merged))
        return fitted, clashes

    def still_holds(self, changes: Sequence[Change]) -> bool:
        """Whether the files on disk are those that the changes start from."""
        try:
            return all(read_file(self.root / change.path) == change.before for change in changes)
        except OSError:
            return False

    def write(self, changes: Sequence[Change]) -> None:
        write_changes(self.root, changes)

    def finish_writing(self, changes: Sequence[Change]) -> None:
        """Complete a write that was interrupted. Where the user has been at the same lines since, theirs stay."""
        left = []
        going: set[str] = set()
        for change in sorted(filterfalse(self.touches_database, changes), key=lambda change: change.after is not None):
            with suppress(Conflict, Refused):
                # A link that gives way to a folder is still there, and must not be followed.
                is_below_a_link = not going.isdisjoint(map(str, PurePosixPath(change.path).parents))
                present = None if is_below_a_link else read_file(locate(self.root, change.path))
                if (merged := merge(change.before, present, change.after)) == present:
                    continue
                if merged is None:
                    going.add(change.path)
                if present is not None or self.has_room(change.path, going):
                    left.append(Change(change.path, present, merged))
        self.write(left)

    def has_room(self, path: str, going: Container[str]) -> bool:
        """Whether a new file can be written, once `going` are deleted, without replacing anything."""
        if any(str(parent) in going for parent in PurePosixPath(path).parents):
            return True
        try:
            place = locate(self.root, path)
        except Refused:
            return False
        if any(parent.exists() and not parent.is_dir() for parent in place.parents):
            return False
        if place.is_dir() and not place.is_symlink():
            inside = (each for each in place.rglob("*") if each.is_symlink() or not each.is_dir())
            return all(each.relative_to(self.root).as_posix() in going for each in inside)
        return not place.is_symlink() and not place.exists()

    def stored(self, changes: Sequence[Change]) -> tuple[Proposed, ...]:
        put = self._content.put_file
        with self._record.transaction():
            return tuple(Proposed(path=each.path, before=put(each.before), after=put(each.after)) for each in changes)

    def loaded(self, stored: Sequence[Proposed]) -> list[Change]:
        return [Change(each.path, self._content.file(each.before), self._content.file(each.after)) for each in stored]
