"""An agent's edits, held in memory. Its reads and searches see them; the disk does only during a trial."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from pilot.base.data import digest
from pilot.base.errors import Refused
from pilot.context.context import Context
from pilot.files.edits.edits import Delete, Edit, Missed, Replace, Write, apply_edits
from pilot.files.edits.formats import refuse_unparsable
from pilot.files.edits.losses import losses
from pilot.files.file import Change, File
from pilot.files.paths import clean_path
from pilot.files.secrets.redactor import is_secret_file
from pilot.files.text import readable

_USERS_SETTINGS = ("pilot.toml", ".pilotignore")
_MISSES_BEFORE_WHOLE_FILE = 2


class Draft:
    def __init__(self, context: Context, carried: Sequence[Change] = ()) -> None:
        self._context = context
        self._files = context.files
        self._changes = {change.path: change for change in carried}
        self._misses: Counter[str] = Counter()
        self._losses_told: set[str] = set()
        self._edits_told = len(self._files.hand_edited)
        self.unread: set[str] = set()
        """Files that the user has edited since the model saw them."""

    def read(self, path: str) -> File | None:
        return self._changes[path].after if path in self._changes else self._files.read(path)

    def text(self, path: str) -> str | None:
        return readable(self.read(path))

    def hashes(self) -> dict[str, str]:
        """Every file, with the hash of its content."""
        hashes = {path: entry.blob for path, entry in self._files.entries.items()}
        for path, change in self._changes.items():
            if change.after:
                hashes[path] = digest(change.after.data)
            else:
                hashes.pop(path, None)
        return hashes

    @property
    def is_empty(self) -> bool:
        return not self._changes and not self._files.trial_changes()

    def accessible(self, path: str) -> File | None:
        """`read`, refusing with the reason what agents may not see."""
        if is_secret_file(path):
            raise Refused(f"{path} holds secrets, so it is neither read nor written. Use ask_for_secret for a value.")
        if file := self.read(path):
            return file
        if self._files.ignores(path, self.read):
            raise Refused(f"{path} is ignored (by .gitignore or .pilotignore), so it is neither read nor written.")
        if in_the_way := next((each for each in map(str, PurePosixPath(path).parents) if self.read(each)), None):
            raise Refused(f"{in_the_way} is a file or a link, not a folder.")
        if obstacle := self._files.obstacle(path):
            raise Refused(obstacle)
        return None

    def edit(self, edits: Sequence[Edit], *, by_agent: bool = True) -> list[Change]:
        """All or nothing."""
        try:
            changes = apply_edits([self._prepared(edit) for edit in edits], self.accessible)
        except Missed as miss:
            self._misses[miss.path] += 1
            if self._misses[miss.path] < _MISSES_BEFORE_WHOLE_FILE:
                raise
            raise Refused(f"{miss}\nEdits to {miss.path} keep missing. Write the whole file instead.") from miss
        if protected := next((change.path for change in changes if change.path in _USERS_SETTINGS), None):
            raise Refused(f"{protected} holds the user's settings for Pilot, and only they may change it.")
        if by_agent:
            refuse_unparsable(changes)
            if untold := [loss for loss in losses(edits, changes) if loss not in self._losses_told]:
                self._losses_told.update(untold)
                raise Refused(f"{' '.join(untold)} Nothing was written. If you mean that, send the same again.")
        for change in changes:
            earlier = self._changes.pop(change.path, change)
            if earlier.before != change.after:
                self._changes[change.path] = Change(change.path, earlier.before, change.after)
        return changes

    def _prepared(self, edit: Edit) -> Edit:
        path = clean_path(edit.path)
        if isinstance(edit, Write | Delete) and path in self.unread:
            raise Refused(f"The user has edited {path} since you saw it. Read it again, and keep their changes.")
        restore, original = self._context.secrets.restore, self.text(path)
        if isinstance(edit, Write):
            return replace(edit, text=restore(edit.text, original))
        if isinstance(edit, Replace):
            return replace(edit, search=restore(edit.search, original), replacement=restore(edit.replacement, original))
        return edit

    def lay(self) -> None:
        """Put the draft on disk, as a trial, so that commands can run on it."""
        self._files.notice()
        self._files.begin_trial()
        if clashes := self._files.apply(list(self._changes.values())):
            for path in clashes:
                del self._changes[path]
            self.unread.update(clashes)
            raise Refused(
                f"The user has just edited the same lines of {', '.join(clashes)}. Theirs stay, and your edits to "
                "that were dropped. Read it again, then redo what is still needed."
            )
        self._changes.clear()

    def hand_edits(self) -> list[str]:
        """The files that the user has edited since this was last asked."""
        paths = list(dict.fromkeys(self._files.hand_edited[self._edits_told :]))
        self._edits_told = len(self._files.hand_edited)
        self.unread.update(paths)
        return paths

    def lift(self) -> list[Change]:
        """End any trial, and give the net changes. The disk is as it was, but for hand edits."""
        net = {change.path: change for change in (self._files.lift_trial() if self._files.on_trial else ())}
        for path, change in self._changes.items():
            # A file that the user edited after the model did keeps its own `before`, so that writing it is a merge.
            is_continuous = path in net and net[path].after == change.before
            net[path] = Change(path, net[path].before if is_continuous else change.before, change.after)
        self._changes = {path: change for path, change in sorted(net.items()) if change.before != change.after}
        return list(self._changes.values())
