"""Runs a command on any step's files, in a sandboxed copy that borrows the project's dependencies."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pilot.base.errors import Refused
from pilot.checks.server import free_port
from pilot.context.redaction import secrets_of, survey
from pilot.files.disk import read_file
from pilot.files.file import File
from pilot.files.paths import locate
from pilot.files.secrets.redactor import variables as variables_in
from pilot.project.project import Project
from pilot.schema.checks import Stack
from pilot.schema.settings import Settings
from pilot.shell.cleanup import remove_tree
from pilot.shell.runner import Outcome, Shell
from pilot.shell.sandbox.folders import Folders, temporary_folder
from pilot.shell.sandbox.grants import load_grants
from pilot.shell.sandbox.sandbox import Sandbox
from pilot.timeline.checkout import rebuild

_DEPENDENCY_FOLDERS = (".venv", "node_modules", "vendor")
_PACKAGE_CACHES = (".cache", ".vite", ".vite-temp")


class Scratch:
    def __init__(self, project: Project, settings: Settings, copy: Path, kept: Mapping[str, File]) -> None:
        self._root, self._content = project.root, project.record.content
        self._copy, self._kept, self._timeout = copy, kept, settings.command_timeout
        scan = survey(self._root)
        self._secrets = secrets_of(self._root, scan, settings)
        self._borrowed = [path.rstrip("/") for path in scan.left_out if _holds_dependencies(self._root, path)]
        self.sandbox = self._confined(settings)
        self._shell = Shell(copy, self.sandbox)

    def _confined(self, settings: Settings) -> Sandbox:
        """The copy stands in for the project, of which commands may read only the dependencies."""
        root, grants = self._root, load_grants(self._root)
        places = {name: (root / Path(name).expanduser()).resolve() for name in grants.writable_paths}
        apart = [name for name, at in places.items() if not at.is_relative_to(root) and not root.is_relative_to(at)]
        sandbox = Sandbox.choose(self._copy, settings, grants.model_copy(update={"writable_paths": tuple(apart)}))
        return replace(sandbox, access=sandbox.access.plus(readable=[root / path for path in self._borrowed]))

    def run(self, command: str, tree: str, stack: Stack) -> Outcome:
        self._lay(tree)
        dotenv = read_file(self._root / ".env")
        values = variables_in(dotenv.data) if dotenv and dotenv.mode != "link" else {}
        variables = {name: values[name] for name in stack.secrets if name in values} | self._python_variables()
        with self._shell.scratch() as data:
            if stack.data_variable:
                variables[stack.data_variable] = str(data)
            if stack.serves:
                variables["PORT"] = str(free_port())
            outcome = self._shell.run(command, timeout=self._timeout, variables=variables)
        output = self._secrets.redact(outcome.output.replace(f"{self._copy}/", ""))
        return outcome.model_copy(update={"stdout": output, "stderr": ""})

    def _lay(self, tree: str) -> None:
        remove_tree(str(self._copy))
        entries = {path: entry for path, entry in self._content.tree(tree).items() if path not in self._kept}
        rebuild(self._content, entries, self._copy)
        for path in (*self._kept, *self._borrowed):
            # At this step, something else may stand where it would go.
            with suppress(Refused, FileExistsError, NotADirectoryError):
                place = locate(self._copy, path)
                place.parent.mkdir(parents=True, exist_ok=True)
                if file := self._kept.get(path):
                    place.touch(exist_ok=False)
                    place.write_bytes(file.data)
                    place.chmod(int(file.mode))
                elif place.name == "node_modules":
                    _link_packages(self._root / path, place)
                else:
                    place.symlink_to(self._root / path)

    def _python_variables(self) -> dict[str, str]:
        """An editable install names the project's own folder, so the copy must come before it."""
        folders: list[Path] = []
        for path in self._borrowed:
            for file in sorted((self._root / path).glob("lib/python*/site-packages/*.pth")):
                named = map(Path, file.read_text("utf-8", "replace").splitlines())
                folders += [each.relative_to(self._root) for each in named if each.is_relative_to(self._root)]
                folders += [Path(), Path("src")] if file.match("__editable__*") else []
        search_path = os.pathsep.join(str(self._copy / folder) for folder in dict.fromkeys(folders))
        return {"UV_NO_SYNC": "1", **({"PYTHONPATH": search_path} if folders else {})}


@contextmanager
def scratch_copy(project: Project, settings: Settings, kept: Mapping[str, File]) -> Iterator[Scratch]:
    """`kept` are plain files to lay over every step's own."""
    with temporary_folder(None, "pilot-copy-") as folder:
        copy = folder / project.root.name
        copy.mkdir()
        commands_folder = Folders(copy).base
        try:
            yield Scratch(project, settings, copy, kept)
        finally:
            remove_tree(str(commands_folder))


def _holds_dependencies(root: Path, path: str) -> bool:
    """Packages, a virtual environment under any name, or a nested repository."""
    folder = root / path
    if folder.name in _DEPENDENCY_FOLDERS:
        return folder.is_dir()
    return path.endswith("/") and any(os.path.lexists(folder / name) for name in ("pyvenv.cfg", ".git"))


def _link_packages(source: Path, copy: Path) -> None:
    """One by one, so that bundlers can keep a cache, and so that a workspace's relative links lead into the copy."""
    copy.mkdir()
    for package in source.iterdir():
        if package.is_symlink():
            (copy / package.name).symlink_to(package.readlink())
        elif package.name.startswith("@") and package.is_dir():
            _link_packages(package, copy / package.name)
        elif package.name not in _PACKAGE_CACHES:
            (copy / package.name).symlink_to(package)
