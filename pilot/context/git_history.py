"""Git's log and diffs as an agent sees them: bounded, redacted, and without the files that it may not read."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pilot.base.errors import Refused
from pilot.base.text import clipped, counted, one_line
from pilot.codemap.generated import is_generated
from pilot.context.files import Files
from pilot.context.journal import Journal
from pilot.files.file import Change
from pilot.files.hunks import unified
from pilot.files.secrets.files import is_secret_file
from pilot.files.secrets.mask import Mask
from pilot.git import reading
from pilot.git.commits import without_trailer
from pilot.git.repository import GitFailed, Repository

_MOST_COMMITS = 30
_MOST_FILES = 40
_MOST_CHARACTERS = 16_000
_MESSAGE_CHARACTERS = 2000


class GitHistory:
    def __init__(self, journal: Journal, files: Files) -> None:
        self._journal = journal
        self._files = files

    def log(self, revision: str, path: str) -> str:
        return self._read("log", self._log, revision, path)

    def diff(self, revision: str, path: str) -> str:
        return self._read("diff", self._diff, revision, path)

    def _read(self, name: str, look: Callable[[Repository, str, str], str], revision: str, path: str) -> str:
        session = self._journal.session

        def redacted() -> str:
            repository = session.project.repository
            if repository is None or repository.position().head is None:
                raise Refused("This project has no commits in git.")
            if path and self._is_hidden(path):
                raise Refused(f"{path} is secret or ignored, so its history is not shown.")
            try:
                return session.redact(look(repository, revision, path))
            except GitFailed as failure:
                raise Refused(session.redact(str(failure))) from failure

        return self._journal.once("read", ["git", name, revision, path], redacted, str)

    def _is_hidden(self, path: str) -> bool:
        return is_secret_file(path) or self._files.ignores(path, self._files.read)

    def _log(self, repository: Repository, revision: str, path: str) -> str:
        found = reading.log(repository, *_ends(repository, revision or "HEAD"), path, _MOST_COMMITS + 1)
        redact = self._journal.session.redact
        lines = [f"{c.sha[:10]} {c.date[:10]} {one_line(redact(f'{c.author}: {c.subject}'), 160)}" for c in found]
        if len(found) > _MOST_COMMITS:
            lines[-1] = f"… older ones follow from {found[-1].sha[:10]}"
        return "\n".join(lines) or "There are no such commits."

    def _diff(self, repository: Repository, revision: str, path: str) -> str:
        if not revision:
            return self._uncommitted(repository, path)
        since, until = _ends(repository, revision)
        heading = ""
        if since is None:
            commit = repository.described(until)
            since = commit.parents[0] if commit.parents else None
            message = clipped(self._journal.session.redact(without_trailer(commit.message)), _MESSAGE_CHARACTERS)
            heading = f"{until[:10]} {commit.date[:10]} {commit.author}\n{message.strip()}\n\n"
        elif "..." in revision:
            since = reading.parting(repository, since, until)
        before, after = (reading.entries_at(repository, commit, path) for commit in (since, until))

        def change(name: str) -> Change | None:
            entries = before.get(name), after.get(name)
            is_small = reading.are_small(repository, entries)
            return Change(name, *map(partial(reading.content, repository), entries)) if is_small else None

        return heading + self._shown(sorted({name for name, _ in before.items() ^ after.items()}), change)

    def _uncommitted(self, repository: Repository, path: str) -> str:
        head, present = reading.resolved(repository, "HEAD"), self._files.entries
        before = reading.entries_at(repository, head, path)
        new = (name for name in present if name not in before and f"{name}/".startswith(f"{path}/" if path else ""))

        def change(name: str) -> Change | None:
            # A file that is there and not in the snapshot is too large, or a database.
            is_left_out = name not in present and (repository.root / name).exists()
            if is_left_out or not reading.are_small(repository, [before.get(name)]):
                return None
            return Change(name, repository.file_at(head, name), self._files.read(name))

        return self._shown(sorted({*reading.uncommitted(repository, path), *new}), change)

    def _shown(self, paths: Sequence[str], change: Callable[[str], Change | None]) -> str:
        parts: list[str] = []
        room = _MOST_CHARACTERS
        for number, text in enumerate(self._diffs(paths[:_MOST_FILES], change)):
            if number and len(text) > room:
                break
            parts.append(clipped(text, room))
            room -= len(parts[-1])
        if rest := paths[len(parts) :]:
            parts.append(f"… and {counted(len(rest), 'more file')}; ask by path: {one_line(', '.join(rest), 2000)}")
        return "".join(parts) or "Nothing differs."

    def _diffs(self, paths: Sequence[str], change: Callable[[str], Change | None]) -> Iterator[str]:
        # Whole files are masked, since a hunk may show too little of a key for it to be known as one.
        mask = Mask(lambda: self._journal.session.redactor.secrets)
        for path in paths:
            if self._is_hidden(path):
                yield f"{path}: secret or ignored, so not shown\n"
            elif is_generated(path) or (found := change(path)) is None:
                yield f"{path}: generated or large, so not shown\n"
            else:
                yield unified([Change(path, *(file and mask.file(file) for file in (found.before, found.after)))])


def _ends(repository: Repository, revision: str) -> tuple[str | None, str]:
    first, dots, last = revision.replace("...", "..", 1).partition("..")
    if not dots:
        return None, reading.resolved(repository, first)
    return reading.resolved(repository, first or "HEAD"), reading.resolved(repository, last or "HEAD")
