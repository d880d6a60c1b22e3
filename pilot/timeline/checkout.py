"""Writes a snapshot into an empty folder. Its paths, modes and links may come from a stranger."""

import os
from contextlib import suppress
from pathlib import Path

from pilot.base.errors import Refused, UsageError
from pilot.files.file import File
from pilot.files.paths import locate
from pilot.shell.cleanup import remove_tree
from pilot.store.content import Content, Tree


def rebuild(content: Content, tree: Tree, folder: Path) -> None:
    """All of the files or none."""
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder. Name a new one, so that nothing is overwritten.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Links come last, so that no file can be written through one, however the disk folds names.
        for path, entry in sorted(tree.items(), key=lambda item: (item[1].mode == "link", item[0])):
            _write(folder, path, File(content.blob(entry.blob), entry.mode))
    except BaseException:
        for written in folder.iterdir():
            remove_tree(str(written))
        if not existed:
            with suppress(OSError):
                folder.rmdir()
        raise


def _write(folder: Path, path: str, file: File) -> None:
    if file.mode != "link" and file.mode not in range(0o1000):
        raise _unsafe(path, "has a mode that no snapshot has")
    try:
        place = locate(folder, path)
        place.parent.mkdir(parents=True, exist_ok=True)
        if file.mode == "link":
            os.symlink(file.data, os.fsencode(place))  # noqa: PTH211 (Path would normalise the target)
            return
        with place.open("xb") as stream:
            stream.write(file.data)
            os.fchmod(stream.fileno(), file.mode)
    except (Refused, ValueError) as error:
        raise _unsafe(path, "is no safe place for a project's file") from error
    except (FileExistsError, NotADirectoryError) as error:
        raise _unsafe(path, "clashes with another of its paths") from error


def _unsafe(path: str, why: str) -> UsageError:
    return UsageError(f"Nothing was written: the record's {path[:200]!r} {why}.")


def outward_links(tree: Tree, folder: Path) -> list[str]:
    root = folder.resolve()
    links = (path for path, entry in sorted(tree.items()) if entry.mode == "link")
    return [path for path in links if not Path(os.path.realpath(root / path)).is_relative_to(root)]
