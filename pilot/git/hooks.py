"""Runs the user's commit hooks in the sandbox, showing them the commit that is about to be made."""

import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from pilot.base.errors import PilotError
from pilot.git.program import GitProgram
from pilot.shell.runner import Outcome, Shell
from pilot.shell.sandbox.git_layout import GitLayout

_BEFORE = ("pre-commit", "prepare-commit-msg", "commit-msg")
_AFTER = "post-commit"
_SECONDS = 900
_LONGEST_MESSAGE = 2**20
_LONGEST_PATCH = 2**28


class HookFailed(PilotError):
    def __init__(self, hook: str, output: str) -> None:
        super().__init__(f"Git's {hook} hook refused the commit. Mend what it reports, then resume.")
        self.hook = hook
        self.output = output


class Hooks:
    def __init__(self, git: GitProgram, layout: GitLayout, shell: Shell, identity: Mapping[str, str]) -> None:
        self._git, self._layout, self._shell, self._identity = git, layout, shell, identity
        named = git.attempt("rev-parse", "--git-path", "hooks", finding_hooks=True).stdout
        self._folder = Path(os.path.normpath(layout.top / os.fsdecode(named).removesuffix("\n")))
        self.warnings: list[str] = []
        self.staged = b""
        """What the hooks staged, as a patch on the tree that they were shown."""

    def before_commit(self, index: Path, tree: str, message: str) -> str:
        """Returns the message as the hooks left it."""
        if not any(map(self._exists, _BEFORE)):
            return message
        with self._shell.scratch() as scratch:
            variables = self._stage(index, scratch)
            file = scratch / "COMMIT_EDITMSG"
            with file.open("xb") as opened:
                opened.write(message.encode(errors="replace"))
            for hook, arguments in zip(_BEFORE, ([], [str(file), "message"], [str(file)]), strict=True):
                if self._exists(hook) and not (outcome := self._run(hook, arguments, variables)).ok:
                    overdue = f"\nStopped after {_SECONDS} seconds." if outcome.timed_out else ""
                    raise HookFailed(hook, outcome.output + overdue)
            if self._exists("pre-commit"):
                self.staged = self._staged(tree, scratch / "staged.patch", variables)
            return _read_back(file, _LONGEST_MESSAGE, "commit-msg").decode(errors="replace")

    def _staged(self, tree: str, patch: Path, variables: Mapping[str, str]) -> bytes:
        """The hook could write anything to that index, so it is read inside the sandbox."""
        command = ["git", "diff-index", "--cached", "--binary", "--diff-filter=M", f"--output={patch}", tree, "--"]
        outcome = self._shell.run(command, timeout=_SECONDS, cwd=self._layout.top, variables=variables)
        if not outcome.ok:
            self.warnings.append(f"What the pre-commit hook staged cannot be read: {outcome.output.strip()}")
        return _read_back(patch, _LONGEST_PATCH, "pre-commit") if outcome.ok else b""

    def after_commit(self) -> None:
        """As in git, this hook cannot fail the commit."""
        if self._exists(_AFTER) and not (outcome := self._run(_AFTER, [], {})).ok:
            self.warnings.append(f"Git's {_AFTER} hook failed: {outcome.output.strip()}")

    def _exists(self, hook: str) -> bool:
        return os.access(self._folder / hook, os.X_OK) and (self._folder / hook).is_file()

    def _stage(self, index: Path, scratch: Path) -> dict[str, str]:
        """A copy of the index, and somewhere to put objects: hooks that run `git add` or `write-tree` need both."""
        self._git.attempt(
            "update-index", "-q", "--ignore-submodules", "--refresh", variables={"GIT_INDEX_FILE": str(index)}
        )
        with index.open("rb") as source, (scratch / "index").open("xb") as copy:
            shutil.copyfileobj(source, copy)
        # Git rereads the files that are as new as the index, and only those.
        os.utime(scratch / "index", ns=(0, index.stat().st_mtime_ns), follow_symlinks=False)
        (scratch / "objects/info").mkdir(parents=True)
        with (scratch / "objects/info/alternates").open("xb") as alternates:
            alternates.write(os.fsencode(self._layout.common / "objects") + b"\n")
        return {"GIT_INDEX_FILE": str(scratch / "index"), "GIT_OBJECT_DIRECTORY": str(scratch / "objects")}

    def _run(self, hook: str, arguments: list[str], variables: Mapping[str, str]) -> Outcome:
        program = self._folder / hook
        # Where commands can write, a link may be theirs, and must not open up what it points to.
        is_users = not program.is_relative_to(self._shell.root) or program.is_relative_to(self._layout.common)
        outcome = self._shell.run(
            [str(program), *arguments],
            timeout=_SECONDS,
            cwd=self._layout.top,
            variables={**self._identity, **variables, "GIT_EDITOR": ":"},
            readable=[self._folder, program.resolve()] if is_users else [],
        )
        self.warnings += outcome.warnings
        return outcome


def _read_back(file: Path, most: int, hook: str) -> bytes:
    """A hook could leave a link here, to have Pilot read what the hook may not."""
    try:
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            if stat.S_ISREG(os.fstat(opened.fileno()).st_mode):
                return opened.read(most)
    except OSError as error:
        raise HookFailed(hook, f"{file.name} cannot be read back: {error.strerror}.") from error
    raise HookFailed(hook, f"{file.name} is no longer a file.")
