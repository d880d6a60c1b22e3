"""A project's git repository. Paths are relative to the project, which may be a subfolder of it."""

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ConfigDict

from pilot.base.paths import user_ignore_file
from pilot.base.text import well_formed
from pilot.files.file import Change, File
from pilot.git.commits import Commit, commits, step_in, with_trailer
from pilot.git.entries import (
    REGULAR,
    SUBMODULE,
    Entry,
    as_stored,
    checked_out,
    index_info,
    store,
    store_bytes,
    tree_entries,
)
from pilot.git.hooks import HookFailed, Hooks
from pilot.git.index import settle_index
from pilot.git.locks import clear_own_locks, run_locking
from pilot.git.program import GitFailed, GitProgram, require_git
from pilot.git.tracked import Tracked
from pilot.shell.cleanup import remove_tree
from pilot.shell.runner import Shell
from pilot.shell.sandbox.git_layout import GitLayout

__all__ = ["GitFailed", "HookFailed", "Position", "Repository", "require_git"]

_PLACES = ("--show-toplevel", "--git-dir", "--git-common-dir")
_FALLBACK_IDENTITY = {"name": "Pilot", "email": "pilot@localhost"}
_OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}


class Position(BaseModel):
    model_config = ConfigDict(frozen=True)

    branch: str | None = None
    head: str | None = None
    operation: str | None = None


class Repository:
    def __init__(self, root: Path, layout: GitLayout) -> None:
        self.root = root
        self.top = layout.top
        self.warnings: tuple[str, ...] = ()
        """What the hooks of the last commit gave cause to report."""
        self.rewrites: list[Change] = []
        """How the pre-commit hook changed the files that it was last shown."""
        self.layout = layout
        self.git = GitProgram(layout.top, layout.folder)
        self.scope = root.relative_to(layout.top).as_posix()
        self._tracked: tuple[object, Tracked] = None, Tracked(())

    @classmethod
    def open(cls, root: Path) -> "Repository | None":
        root = root.resolve()
        git = GitProgram(root)
        if not root.is_dir():
            return None
        try:
            places = git.line("rev-parse", *_PLACES).split("\n")
        except GitFailed as error:
            if "not a git repository" in str(error) or "must be run in a work tree" in str(error):
                return None
            raise
        if len(places) != len(_PLACES):  # A folder's name holds a line break.
            places = [git.line("rev-parse", each) for each in _PLACES]
        top, folder, common = Path(places[0]), (root / places[1]).resolve(), (root / places[2]).resolve()
        return cls(root, GitLayout(top, folder, common)) if root.is_relative_to(top) else None

    @classmethod
    def create(cls, root: Path) -> "Repository":
        """Keeps a repository that `root` already has of its own."""
        root = root.resolve()
        root.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(root / ".git"):
            # Made aside and moved in, so that a kill leaves a whole repository or none.
            draft = root / ".git-draft-by-pilot"
            remove_tree(str(draft))
            GitProgram(root).run("init", "--quiet", "--initial-branch=main", str(draft))
            (draft / ".git").rename(root / ".git")
            draft.rmdir()
        repository = cls.open(root)
        if repository is None or repository.layout.top != root:
            raise GitFailed(f"{root / '.git'} is not a git repository. Mend it, or move it away.")
        return repository

    def position(self) -> Position:
        reference, head = self.layout.loose_head() or (
            self.git.optional("symbolic-ref", "--quiet", "HEAD"),
            self.git.commit_named("HEAD"),
        )
        under_way = (name for file, name in _OPERATIONS.items() if (self.layout.folder / file).exists())
        return Position(
            branch=reference and reference.removeprefix("refs/heads/"),
            head=head,
            operation=next(under_way, None),
        )

    def outer_ignore_files(self) -> list[tuple[Path, str]]:
        """Git's ignore rules from outside the project, weakest first, each with the project's path as they see it."""
        top, users = self.layout.top, self.git.optional("config", "--path", "--get", "core.excludesFile")
        general = [top / users if users else user_ignore_file(), self.layout.common / "info" / "exclude"]
        above = [folder for folder in reversed(self.root.parents) if folder.is_relative_to(top)]
        return [
            *((file, self.scope) for file in general),
            *((folder / ".gitignore", self.root.relative_to(folder).as_posix()) for folder in above),
        ]

    def tracked(self) -> Tracked:
        """What the index holds. Git is asked again only when that has been written."""
        index = self.layout.folder / "index"
        status = index.stat() if index.is_file() else None
        stamp = status and (status.st_ctime_ns, status.st_ino, status.st_size)
        if stamp != self._tracked[0]:
            self._tracked = stamp, Tracked(self.from_root(self.git.records("ls-files", "-z", "--", self.scope)))
        return self._tracked[1]

    def cleaned(self, commit: str | None, path: str, files: Iterable[File | None]) -> list[File | None]:
        """Versions of a file as git would store them on top of `commit`: through its line-end settings and filters."""
        full = self.from_top(path)
        old = tree_entries(self.git, commit, full).get(full)
        old = old if old and old.mode != SUBMODULE else None
        return [file and as_stored(self.git, store(self.git, full, file, old)) for file in files]

    def smudged(self, path: str, file: File) -> File:
        """The reverse of `cleaned`: stored content as a checkout would write it."""
        if file.mode == "link":
            return file
        entry = Entry(REGULAR, store_bytes(self.git, file.data))
        return File(checked_out(self.git, self.from_top(path), entry).data, file.mode)

    def file_at(self, commit: str | None, path: str) -> File | None:
        """The file as a checkout would write it."""
        full = self.from_top(path)
        entry = tree_entries(self.git, commit, full).get(full)
        return checked_out(self.git, full, entry) if entry and entry.mode != SUBMODULE else None

    def changed_between(self, a: str | None, b: str | None) -> list[str]:
        before, after = (tree_entries(self.git, commit, self.scope) for commit in (a, b))
        return self.from_root(path for path, entry in before.items() ^ after.items() if entry.mode != SUBMODULE)

    def is_ancestor(self, a: str | None, b: str | None) -> bool:
        """True of a commit and itself, and false of one that git no longer has."""
        if a is None or b is None:
            return a is None
        return self.git.attempt("merge-base", "--is-ancestor", "--end-of-options", a, b).status == 0

    def find_step_commit(self, step: int, since: str | None) -> str | None:
        clear_own_locks(self.layout)
        head = self.git.commit_named("HEAD")
        if head is None:
            return None
        # Another project in this repository, or on a merged branch, numbers its own steps.
        known = since and self.git.commit_named(since)
        span = f"{known}..{head}" if known else head
        found = commits(self.git, span, "--first-parent", f"--grep=^Pilot-Step: {step}$", path=self.scope)
        return next((each.sha for each in found if each.step == step), None)

    def described(self, commit: str) -> Commit:
        return commits(self.git, commit, "--max-count=1")[0]

    def tree_of(self, commit: str) -> str:
        return self.described(commit).tree

    def tree_with(self, files: Mapping[str, File | None]) -> str:
        """The tree that a commit of these contents would have."""
        head = self.position().head
        return self.tree_on(head, self._changes(files, head))

    def tree_on(self, commit: str | None, changes: Mapping[str, Entry | None]) -> str:
        with tempfile.TemporaryDirectory(prefix="pilot-") as folder:
            return self._write_tree(Path(folder, "index"), commit, changes)

    def commit(
        self,
        files: Mapping[str, File | None],
        message: str,
        step: int,
        shell: Shell,
        gives_way: Callable[[Sequence[Change]], bool] = lambda _: False,
        instead_of: str | None = None,
    ) -> str | None:
        """Commits exactly these contents on top of HEAD, whatever the working files and the user's index hold.

        If the pre-commit hook stages other contents, nothing is committed where the caller `gives_way` to those.
        The new commit takes the place of `instead_of`, which must be HEAD.
        """
        self.warnings, self.rewrites = (), []
        clear_own_locks(self.layout)
        start = self._expected(instead_of)
        changes = self._changes(files, start.head)
        if not changes:
            return None
        identity = self.identity()
        hooks = Hooks(self.git, self.layout, shell, identity)
        with tempfile.TemporaryDirectory(prefix="pilot-") as folder:
            index = Path(folder, "index")
            tree = self._write_tree(index, start.head, changes)
            message = hooks.before_commit(index, tree, with_trailer(message, step))
            if hooks.staged:
                self.rewrites = self._rewrites(index, tree, hooks.staged, changes)
        if self.rewrites and gives_way(self.rewrites):
            self.warnings = tuple(hooks.warnings)
            return None
        if step_in(message) != step:
            message = with_trailer(message, step)
        parent = self.git.commit_named(f"{instead_of}^") if instead_of else start.head
        sha = self.write_commit(tree, parent, message, identity)
        self._advance(start, sha, f"commit{' (amend)' if instead_of else ''}: {message.strip().splitlines()[0][:200]}")
        self.settle(sha, instead_of)
        hooks.after_commit()
        self.warnings = tuple(hooks.warnings)
        return sha

    def write_commit(self, tree: str, parent: str | None, message: str, identity: Mapping[str, str]) -> str:
        """No branch moves to it."""
        options = ["-p", parent] if parent else []
        if self.git.is_set("commit.gpgSign", default=False):
            options.append("--gpg-sign")
        return self.git.line("commit-tree", *options, tree, stdin=message.encode(errors="replace"), variables=identity)

    def take_off(self, commit: str, parent: str) -> None:
        """Moves the branch back from `commit`, which must be HEAD. No working file changes."""
        clear_own_locks(self.layout)
        self._advance(self._expected(commit), parent, f"reset: moving to {parent}")
        self.settle(parent, commit)

    def _expected(self, head: str | None) -> Position:
        position = self.position()
        return position.model_copy(update={"head": head}) if head else position

    def settle(self, commit: str, instead_of: str | None = None) -> None:
        """Finishes a commit that was interrupted after its branch moved. Harmless at any other time."""
        clear_own_locks(self.layout)
        settle_index(self.git, self.layout, commit, instead_of)

    def _changes(self, files: Mapping[str, File | None], head: str | None) -> dict[str, Entry | None]:
        committed = tree_entries(self.git, head, self.scope)
        submodules = {PurePosixPath(path) for path, entry in committed.items() if entry.mode == SUBMODULE}
        changes = {}
        for path, file in files.items():
            full = self.from_top(path)
            if any(PurePosixPath(full).is_relative_to(submodule) for submodule in submodules):
                raise GitFailed(f"{path} belongs to a submodule. Commit it there yourself.")
            old = committed.get(full)
            new = store(self.git, full, file, old) if file else None
            if new != old:
                changes[full] = new
        return changes

    def _rewrites(self, index: Path, tree: str, patch: bytes, changes: Mapping[str, Entry | None]) -> list[Change]:
        """Of this commit's own files. A hook's `git add -u` also stages the user's work in all the others."""
        private = {"GIT_INDEX_FILE": str(index)}
        self.git.run("apply", "--cached", "--whitespace=nowarn", stdin=patch, variables=private)
        staged = self.git.line("write-tree", variables=private)
        paths = set(self.changed_between(tree, staged)).intersection(self.from_root(changes))
        return [Change(path, self.file_at(tree, path), self.file_at(staged, path)) for path in sorted(paths)]

    def _write_tree(self, index: Path, head: str | None, changes: Mapping[str, Entry | None]) -> str:
        private = {"GIT_INDEX_FILE": str(index)}
        self.git.run("read-tree", head or "--empty", variables=private)
        any_sha = head or next((entry.sha for entry in changes.values() if entry), "")
        result = self.git.attempt(
            "update-index", "-z", "--index-info", stdin=index_info(changes, any_sha), variables=private
        )
        # Git skips a path that it dislikes, and still succeeds.
        if result.status or "Ignoring path" in result.stderr:
            raise GitFailed(f"git cannot record these files: {' '.join(result.stderr.split())}")
        return self.git.line("write-tree", variables=private)

    def _advance(self, start: Position, sha: str, reason: str) -> None:
        if self.position() != start:
            raise GitFailed("Git's HEAD moved while Pilot was committing, so nothing was committed. Resume to retry.")
        locks = [self.layout.folder / "HEAD.lock", self.layout.common / "reftable/tables.list.lock"]
        if start.branch:
            locks.append(self.layout.common / f"refs/heads/{start.branch}.lock")
        reason = well_formed(reason)
        run_locking(self.git, self.layout, locks, "update-ref", "-m", reason, "HEAD", sha, start.head or "")

    def identity(self) -> dict[str, str]:
        listed = self.git.optional("config", "-z", "--get-regexp", r"^(user|author|committer)\.(name|email)$") or ""
        settings = dict(record.partition("\n")[::2] for record in listed.split("\0"))
        identity = {}
        for role in ("author", "committer"):
            for part, fallback in _FALLBACK_IDENTITY.items():
                variable = f"GIT_{role}_{part}".upper()
                set_by_user = os.environ.get(variable) or settings.get(f"{role}.{part}") or settings.get(f"user.{part}")
                identity[variable] = set_by_user or (part == "email" and os.environ.get("EMAIL")) or fallback
        return identity

    def from_top(self, path: str) -> str:
        if "\0" in path or any(part.lower() in ("", ".", "..", ".git") for part in path.split("/")):
            raise GitFailed(f"{path!r} is not the path of a file in the project.")
        return (PurePosixPath(self.scope) / path).as_posix()

    def from_root(self, paths: Iterable[str]) -> list[str]:
        return sorted({path.removeprefix(f"{self.scope}/") for path in paths})
