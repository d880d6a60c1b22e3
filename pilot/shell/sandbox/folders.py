"""The folders that Pilot keeps for one project's commands, outside the project."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pilot.base.errors import PilotError
from pilot.base.paths import cache_folder
from pilot.shell.cleanup import remove_tree
from pilot.shell.environment import base_python
from pilot.shell.sandbox.grants import project_key


class Folders:
    def __init__(self, root: Path) -> None:
        self.base = cache_folder().resolve() / "projects" / project_key(root)
        self.home = self.base / "home"
        self.scratch = self.base / "scratch"
        self.programs = self.base / "bin"
        self.copies = self.base / "copies"
        self.displaced = self.base / "displaced"
        try:
            self.base.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.home, self.scratch, self.programs):
                folder.mkdir(exist_ok=True)
        except OSError as error:
            raise PilotError(
                f"Cannot create {self.base}: {error.strerror}. Set XDG_CACHE_HOME to a folder that you can write."
            ) from error

    def link_into_home(self, paths: Iterable[Path]) -> None:
        """Lets tools find, in the commands' own home folder, the parts of the user's that they may use."""
        user_home = Path.home()
        for path in sorted(paths):
            if not path.is_relative_to(user_home) or path == user_home:
                continue
            link = self.home / path.relative_to(user_home)
            # Commands write here too, so a parent may lead anywhere.
            with suppress(OSError, RuntimeError):
                if link.parent.resolve() == link.parent:
                    link.parent.mkdir(parents=True, exist_ok=True)
                    if link.exists() and not link.is_symlink():
                        link.rename(link.with_name(f"{link.name}.replaced"))
                    link.symlink_to(path)

    def supply_python(self, search_path: str) -> None:
        """Many systems have no `python`, and some have no `python3` but Pilot's."""
        interpreter = shutil.which("python3", path=search_path) or str(base_python())
        script = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(interpreter)} "$@"\n')
        for name in ("python", "python3"):
            program = self.programs / name
            if not program.exists() or program.read_bytes() != script:
                with tempfile.NamedTemporaryFile(dir=self.programs, delete=False) as draft:
                    draft.write(script)
                Path(draft.name).chmod(0o755)
                Path(draft.name).replace(program)

    def sweep_scratch(self) -> None:
        """Removes the scratch folders of Pilots that were killed."""
        for folder in self.scratch.iterdir():
            owner = folder.name.partition("-")[0]
            if owner.isdecimal() and not _is_alive(int(owner)):
                remove_tree(str(folder))


@contextmanager
def temporary_folder(parent: Path | None, prefix: str) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent)).resolve()
    try:
        yield folder
    finally:
        remove_tree(str(folder))


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True
