import os
import sys
from pathlib import Path
from unittest import mock

import pytest

from pilot.base.data import Entry, digest
from pilot.copies import copies as copies_module
from pilot.copies.copies import Copies
from pilot.copies.source import Source
from pilot.files.file import File
from tests.shell.support import make_shell, write

PLATFORMS = ("overlays", "bubblewrap", "landlock", "none")


def make_copies(root, platform, grants=None):
    """ "bubblewrap" is one that is too old for overlays."""
    copies = Copies(make_shell(root, "bubblewrap" if platform == "overlays" else platform, grants))
    with mock.patch.object(copies_module, "can_layer", wraps=copies_module.can_layer) as probe:
        if platform == "bubblewrap":
            probe.return_value = False
        is_read_only = "read-only" in copies.describe()
    if platform == "overlays" and is_read_only:
        pytest.skip("overlays are not available here")
    return copies


class Project:
    def __init__(self, root: Path, platform: str):
        root.mkdir(parents=True, exist_ok=True)
        self.root, self.platform = root, platform
        self.copies = make_copies(root, platform)

    def write(self, files):
        for path, content in files.items():
            write(self.root / path, content)

    def source(self, draft=None):
        """The present files, with the draft's laid over them. None deletes one."""
        present = Source.of_folder(self.root)
        tree, drafted = dict(present.tree), {}
        for path, content in (draft or {}).items():
            tree.pop(path, None)
            if content is not None:
                file = content if isinstance(content, File) else File(content.encode())
                tree[path] = Entry(file.mode, digest(file.data))
                drafted[tree[path]] = file
        return Source(tree, lambda entry: drafted.get(entry) or present.read(entry), present.beside)

    def lease(self, draft=None, **options):
        return self.copies.lease(self.source(draft), **options)

    def output(self, command, draft=None):
        with self.lease(draft) as copy:
            return ran(copy, command)

    def users_own(self, command):
        """As `pilot run` would run it."""
        outcome = self.copies.shell.run(command, timeout=300)
        assert outcome.ok, outcome.output
        return outcome.stdout.strip()

    def install(self, command, draft=None):
        with self.lease(draft, installing=True) as copy:
            ran(copy, command)
            copy.keep_install()
            return {change.path: change.after.data for change in copy.changes()}


def ran(copy, command):
    outcome = copy.shell.run(command, timeout=300)
    assert outcome.ok, outcome.output
    return outcome.stdout.strip()


def contents(folder):
    """Every file and link."""
    places = (Path(above, name) for above, folders, files in os.walk(folder) for name in (*folders, *files))
    return {
        place.relative_to(folder).as_posix(): place.readlink() if place.is_symlink() else digest(place.read_bytes())
        for place in places
        if place.is_symlink() or place.is_file()
    }


def data_changes(copy):
    return {change.path: change.kind for change in copy.data_changes()}


@pytest.fixture(params=PLATFORMS)
def project(request, tmp_path):
    return Project(tmp_path / "my work" / "app", request.param)


@pytest.fixture(params=PLATFORMS[:3])
def confined(request, tmp_path):
    return Project(tmp_path / "my work" / "app", request.param)


@pytest.fixture
def plain(tmp_path):
    """For what is the same on every platform."""
    return Project(tmp_path / "app", "none")


SITE_PACKAGES = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
