"""Lends out a project's working copies. They lie in the cache folder, and each is reused by whoever finds it free."""

import fcntl
import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from pilot.base.data import Entry
from pilot.base.errors import PilotError
from pilot.copies.copy import Copy
from pilot.copies.kinds import DataPaths, is_plain_name
from pilot.copies.mirror import Link, Mirror, Text
from pilot.copies.plan import Plan
from pilot.copies.site import Site, outermost
from pilot.copies.source import Source
from pilot.shell.cleanup import remove_tree
from pilot.shell.runner import Shell
from pilot.shell.sandbox.bubblewrap import can_layer


class Copies:
    """`shell` is the one for the user's own folder. Any thread may take a lease."""

    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self._is_mounted = shell.sandbox.kind == "bubblewrap"
        self._folder = shell.folders.copies
        self._mirrors: dict[Path, Mirror] = {}
        self._installed: set[str] = set()
        """Dependency folders that are younger than a source may be."""
        self._probing = threading.Lock()

    def describe(self) -> str:
        """The one line that tells the user what holds."""
        if self.shell.sandbox.kind == "none":
            copy = (
                "they run in a copy of the project, but its dependencies and ignored data too large to copy "
                "are your own, and a write to those is real"
            )
        elif self._can_layer:
            copy = "your folder and .git stay as they are"
        else:
            copy = "your folder and .git stay as they are; ignored data too large to copy is read-only"
        return self.shell.sandbox.describe(copy)

    @contextmanager
    def lease(self, source: Source, *, installing: bool = False, without: Sequence[str] = ()) -> Iterator[Copy]:
        """A copy that holds `source`, and nothing that an earlier lease left.

        With `installing`, its dependencies can be changed, and `Copy.keep_install` makes them the project's.
        `without` names files and folders to leave out, or patterns for them.
        """
        with ExitStack() as stack:
            try:
                self._folder.mkdir(exist_ok=True)
                if installing:
                    fcntl.flock(stack.enter_context((self._folder / "installing").open("a")), fcntl.LOCK_EX)
                base, lock = self._take_free(stack)
                copy = self._prepared(base, lock, source, installing, DataPaths(without))
            except OSError as error:
                raise PilotError(
                    f"No working copy could be made in {self._folder}: {error}. "
                    "Make room there, or set XDG_CACHE_HOME to another folder."
                ) from error
            with closing(copy.shell):
                yield copy

    @property
    def _can_layer(self) -> bool:
        with self._probing:
            return self._probed

    @cached_property
    def _probed(self) -> bool:
        shell = self.shell
        return self._is_mounted and can_layer(shell.sandbox.program, shell.project, shell.folders.scratch)

    def _take_free(self, stack: ExitStack) -> tuple[Path, int]:
        """The lock goes when its last holder does, however that ends."""
        for number in itertools.count(1):
            base = self._folder / f"{'mounted' if self._is_mounted else 'linked'}-{number}"
            base.mkdir(exist_ok=True)
            lock = os.open(base / "lock", os.O_RDONLY | os.O_CREAT, 0o600)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(lock)
            else:
                stack.callback(os.close, lock)
                break
        return base, lock

    def _prepared(self, base: Path, lock: int, source: Source, installing: bool, omitted: DataPaths) -> Copy:
        project, sandbox = self.shell.project, self.shell.sandbox
        top = project if self._is_mounted else outermost(project)
        environment = self.shell.python_environment(installing=installing)
        near = (project, *self.shell.around, top)
        is_outside = environment is not None and not any(map(environment.is_relative_to, near))
        site = Site(project, top, base, self._is_mounted, environment if is_outside else None)
        plan = Plan(site, installing, self._can_layer, sandbox.kind == "none", self.shell.around)
        plan.fill(source, [*source.beside, *self._installed.copy()], omitted, sandbox.access.hidden)

        def content(path: str, entry: Entry) -> Text | Link:
            file = source.read(entry)
            if file is None or not _is_safe(path, entry):
                raise PilotError(f"No working copy can hold {path[:200]!r}: the record is damaged, or not Pilot's own.")
            return site.link(path, os.fsdecode(file.data)) if file.mode == "link" else Text(file.data, file.mode)

        self._mirror(site.tree, base / "around").make(plan.around, content)
        mirror = self._mirror(site.folder, base / "inside")
        mirror.make(plan.inside, content)
        remove_tree(str(site.layers))
        for layer in filter(None, (mount.layer for mount in plan.mounts)):
            layer.mkdir(parents=True)
        return Copy(self.shell.within(plan.view(lock)), plan, mirror, source, self._installed)

    def _mirror(self, folder: Path, memory: Path) -> Mirror:
        if memory not in self._mirrors or self._mirrors[memory].folder != folder:
            self._mirrors[memory] = Mirror(folder, memory)
        return self._mirrors[memory]


def _is_safe(path: str, entry: Entry) -> bool:
    """A snapshot may come from a stranger's record."""
    return (entry.mode == "link" or entry.mode in range(0o1000)) and all(map(is_plain_name, path.split("/")))
