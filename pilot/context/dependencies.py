"""Whether the project's environment matches its manifests, and the install that makes it so."""

from pilot.base.data import digest, to_json
from pilot.checks.runner import Checker
from pilot.checks.stack_detection import is_manifest
from pilot.context.session import Session
from pilot.schema.checks import Result, Stack
from pilot.store.content import Tree

_INSTALLED = "installed"


def are_current(session: Session, stack: Stack, tree: Tree) -> bool:
    return session.project.record.history.fact(_INSTALLED) == _stamp(stack, tree)


def note_current(session: Session, stack: Stack, tree: Tree) -> None:
    _note(session, _stamp(stack, tree))


def install(session: Session, stack: Stack) -> Result:
    session.passes.clear()
    _note(session, "")
    timeout, variables = 3 * session.settings.command_timeout, session.app_variables(stack.secrets)
    with Checker(session.shell, stack, timeout=timeout, variables=variables, keep_image=digest) as checker:
        return checker.install()


def _note(session: Session, stamp: str) -> None:
    with session.project.record.transaction():
        session.project.record.history.set_fact(_INSTALLED, stamp)


def _stamp(stack: Stack, tree: Tree) -> str:
    return digest(to_json([stack.install, sorted((path, tree[path].blob) for path in tree if is_manifest(path))]))
