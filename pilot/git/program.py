"""Runs git itself. That happens outside the sandbox, so it gets no hooks, no file-system monitor and no keys."""

import os
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pilot.base.errors import PilotError, UsageError
from pilot.shell.environment import names_like, trusted_path

if TYPE_CHECKING:
    from git import Git

# The user's identity and settings, and the way to their signing key.
_INHERITED = names_like(
    """
    HOME USER LOGNAME TMPDIR TZ LANG LANGUAGE LC_* TERM XDG_* EMAIL GIT_AUTHOR_* GIT_COMMITTER_* GIT_CONFIG_*
    GIT_EXEC_PATH GIT_TEMPLATE_DIR GIT_CEILING_DIRECTORIES GNUPGHOME GPG_TTY SSH_AUTH_SOCK SSH_ASKPASS DISPLAY
    WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS DEVELOPER_DIR SUDO_UID
    """
)
_SETTINGS = ("core.fsmonitor=", "core.safecrlf=false", "core.splitIndex=false", "log.showSignature=false")
_FIXED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
_importing = threading.Lock()


class GitFailed(PilotError):
    """Git refused, and the message has its words."""


class GitResult(NamedTuple):
    status: int
    stdout: bytes
    stderr: str


def require_git() -> None:
    if shutil.which("git") is None:
        raise UsageError("Pilot needs git, which is not on PATH. Install it, from https://git-scm.com for one.")


class GitProgram:
    def __init__(self, folder: Path, git_folder: Path | None = None) -> None:
        require_git()
        self.folder = folder
        self._location = ["-C", str(folder), *([f"--git-dir={git_folder}", "--work-tree=."] if git_folder else [])]
        self._path = trusted_path(folder) or os.defpath

    def attempt(
        self,
        *arguments: str,
        stdin: bytes = b"",
        variables: Mapping[str, str] | None = None,
        holding: int | None = None,
        finding_hooks: bool = False,
    ) -> GitResult:
        """A git `holding` a file is detached, so it finishes its write even if Pilot's process group is killed."""
        settings = _SETTINGS if finding_hooks else (*_SETTINGS, f"core.hooksPath={os.devnull}")
        given = {"PATH": self._path, **_FIXED, **(variables or {})}
        # GitPython always passes the whole environment on. It can blank a variable, and `env` then removes it.
        withheld = [name for name in os.environ if name not in given and not _INHERITED.match(name)]
        argv = ["/usr/bin/env", *_each("-u", withheld), "git", *self._location, *_each("-c", settings), *arguments]
        # From a file, so that git reads all of it even if Pilot dies.
        with tempfile.TemporaryFile() as file:
            file.write(stdin)
            file.seek(0)
            result = _git().execute(
                argv,
                istream=file,
                env=dict.fromkeys(withheld, "") | given,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=holding is not None,
                pass_fds=() if holding is None else (holding,),
            )
        return GitResult(*result)

    def run(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
        result = self.attempt(*arguments, stdin=stdin, variables=variables)
        if result.status:
            raise GitFailed(f"git {arguments[0]} failed: {' '.join(result.stderr.split())}")
        return result.stdout

    def line(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, variables=variables)).removesuffix("\n")

    def optional(self, *arguments: str) -> str | None:
        """For the queries that answer "there is none" with status 1."""
        result = self.attempt(*arguments)
        if result.status not in (0, 1):
            raise GitFailed(f"git {arguments[0]} failed: {' '.join(result.stderr.split())}")
        return None if result.status else os.fsdecode(result.stdout).removesuffix("\n")

    def records(self, *arguments: str) -> list[str]:
        """For output that `-z` has separated."""
        return os.fsdecode(self.run(*arguments)).split("\0")[:-1]

    def commit_named(self, name: str) -> str | None:
        return self.optional("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def is_set(self, setting: str, *, default: bool) -> bool:
        return self.optional("config", "--type=bool", f"--default={default}", "--get", setting) == "true"


def _each(option: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


@cache
def _git() -> "Git":
    # On import GitPython tries git out, with every key in the environment. This gives it nothing to try.
    decoy = {"GIT_PYTHON_GIT_EXECUTABLE": os.devnull, "GIT_PYTHON_REFRESH": "quiet"}
    with _importing:
        saved = {name: os.environ[name] for name in decoy if name in os.environ}
        os.environ.update(decoy)
        try:
            from git import Git
        finally:
            for name in decoy:
                del os.environ[name]
            os.environ.update(saved)
    return Git("/")
