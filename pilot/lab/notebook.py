"""Saved experiments: one JSON file each, in a folder of their own."""

from contextlib import suppress
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from pilot.base.data import digest
from pilot.base.errors import UsageError
from pilot.base.paths import RECORD_FOLDER, settings_folder
from pilot.lab.experiment import Experiment


class Notebook:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @staticmethod
    def of(root: Path | None, exported: Path | None = None) -> "Notebook":
        """A project's experiments move with it. Others are kept with the user's settings."""
        if root is None:
            return Notebook(settings_folder() / "lab" / (digest(str(exported.resolve())) if exported else "typed"))
        folder = root / RECORD_FOLDER / "lab"
        if folder.is_symlink() or folder.parent.is_symlink():
            raise UsageError(f"{folder} lies behind a symbolic link, and Pilot writes only inside the project.")
        return Notebook(folder)

    def add(self, experiment: Experiment) -> Experiment:
        self.folder.mkdir(parents=True, exist_ok=True)
        # The page and the command line may both be adding one.
        numbers = count(max(self.numbers(), default=0) + 1)
        experiment = experiment.but(id=next(number for number in numbers if self._claim(number)))
        self.save(experiment)
        return experiment

    def save(self, experiment: Experiment) -> None:
        file = self._file(experiment.id)
        draft = file.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        draft.write_text(experiment.model_dump_json(indent=1), "utf-8")
        draft.replace(file)

    def get(self, number: int) -> Experiment:
        if number not in self.numbers():
            raise UsageError(f"There is no experiment {number}. `pilot lab --list` lists them.")
        try:
            return Experiment.model_validate_json(self._file(number).read_bytes()).but(id=number)
        except ValidationError as error:
            raise UsageError(f"{self._file(number)} is damaged. Delete it.") from error

    def latest(self, most: int | None = None) -> list[Experiment]:
        found = []
        for number in self.numbers()[::-1][:most]:
            with suppress(UsageError):
                found.append(self.get(number))
        return found

    def numbers(self) -> list[int]:
        return sorted(int(file.stem) for file in self.folder.glob("*.json") if file.stem.isdecimal())

    def _claim(self, number: int) -> bool:
        try:
            self._file(number).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def _file(self, number: int) -> Path:
        return self.folder / f"{number}.json"
