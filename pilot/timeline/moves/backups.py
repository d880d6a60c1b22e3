"""Copies the app's data aside before a move, since older code may not understand it."""

import json
import shutil
from glob import glob
from pathlib import Path

from pilot.base.data import to_json
from pilot.base.errors import PilotError
from pilot.base.paths import RECORD_FOLDER
from pilot.project.project import Project
from pilot.store.tables import Step

# A move can lead to a time before the plan declared them, and the data is still there.
_DECLARED = "data paths"


def back_up_data(project: Project, step: Step) -> Path | None:
    root, history = project.root, project.record.history
    stack = project.record.content.state(step.state).stack
    declared = sorted({*stack.data_paths, *json.loads(history.fact(_DECLARED) or "[]")})
    if not declared:
        return None
    history.set_fact(_DECLARED, to_json(declared))
    found = [each for path in declared for each in (path, *glob(path, root_dir=root, recursive=True))]  # noqa: PTH207
    places = [place for path in dict.fromkeys(found) if _is_data(root, place := (root / path).resolve())]
    backup = root / RECORD_FOLDER / "backups" / f"step-{step.id}"
    while backup.exists() or backup.is_symlink():
        backup = backup.with_name(backup.name + "+")
    try:
        for place in places:
            _copy(place, backup / place.relative_to(root))
    except OSError as error:
        shutil.rmtree(backup, ignore_errors=True)
        raise PilotError(f"Nothing was changed: the app's data cannot be backed up ({error}).") from error
    return backup if places else None


def _is_data(root: Path, place: Path) -> bool:
    return root in place.parents and RECORD_FOLDER not in place.relative_to(root).parts and place.exists()


def _copy(place: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if place.is_dir():
        shutil.copytree(place, copy, symlinks=True, dirs_exist_ok=True, copy_function=_copy_plain_file)
        return
    # A SQLite database keeps its latest changes in a file beside it.
    for suffix in ("", "-wal", "-journal"):
        _copy_plain_file(f"{place}{suffix}", f"{copy}{suffix}")


def _copy_plain_file(source: str, target: str) -> None:
    """Sockets and pipes hold no data."""
    if Path(source).is_file():
        shutil.copy2(source, target)
