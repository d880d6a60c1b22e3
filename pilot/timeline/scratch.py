"""Runs a command on any step's files, in a working copy."""

from collections.abc import Mapping
from pathlib import Path

from pilot.base.data import Entry, digest
from pilot.checks.server import free_port
from pilot.context.redaction import secrets_of
from pilot.copies.copies import Copies
from pilot.copies.ignored import folders_above
from pilot.copies.source import Source
from pilot.files.disk import read_file
from pilot.files.file import File
from pilot.files.scan import Scan, Scanner
from pilot.files.secrets.redactor import variables as variables_in
from pilot.project.project import Project
from pilot.schema.checks import Stack
from pilot.schema.settings import Settings
from pilot.shell.runner import Outcome, Shell
from pilot.shell.sandbox.grants import load_grants
from pilot.shell.sandbox.sandbox import Sandbox


def unstored_scan(root: Path, inherited_rules: bytes) -> Scan:
    """For whoever has the record open only for reading."""
    scanner = Scanner(root, keep=lambda file: Entry(file.mode, ""))
    scanner.inherited_rules = inherited_rules
    return scanner.scan()


class Scratch:
    """`kept` are plain files to lay over every step's own."""

    def __init__(self, project: Project, settings: Settings, kept: Mapping[str, File]) -> None:
        self._root = root = project.root
        self._content, self._timeout = project.record.content, settings.command_timeout
        self._kept = {path: Entry(file.mode, digest(file.data)) for path, file in kept.items()}
        self._kept_files = {self._kept[path]: file for path, file in kept.items()}
        scan = unstored_scan(root, project.worktree.inherited_rules)
        self._beside = [*scan.left_out, *scan.secret]
        self._secrets = secrets_of(root, scan, settings)
        self.copies = Copies(Shell(root, Sandbox.choose(root, settings, load_grants(root))))

    def run(self, command: str, tree: str, stack: Stack) -> Outcome:
        dotenv = read_file(self._root / ".env")
        values = variables_in(dotenv.data) if dotenv and dotenv.mode != "link" else {}
        variables = {name: values[name] for name in stack.secrets if name in values}
        with self.copies.lease(self._source(tree)) as copy, copy.shell.scratch() as data:
            if stack.data_variable:
                variables[stack.data_variable] = str(data)
            if stack.serves:
                variables["PORT"] = str(free_port())
            outcome = copy.shell.run(command, timeout=self._timeout, variables=variables)
        output = self._secrets.redact(copy.shell.relative(outcome.output))
        return outcome.model_copy(update={"stdout": output, "stderr": ""})

    def _source(self, tree: str) -> Source:
        entries = dict(self._content.tree(tree))
        for path, entry in self._kept.items():
            # At this step, something else may stand where it would go.
            is_folder = any(other.startswith(f"{path}/") for other in entries)
            if not is_folder and entries.keys().isdisjoint(folders_above(path)):
                entries[path] = entry
        return Source(entries, lambda entry: self._kept_files.get(entry) or self._content.file(entry), self._beside)
