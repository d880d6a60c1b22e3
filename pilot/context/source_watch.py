"""Notices when a running app's source is saved, and tells that from what the app writes itself.

Nothing says who wrote a file. So only source counts, and a file that changes at every start is taken for the app's.
"""

import time
from collections import Counter
from collections.abc import Collection
from pathlib import PurePosixPath

from pilot.base.data import Entry, digest
from pilot.checks.server import listening_address
from pilot.checks.stack_detection import is_manifest, is_test_file
from pilot.copies.kinds import DataPaths
from pilot.files.scan import Scanner
from pilot.project.project import Project
from pilot.schema.checks import Stack
from pilot.shell.environment import names_like

_CODE = names_like(
    """
    *.py *.js *.mjs *.cjs *.jsx *.ts *.mts *.tsx *.vue *.svelte *.go *.rs *.rb *.php *.java *.kt *.cs *.c *.h *.cpp
    *.ex *.exs *.lua *.pl *.sh
    """
)
# An app may well store files of these kinds, so they count only beside one of their kind that git tracks.
_PAGES_AND_SETTINGS = names_like(
    """
    *.html *.htm *.css *.scss *.less *.jinja *.jinja2 *.j2 *.ejs *.hbs *.pug *.njk *.erb *.tmpl *.sql *.toml *.ini
    *.cfg *.yaml *.yml *config.json
    """
)
_SETTLING_SECONDS = 2
_STARTS_TO_DOUBT_A_TRACKED_FILE = 3


class SourceWatch:
    def __init__(self, project: Project, stack: Stack, port: int) -> None:
        self._port, self._data = port, DataPaths(stack.data_paths)
        self._scanner = Scanner(project.root, lambda file: Entry(file.mode, digest(file.data)))
        self._scanner.inherited_rules = project.worktree.inherited_rules
        self._seen = self._scanner.scan().tree
        tracked = project.repository.tracked() if project.repository else self._seen
        self._tracked = {path for path in self._seen if path in tracked}
        self._kinds = set(map(_folder_and_suffix, self._tracked))
        self._starts = 0
        self._listening_since: float | None = None
        self._written_at_start: set[str] = set()
        self._starts_that_wrote: Counter[str] = Counter()
        """At how many starts each file has changed, since it last changed at any other time."""

    def note_start(self) -> None:
        self._starts_that_wrote.update(self._written_at_start)
        self._starts, self._listening_since, self._written_at_start = self._starts + 1, None, set()

    def saved(self, *, is_running: bool) -> Collection[str]:
        """The source files that somebody has changed since the last look."""
        before, self._seen = self._seen, self._scanner.scan().tree
        changed = {path for path, _ in before.items() ^ self._seen.items() if self._is_source(path)}
        if not (is_running and self._is_starting()):
            self._written_at_start -= changed
            for path in changed:
                del self._starts_that_wrote[path]
            return changed
        self._written_at_start |= changed
        return {path for path in changed if not self._is_the_apps(path)}

    def _is_starting(self) -> bool:
        if self._listening_since is None and listening_address(self._port):
            self._listening_since = time.monotonic()
        return self._listening_since is None or time.monotonic() - self._listening_since < _SETTLING_SECONDS

    def _is_the_apps(self, path: str) -> bool:
        if path in self._tracked:
            return self._starts_that_wrote[path] >= _STARTS_TO_DOUBT_A_TRACKED_FILE
        return self._starts == 1 or self._starts_that_wrote[path] > 0

    def _is_source(self, path: str) -> bool:
        if path in self._data or is_test_file(path) or PurePosixPath(path).name.startswith("."):
            return False
        is_beside_its_kind = _PAGES_AND_SETTINGS.match(path) and _folder_and_suffix(path) in self._kinds
        return bool(_CODE.match(path) or is_manifest(path) or is_beside_its_kind)


def _folder_and_suffix(path: str) -> tuple[str, str]:
    return path.rpartition("/")[0], PurePosixPath(path).suffix
