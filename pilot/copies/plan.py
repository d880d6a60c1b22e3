"""Works out what a copy must hold for one lease, and what must be mounted in it."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pilot.copies.databases import version_of
from pilot.copies.dependencies import stand_in
from pilot.copies.ignored import Inventory, Stocktaking, folders_above
from pilot.copies.kinds import PACKAGE_CACHES, DataPaths, is_dependencies, is_environment, is_plain_name
from pilot.copies.mirror import APART, FOLDER, Copied, Link, Text, Want
from pilot.copies.repository import stand_in_repository
from pilot.copies.site import Site
from pilot.copies.source import Source
from pilot.shell.sandbox.access import Mount
from pilot.shell.sandbox.git_layout import find_layout
from pilot.shell.view import View


@dataclass
class Plan:
    site: Site
    installing: bool
    can_layer: bool
    can_install_around: bool
    """Whether an install may change the dependencies of the workspace that holds the project."""
    above: Sequence[Path]
    """The folders of the repository or workspace that holds the project."""
    inside: dict[str, Want] = field(default_factory=dict)
    around: dict[str, Want] = field(default_factory=dict)
    """What stands for the folders around the project, by paths from the site's tree."""
    mounts: list[Mount] = field(default_factory=list)
    layers: dict[Path, str] = field(default_factory=dict)
    """The folders that take writes to lent data, each with the path in the project that it covers."""
    lent_folders: list[str] = field(default_factory=list)
    loans: list[str] = field(default_factory=list)
    """The files and folders that are too large to copy."""
    dependencies: list[Path] = field(default_factory=list)
    installable: list[Path] = field(default_factory=list)
    """The dependencies that the lease gets a real copy of."""

    def fill(self, source: Source, beside: Collection[str], omitted: DataPaths, hidden: Iterable[Path]) -> None:
        site, tree = self.site, source.tree
        self.inside = {path: entry for path, entry in tree.items() if path not in omitted} if omitted else dict(tree)
        folders = {path.rpartition("/")[0] for path in self.inside}
        folders.update(above for folder in list(folders) for above in folders_above(folder))
        stock, copied = Stocktaking(site.project, self.inside, folders, omitted, set(map(str, hidden))).take(beside)
        self._add_data(stock, copied)
        if omitted:
            self._keep_folders_of([path.rstrip("/") for path in (*tree, *beside)], omitted)
        for path in stock.dependencies:
            self._add_dependencies(site.project / path, path, self.inside)
        if site.outside_environment:
            self._add_dependencies(site.outside_environment, site.place_of(site.outside_environment).name, self.around)
        if site.is_mounted:
            self._mount_copy()
        else:
            self._imitate_surroundings()

    def _keep_folders_of(self, paths: Iterable[str], omitted: DataPaths) -> None:
        """An app may count on the folder that its data lies in."""
        for folder in {path.rpartition("/")[0] for path in paths if path not in self.inside and path in omitted}:
            is_free = all(self.inside.get(each, FOLDER) == FOLDER for each in (folder, *folders_above(folder)))
            if folder and is_free and folder not in omitted and all(map(is_plain_name, folder.split("/"))):
                self.inside[folder] = FOLDER

    def _add_data(self, stock: Inventory, copied: Collection[str]) -> None:
        site = self.site
        self.inside |= dict.fromkeys(stock.folders, FOLDER)
        self.loans = [*stock.lent_folders, *(path for path in stock.sizes if path not in copied)]
        for path in stock.links:
            with suppress(OSError):
                self.inside[path] = site.link(path, os.readlink(f"{site.project}/{path}"))
        for path in stock.sizes:
            if path not in copied:
                self.inside[path] = Link(f"{site.lender}/{path}", is_loan=True)
            elif version := version_of(origin := f"{site.project}/{path}"):
                self.inside[path] = Copied(origin, version)
        if site.is_mounted and len(copied) < len(stock.sizes):
            self._lend(site.project, site.lender, covering="")
        for path in stock.lent_folders:
            self.lent_folders.append(path)
            self.inside[path] = FOLDER if site.is_mounted else Link(f"{site.lender}/{path}", is_loan=True)
            if site.is_mounted:
                self._lend(site.project / path, site.project / path, covering=path)

    def _lend(self, source: Path, target: Path, covering: str | None) -> None:
        layer = self.site.layers / str(len(self.mounts)) if self.can_layer else None
        self.mounts.append(Mount(source, target, layer=layer))
        if layer and covering is not None:
            self.layers[layer] = covering

    def _add_dependencies(self, origin: Path, path: str, wanted: dict[str, Want]) -> None:
        site, is_outside = self.site, origin == self.site.outside_environment
        if origin.is_symlink() and (site.is_mounted or self.installing or origin.resolve().is_relative_to(site.top)):
            # As it is, so that the sandbox decides whether what it leads to can be reached.
            wanted[path] = Link(site.inward.link(str(origin), os.readlink(origin)))
            return
        self.dependencies.append(origin)
        if self.installing and (wanted is self.inside or is_outside or self.can_install_around):
            self.installable.append(origin)
            if site.is_mounted and is_outside:
                self.mounts.append(Mount(site.place_of(origin), origin, writable=True))
        elif not site.is_mounted:
            wanted.update(stand_in(origin, path, site.inward))
        else:
            wanted[path] = FOLDER
            self._mount_dependencies(origin, path, wanted)

    def _mount_dependencies(self, origin: Path, path: str, wanted: dict[str, Want]) -> None:
        if origin.name == "node_modules" and self.can_layer:
            self._lend(origin, origin, covering=None)
            return
        self.mounts.append(Mount(origin, origin))
        for name in PACKAGE_CACHES if origin.name == "node_modules" else ():
            # A mount needs a folder to lie on. The user's stays empty.
            with suppress(OSError):
                (origin / name).mkdir()
            if (origin / name).is_dir() and not (origin / name).is_symlink():
                wanted[f"{path}/{name}"] = FOLDER
                self.mounts.append(Mount(self.site.folder / path / name, origin / name, writable=True))

    def _mount_copy(self) -> None:
        site = self.site
        self.mounts.append(Mount(site.folder, site.project, writable=True))
        self.around[self._from_tree(site.project)] = APART
        # The sandbox lays the user's own over it, read-only.
        if (entry := site.project / ".git").is_symlink():
            self.inside[".git"] = Link(str(entry.resolve()))
        elif entry.exists():
            self.inside[".git"] = FOLDER if entry.is_dir() else Text(b"")

    def _imitate_surroundings(self) -> None:
        site = self.site
        self.around[self._from_tree(site.project)] = APART
        siblings = []
        for folder in self._folders_around():
            for sibling in _entries(folder):
                if sibling.name == ".git" or site.project.is_relative_to(sibling):
                    continue
                siblings.append(sibling)
                if is_dependencies(str(sibling), ignored=False):
                    self._add_dependencies(sibling, self._from_tree(sibling), self.around)
                else:
                    self.around[self._from_tree(sibling)] = Link(str(sibling))
        layout = find_layout(site.project)
        if layout and layout.top in (site.top, site.project):
            places = [*siblings, *(site.project / path for path in self.loans)]
            links = [place.relative_to(layout.top).as_posix() for place in places if layout.top in place.parents]
            repository = stand_in_repository(layout, site.project, site.base, links)
            if layout.top == site.project:
                self.inside |= repository
            else:
                self.around |= {f"{site.top.name}/{path}": want for path, want in repository.items()}

    def _from_tree(self, users: Path) -> str:
        return self.site.place_of(users).relative_to(self.site.tree).as_posix()

    @property
    def dependency_paths(self) -> list[str]:
        project = self.site.project
        return [each.relative_to(project).as_posix() for each in self.dependencies if project in each.parents]

    @property
    def installable_around(self) -> list[Path]:
        """Where an install in a workspace's member may start the workspace's dependencies."""
        folders = self._folders_around() if self.can_install_around else []
        return [folder / name for folder in folders for name in ("node_modules", ".venv")]

    def _folders_around(self) -> list[Path]:
        return [folder for folder in self.site.project.parents if folder.is_relative_to(self.site.top)]

    def view(self, lock: int) -> View:
        site = self.site
        view = View(site.root, site.folder, variables=self._variables(), lock=lock, installs=self.installing)
        if site.is_mounted:
            return replace(view, mounts=tuple(self.mounts))
        writable = (site.folder, *map(site.place_of, self.installable))
        return replace(view, readable=(site.tree,), writable=writable, moves=site.inward.moves)

    def _variables(self) -> dict[str, str]:
        site, variables = self.site, {}
        if self.installing:
            # An environment that is named after the folder's path would be the copy's alone.
            if not site.outside_environment:
                variables["POETRY_VIRTUALENVS_IN_PROJECT"] = "true"
            if not site.is_mounted:
                variables["PIPENV_VENV_IN_PROJECT"] = "1"
            return variables | {"UV_LINK_MODE": "copy"}
        # Before they run anything, these two would bring the user's dependencies in line with the copy.
        shared = (folder / name for folder in self.above for name in ("node_modules", ".venv"))
        present = [*self.dependencies, *filter(Path.is_dir, shared)]
        if any(is_environment(str(folder)) for folder in present if folder != site.outside_environment):
            variables["UV_NO_SYNC"] = "1"
        if any(folder.name == "node_modules" for folder in present):
            variables["pnpm_config_verify_deps_before_run"] = "false"
        return variables


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []
