"""An agent's edits, held in memory. Its reads, searches and commands see them; the user's folder does not."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from pilot.base.data import digest
from pilot.base.errors import Refused
from pilot.context.context import Context
from pilot.context.surroundings import is_beyond
from pilot.files.edits.edits import Delete, Edit, Missed, Replace, Write, apply_edits
from pilot.files.edits.formats import refuse_unparsable
from pilot.files.edits.losses import losses
from pilot.files.file import Change, File
from pilot.files.merge import Conflict, merge
from pilot.files.paths import clean_path
from pilot.files.rules import is_for_agents
from pilot.files.secrets.redactor import is_secret_file
from pilot.files.skills import SCHEME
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
        self.reached: list[str] = []
        """Files that the model has read or written, and whose folders' rules it may not have seen."""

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
        return not self.changes

    def accessible(self, path: str) -> File | None:
        """`read`, refusing with the reason what agents may not see."""
        if path.startswith(SCHEME):
            raise Refused(f"{path} belongs to a skill, which can only be read.")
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

    def to_read(self, written_path: str) -> tuple[str, File | None]:
        """`accessible`, for all that an agent may read: also the rest of the repository, skills and attachments."""
        if attached := self._context.attachments.file(written_path):
            return written_path, attached
        around = self._context.surroundings
        path = around.path(written_path)
        if is_beyond(path) or (is_for_agents(path) and not self.read(path) and self._files.ignores(path, self.read)):
            return path, around.read(path)[1]
        if file := self.accessible(path):
            self.reached.append(path)
        return path, file

    def edit(self, edits: Sequence[Edit], *, by_agent: bool = True) -> list[Change]:
        """All or nothing."""
        try:
            changes = apply_edits([self._prepared(edit) for edit in edits], self.accessible)
        except Missed as miss:
            self._misses[miss.path] += 1
            if self._misses[miss.path] < _MISSES_BEFORE_WHOLE_FILE:
                raise
            raise Refused(f"{miss}\nEdits to {miss.path} keep missing. Write the whole file instead.") from miss
        _refuse_settings(changes)
        if by_agent:
            refuse_unparsable(changes)
            if untold := [loss for loss in losses(edits, changes) if loss not in self._losses_told]:
                self._losses_told.update(untold)
                raise Refused(f"{' '.join(untold)} Nothing was written. If you mean that, send the same again.")
        self._add(changes)
        return changes

    def copy_in(self, file: File, to: str) -> str:
        path = clean_path(to)
        change = Change(path, self.accessible(path), file)
        _refuse_settings([change])
        self._refuse_unread(path)
        if b"[[REDACTED:" in file.data:
            raise Refused("It holds a secret, so it is not copied.")
        self._add([change])
        return path

    def _prepared(self, edit: Edit) -> Edit:
        path = clean_path(edit.path)
        if isinstance(edit, Write | Delete):
            self._refuse_unread(path)
        restore, original = self._context.secrets.restore, self.text(path)
        if isinstance(edit, Write):
            return replace(edit, text=restore(edit.text, original))
        if isinstance(edit, Replace):
            return replace(edit, search=restore(edit.search, original), replacement=restore(edit.replacement, original))
        return edit

    def _refuse_unread(self, path: str) -> None:
        """Whatever replaces the whole file would take the user's edit with it."""
        if path in self.unread:
            raise Refused(f"The user has edited {path} since you saw it. Read it again, and keep their changes.")

    def hand_edits(self) -> list[str]:
        """The files that the user has edited since this was last asked."""
        paths = list(dict.fromkeys(self._files.hand_edited[self._edits_told :]))
        self._edits_told = len(self._files.hand_edited)
        self.unread.update(paths)
        return paths

    @property
    def changes(self) -> list[Change]:
        """A file that the user has edited since the model did keeps its own `before`, so that writing it is a merge."""
        return [change for _, change in sorted(self._changes.items()) if change.before != change.after]

    @property
    def tree(self) -> str:
        return self._files.with_changes(self.changes)

    def catch_up_with_user(self) -> None:
        """Merge in what they have edited, so that commands run on both."""
        self._files.notice()
        clashes = []
        for path, change in list(self._changes.items()):
            present = self._files.read(path)
            try:
                if change.after and self._is_in_the_users_way(path):
                    raise Conflict("one side made a file where the other made a folder")
                self._changes[path] = Change(path, present, merge(change.before, present, change.after))
            except Conflict:
                del self._changes[path]
                clashes.append(path)
        if clashes:
            self.unread.update(clashes)
            raise Refused(
                f"The user has just edited the same lines of {', '.join(clashes)}. Theirs stay, and your edits to "
                "that were dropped. Read it again, then redo what is still needed."
            )

    def _is_in_the_users_way(self, path: str) -> bool:
        nested = (
            each for each in self._files.hand_edited if each.startswith(f"{path}/") or path.startswith(f"{each}/")
        )
        return any(map(self.read, nested))

    def take(self, changes: Sequence[Change]) -> list[str]:
        """Keep what a command has changed. Says why, for each change that cannot be kept."""
        self.unread.update(self._files.hand_edited[self._edits_told :])
        refusals = []
        for change in changes:
            try:
                _refuse_settings([change])
                self._refuse_unread(change.path)
                self._add([replace(change, after=self._with_secrets_restored(change))])
            except Refused as refusal:
                refusals.append(f"The change to {change.path} was not kept. {refusal}")
        return refusals

    def _with_secrets_restored(self, change: Change) -> File | None:
        """A command may write back what it was shown, placeholders included."""
        if change.after is None or b"[[REDACTED:" not in change.after.data:
            return change.after
        before, after = (
            file.data.decode(errors="surrogateescape") if file else "" for file in (change.before, change.after)
        )
        return replace(change.after, data=self._context.secrets.restore(after, before).encode(errors="surrogateescape"))

    def _add(self, changes: Sequence[Change]) -> None:
        for change in changes:
            self.reached.append(change.path)
            earlier = self._changes.pop(change.path, change)
            if earlier.before != change.after:
                self._changes[change.path] = Change(change.path, earlier.before, change.after)


def _refuse_settings(changes: Sequence[Change]) -> None:
    if protected := next((change.path for change in changes if change.path in _USERS_SETTINGS), None):
        raise Refused(f"{protected} holds the user's settings for Pilot, and only they may change it.")
