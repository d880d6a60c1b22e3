"""Which folder a job works in."""

import re
from itertools import count
from pathlib import Path

from pilot.base.errors import UsageError
from pilot.base.paths import record_file
from pilot.project.project import enclosing_project

WORKSPACE = "workspace"
_NO_CODE = {".git", ".git-draft-by-pilot", ".pilot", ".DS_Store", ".idea", ".zed", ".vscode"}
_FILLER = {"a", "an", "the", "that", "which", "to", "of", "for", "and", "its", "in", "with", "me", "build", "make"}
_FILLER |= {"write", "create", "i", "want", "simple", "small", "app", "tool", "program", "command", "line", "python"}


def folder_for_new_app(start: Path, named: Path | None, description: str) -> Path:
    if named is None:
        words = [word for word in re.findall(r"[^\W_]+", description.casefold()) if word not in _FILLER]
        stem = "-".join(words[:3])[:40] or "app"
        candidates = (start / WORKSPACE / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
        return next(each for each in candidates if not each.exists()).resolve()
    folder = (start / named.expanduser()).resolve()
    held = {each.name for each in folder.iterdir()} if folder.is_dir() else set()
    if record_file(folder).is_file() and _holds_a_build(folder):
        raise UsageError(
            f"{folder} already holds a build. Go on with `pilot resume -C {named}`, or name another --dir."
        )
    if held - {".git", ".git-draft-by-pilot", ".pilot", ".DS_Store"} or folder.is_file():
        raise UsageError(
            f"{folder} is not empty. Name another --dir, or adopt it with `pilot init` and `pilot change`."
        )
    return folder


def _holds_a_build(folder: Path) -> bool:
    from pilot.store.record import Record

    with Record(record_file(folder), create=True) as record:
        return not record.history.is_empty


def folder_to_adopt(folder: Path) -> Path:
    if folder in (Path.home().resolve(), Path(folder.anchor)):
        raise UsageError(f"{folder} is too wide to be a project. Go into the project's folder, or name it with -C.")
    return folder


def project_or_folder(start: Path) -> Path:
    return enclosing_project(start) or folder_to_adopt(start)


def holds_code(root: Path) -> bool:
    """An editor puts its own settings into a folder as soon as it opens it."""
    return any(each.name not in _NO_CODE for each in root.iterdir())
