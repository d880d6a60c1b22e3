"""A copy of someone's repository, kept in the cache to ask questions about."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from pilot.base.data import digest
from pilot.base.errors import PilotError, UsageError
from pilot.base.paths import RECORD_FOLDER, SETTINGS_FILE, cache_folder
from pilot.git.repository import require_git

_URL = re.compile(r"(?:https?|ssh|git|file)://\S+|[\w.-]+@[\w.-]+:\S+")
_SECONDS = 600


def url_in(question: str) -> str | None:
    """Only at its start: a later address may be what the question is about, and not where to look."""
    found = _URL.match(question.strip())
    return found[0].rstrip(".,:;?") if found else None


def cached_clone(url: str) -> Path:
    """The files at the remote's HEAD. They are fetched again only when that has moved."""
    if not _URL.fullmatch(url) or url.startswith("-"):
        raise UsageError(f"{url!r} is not a git URL. It should start with https://, ssh://, file:// or user@host:.")
    require_git()
    folder = cache_folder() / "clones" / digest(url)
    stamp = folder / RECORD_FOLDER / "head"
    try:
        head = _git("ls-remote", "--", url, "HEAD")
    except PilotError:
        if not stamp.is_file():
            raise
        return folder
    if not stamp.is_file() or stamp.read_text() != head:
        _replace_files(url, folder)
        stamp.write_text(head)
    return folder


def _replace_files(url: str, folder: Path) -> None:
    (folder / RECORD_FOLDER).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        _git("clone", "--quiet", "--depth=1", "--", url, str(new))
        old.mkdir()
        for entry in list(folder.iterdir()):
            if entry.name != RECORD_FOLDER:
                shutil.move(entry, old)
        # A stranger's record and settings must not pass for the user's.
        for entry in list(new.iterdir()):
            if entry.name.lower() not in (".git", RECORD_FOLDER, SETTINGS_FILE):
                entry.rename(folder / entry.name)


def _git(*words: str) -> str:
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1"}
    try:
        ran = subprocess.run(
            ["git", *words], env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise PilotError(
            f"git did not fetch the repository within {_SECONDS} s. Clone it yourself, and use -C."
        ) from error
    if ran.returncode:
        cause = ran.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise PilotError(f"git cannot fetch the repository ({cause}). Check the URL and your access to it.")
    return ran.stdout.decode(errors="replace")
