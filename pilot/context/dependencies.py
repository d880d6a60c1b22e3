"""Whether the project's environment matches its manifests, and the install that makes it so."""

from pilot.base.data import digest, to_json
from pilot.checks.runner import Checker
from pilot.checks.stack_detection import is_manifest
from pilot.context.session import Session
from pilot.copies.set_aside import SetAside
from pilot.files.file import Change
from pilot.schema.checks import Result, Stack
from pilot.store.content import Tree

_INSTALLED = "installed"


def are_current(session: Session, stack: Stack, tree: Tree) -> bool:
    return session.project.record.history.fact(_INSTALLED) == _stamp(stack, tree)


def note_current(session: Session, stack: Stack, tree: Tree) -> None:
    _note(session, _stamp(stack, tree))


def install(session: Session, stack: Stack, tree: str) -> tuple[Result, list[Change]]:
    """Into the project's own environment, from the manifests in `tree`. Also gives the lock files that it wrote."""
    session.passes.clear()
    _note(session, "")
    source = session.source(tree)
    timeout, variables = 3 * session.settings.command_timeout, session.app_variables(stack.secrets)
    with session.copies.lease(source, installing=True) as copy:
        result = Checker(
            session.copies, source, stack, timeout=timeout, variables=variables, keep_image=digest
        ).install(copy)
        # What an install generates beside the packages, such as a _version.py, belongs to the environment too.
        generated = [each for each in copy.data_changes() if each.kind == "created"]
        if generated and result.status == "passed":
            with session.shell.scratch() as folder:
                kept = SetAside.keep(generated, folder / "generated")
                if not kept.obstacles(session.project.root):
                    kept.apply(session.project.root, folder / "backup")
        return result, [change for change in copy.changes() if is_manifest(change.path)]


def _note(session: Session, stamp: str) -> None:
    with session.project.record.transaction():
        session.project.record.history.set_fact(_INSTALLED, stamp)


def _stamp(stack: Stack, tree: Tree) -> str:
    return digest(to_json([stack.install, sorted((path, tree[path].blob) for path in tree if is_manifest(path))]))
