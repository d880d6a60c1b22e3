"""Where one side runs: in working copies, with the dependencies that its own manifests ask for."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pilot.base.data import Entry, digest
from pilot.base.errors import PilotError
from pilot.checks.runner import Checker
from pilot.checks.stack_detection import is_test_file
from pilot.comparison.sides import Side
from pilot.context import dependencies
from pilot.context.session import Session
from pilot.copies.copies import Copies
from pilot.copies.ignored import folders_above
from pilot.copies.source import Source
from pilot.files.scan import Scan
from pilot.shell.cleanup import remove_tree
from pilot.shell.runner import Shell
from pilot.shell.sandbox.grants import load_grants
from pilot.shell.sandbox.sandbox import Sandbox
from pilot.timeline.checkout import rebuild
from pilot.timeline.scratch import unstored_scan


class NotInstalled(PilotError):
    """A side's dependencies cannot be had, so nothing can run on it."""


@dataclass(frozen=True)
class Bench:
    copies: Copies
    source: Source

    def with_tests(self, tests: Mapping[str, Entry]) -> Source:
        """The side's own tests are left out, so that a result speaks of these alone."""
        tree = {path: entry for path, entry in self.source.tree.items() if not is_test_file(path)}
        folders = {folder for path in tree for folder in folders_above(path)}
        fitting = (path for path in tests if path not in folders and tree.keys().isdisjoint(folders_above(path)))
        return replace(self.source, tree=tree | {path: tests[path] for path in fitting})


def install_needed(session: Session, side: Side) -> str:
    """The side's install command, unless the project's environment is already what that would make."""
    stack = side.state.stack
    is_current = dependencies.are_current(session, stack, session.project.record.content.tree(side.tree))
    return "" if is_current else stack.install


@contextmanager
def bench_for(session: Session, side: Side, scan: Scan) -> Iterator[Bench]:
    """`scan` is of the user's folder. The record must show files as they are, without a mask."""
    project, content = session.project, session.project.record.content
    beside = [*scan.left_out, *scan.unstored, *scan.secret]
    source = Source(content.tree(side.tree), content.file, beside, project.worktree.inherited_rules)
    if not (install := install_needed(session, side)):
        yield Bench(Copies(session.shell), source)
        return
    if not session.allows(install):
        raise NotInstalled(f"{side.name} needs other dependencies, and `{install}` was not allowed to run.")
    with ExitStack() as ending:
        root = ending.enter_context(session.shell.scratch()) / project.root.name
        rebuild(content, source.tree, root)
        _copy_secret_files(project.root, root, scan)
        # To these copies the folder is the project, so what the install delivers lands there and not at the user's.
        shell = Shell(root, Sandbox.choose(root, session.settings, load_grants(project.root)))
        ending.callback(remove_tree, str(shell.folders.base))
        shell.cancelled, shell.activated = session.shell.cancelled, None
        copies = Copies(shell)
        _install(session, side, Bench(copies, replace(source, beside=scan.secret)))
        installed = unstored_scan(root, source.inherited_rules)
        yield Bench(copies, replace(source, beside=[*installed.left_out, *installed.unstored, *installed.secret]))


def _copy_secret_files(project: Path, root: Path, scan: Scan) -> None:
    for path in scan.secret:
        # The snapshot may have put a link in the way.
        if (root / path).resolve() == root / path:
            with suppress(OSError):
                shutil.copy(project / path, root / path, follow_symlinks=False)


def _install(session: Session, side: Side, bench: Bench) -> None:
    stack, copies = side.state.stack, bench.copies
    timeout, variables = 3 * session.settings.command_timeout, session.app_variables(stack.secrets)
    checker = Checker(copies, bench.source, stack, timeout=timeout, variables=variables, keep_image=digest)
    session.frontend.busy(f"installing the dependencies of {side.name}")
    with copies.lease(bench.source, installing=True) as copy, copies.shell.scratch() as folder:
        result = checker.install(copy)
        if result.status != "passed":
            why = result.remedy or result.evidence.strip().rpartition("\n")[2]
            raise NotInstalled(f"The dependencies of {side.name} could not be installed. {why}")
        # What an install generates beside the packages, such as a compiled module.
        copy.set_aside(folder / "generated").apply(copies.shell.project, folder / "backup")
