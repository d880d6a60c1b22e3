"""One working copy, for as long as it is leased."""

import os
import time
from pathlib import Path

from pilot.base.errors import PilotError, Refused
from pilot.copies.databases import outlast_tick
from pilot.copies.findings import DataChange, Findings
from pilot.copies.ignored import folders_above
from pilot.copies.installs import bring, deliver, packages_in, was_written
from pilot.copies.mirror import Mirror
from pilot.copies.plan import Plan
from pilot.copies.set_aside import SetAside
from pilot.copies.source import Source
from pilot.files.file import Change
from pilot.files.paths import locate
from pilot.shell.runner import Shell


class Copy:
    """Ask what has changed only while no command runs."""

    def __init__(self, shell: Shell, plan: Plan, mirror: Mirror, source: Source, installed: set[str]) -> None:
        self.shell = shell
        self._plan, self._site, self._mirror, self._source, self._installed = plan, plan.site, mirror, source, installed
        self._brought: dict[Path, list[str]] = {}
        for origin in plan.installable:
            self._brought[origin] = packages_in(origin)
            bring(origin, self._site.place_of(origin), self._site.inward)
        self._started = _file_time(self._site.base, after_a_tick=plan.installing or bool(plan.loans))

    def changes(self) -> list[Change]:
        """What commands did to source files."""
        return self._findings().changes()

    def data_changes(self) -> list[DataChange]:
        """What commands did to ignored, secret and large files and to databases, apart from caches and dependencies."""
        return self._findings().data_changes()

    def set_aside(self, folder: Path) -> SetAside:
        """Keeps the data changes in `folder`, beyond the lease."""
        return SetAside.keep(self.data_changes(), folder)

    def put(self, path: str, content: bytes) -> None:
        """Writes a file for commands to find. It is refused where it would land outside the copy, or under a mount."""
        folder = self._mirror.folder
        place = Path(os.path.realpath((folder / path).parent)) / Path(path).name
        if not place.is_relative_to(folder) or ".." in Path(path).parts:
            raise Refused(f"{path!r} lies outside the project.")
        inner = place.relative_to(folder).as_posix()
        borrowed = {*self._plan.lent_folders, *self._plan.dependency_paths}
        if not borrowed.isdisjoint(folders_above(inner)):
            raise Refused(f"{path!r} lies among the dependencies, or in data that is too large to copy.")
        locate(folder, inner)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.unlink(missing_ok=True)
        place.write_bytes(content)

    def keep_install(self) -> list[Path]:
        """Makes the dependencies in this copy the project's own, and names the folders that changed.

        Call it once an install has succeeded. Until then the user's are untouched.
        """
        assert self._plan.installing, "only a lease for installing holds dependencies of its own"
        site = self._site
        found = [site.project / path for path in self._findings().dependencies]
        kept = []
        for origin in dict.fromkeys([*self._brought, *found, *self._plan.installable_around]):
            place = site.place_of(origin)
            if place.is_dir() and place.resolve() == place and was_written(place, self._started):
                self._require_as_brought(origin)
                kept.append(origin)
        for origin in kept:
            deliver(site.place_of(origin), origin, site.inward.reversed(), self._started)
            self._brought[origin] = packages_in(origin)
            if origin.is_relative_to(site.project):
                self._installed.add(origin.relative_to(site.project).as_posix())
        return kept

    def _require_as_brought(self, origin: Path) -> None:
        if origin.is_symlink() or Path(os.path.realpath(origin.parent)) != origin.parent:
            raise PilotError(f"The install was not kept, as a symbolic link leads to {origin}. Run it yourself.")
        is_something_else = origin not in self._brought and origin.exists()
        if is_something_else or packages_in(origin) != self._brought.get(origin, []):
            raise PilotError(f"The install was not kept, as {origin} changed meanwhile. Run it again.")

    def _findings(self) -> Findings:
        return Findings(self._plan, self._mirror, self._source, self._started)


def _file_time(folder: Path, *, after_a_tick: bool) -> int:
    """Now, by the clock that stamps files. After a tick, it is later than everything written so far."""
    if after_a_tick:
        outlast_tick(time.time_ns() - 1)
    (folder / "started").touch()
    return (folder / "started").stat().st_ctime_ns
