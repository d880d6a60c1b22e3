"""Turns a working copy of the app's previous version into the new one, and leaves its data where it lies."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict

from pilot.base.data import Data
from pilot.base.errors import PilotError, Refused
from pilot.checks.environment import Unrunnable
from pilot.copies.kinds import DataPaths
from pilot.copies.source import Source
from pilot.files.file import PLAIN
from pilot.files.paths import locate
from pilot.shell.cleanup import remove_tree


class NewFile(Data):
    """A file as the new version has it. Without content, the new version lacks it."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    path: str
    content: bytes | None = None
    mode: int | Literal["link"] = PLAIN


def difference(previous: Source, source: Source, data_paths: Sequence[str]) -> tuple[NewFile, ...]:
    """What goes comes first, since a file may take the place of a folder."""
    data = DataPaths(data_paths)
    files = [NewFile(path=path) for path in previous.tree if path not in source.tree and path not in data]
    for path, entry in source.tree.items():
        if previous.tree.get(path) != entry and path not in data:
            if (file := source.read(entry)) is None:
                raise PilotError(f"No working copy can hold {path[:200]!r}: the record is damaged.")
            files.append(NewFile(path=path, content=file.data, mode=file.mode))
    return tuple(files)


def upgrade(folder: Path, files: Sequence[NewFile]) -> None:
    """Nothing may be running in the folder."""
    for file in files:
        try:
            place(folder, file)
        except (OSError, Refused) as error:
            raise Unrunnable(
                f"The new version's {file.path} cannot be put over what the previous version wrote ({error}). "
                "Keep the app's data apart from its code."
            ) from error


def place(folder: Path, file: NewFile) -> None:
    """Never writes through a link."""
    target = locate(folder, file.path)
    if target.is_dir() and not target.is_symlink():
        remove_tree(str(target))
    target.unlink(missing_ok=True)
    if file.content is None:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if file.mode == "link":
        target.symlink_to(os.fsdecode(file.content))
    else:
        target.write_bytes(file.content)
        target.chmod(file.mode & 0o777)
