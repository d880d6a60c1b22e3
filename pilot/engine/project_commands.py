"""Settles a job's install, run, test and lint commands: those that the user has named, and else those detected."""

from collections.abc import Sequence

from pilot.base.errors import PilotError, UsageError
from pilot.checks.lint.detection import detect_linters
from pilot.checks.project_files import ProjectFiles
from pilot.checks.stack_detection import possible_stacks
from pilot.context import dependencies
from pilot.context.commands import grant_commands
from pilot.context.session import Session
from pilot.schema.checks import Linter, ShellCheck, Stack
from pilot.schema.events import Note
from pilot.schema.questions import numbered
from pilot.schema.state import Job, State
from pilot.shell.python_environments import activated_environment
from pilot.shell.runner import Shell
from pilot.shell.sandbox.grants import load_grants
from pilot.shell.sandbox.sandbox import Sandbox
from pilot.shell.sandbox.workspaces import workspace_roots
from pilot.shell.unreachable import names_outside_paths, unreachable_program


def typed_commands(session: Session) -> dict[str, str]:
    named = session.settings.commands
    return {name: command for name, command in named.items() if session.flags.get(f"{name}_command") is not None}


def allow_typed(session: Session, checks: Sequence[str]) -> None:
    """To type a command is to allow it. One from a settings file is only vetted."""
    vet(session, "A --check", checks)
    for name, command in session.settings.commands.items():
        vet(session, f"The {name} command", [command])
    grant_commands(session, [*checks, *typed_commands(session).values()])


def vet(session: Session, flag: str, commands: Sequence[str]) -> None:
    """Before anything is stored or paid for."""
    if any(session.redact(command) != command for command in commands):
        raise UsageError(f"{flag} holds a secret, which would be stored. Pass it by name: see `pilot grant --help`.")
    for command in filter(names_outside_paths, commands):
        root = session.project.root
        shell = Shell(root, Sandbox.choose(root, session.settings, load_grants(root)))
        if remedy := unreachable_program(shell, command):
            raise PilotError(f"{flag} cannot run here. {remedy}")


def _detected(session: Session, job: Job, *, may_ask: bool) -> Stack:
    """A doubt about the tests is left open until a job needs them."""
    stacks = possible_stacks(_files(session, job))
    by_test = {stack.test: stack for stack in reversed(stacks)}
    tests = tuple(dict.fromkeys(stack.test for stack in stacks if stack.test))
    if len(tests) < 2:
        return stacks[0]
    return by_test[_chosen(session, tests)] if may_ask else stacks[0].but(test="")


def _chosen(session: Session, tests: tuple[str, ...]) -> str:
    question = numbered("This project can be tested in several ways. Which is yours?", tests).but(takes_text=False)
    can_answer = session.frontend.present and not session.assume_yes
    if answer := can_answer and session.frontend.ask(question):
        return question.label(answer.choice or "1")
    others = " or ".join(f"`{test}`" for test in tests[1:])
    text = f"Pilot tests this project with `{tests[0]}`. If it should be {others}, say so: pilot init --test CMD"
    session.frontend.show(Note(text=text, warning=True))
    return tests[0]


def with_commands(session: Session, state: State, *, runs_checks: bool) -> State:
    """The flags of `new` and `init` last. Those of any other job hold for it alone."""
    rules = state.job.rules
    if runs_checks and (rules.founds or rules.adopts):
        state = state.but(commands=state.commands | typed_commands(session))
    named = state.commands | session.settings.commands if runs_checks else {}
    job = state.job.but(commands=named, linters=_linters(session, state, named.get("lint")))
    if rules.founds:
        # There is no stack before the plan.
        return state.but(job=job)
    own = _own_stack(session, state, may_ask=runs_checks and "test" not in named)
    stack = own.overruled(named)
    # Where Pilot knows no install or run command, later jobs need the user's. Tests are looked for again.
    replaced = {name: was for name, was in own if getattr(stack, name) != was and (was != "" or name == "test")}
    state = state.but(stack=stack, job=job.but(overruled=replaced, environment=str(activated_environment() or "")))
    _allow_own(session, state)
    return state


def _own_stack(session: Session, state: State, *, may_ask: bool) -> Stack:
    project, stack = session.project, state.stack
    is_known = stack.test or state.description
    if not is_known:
        stack = _detected(session, state.job, may_ask=may_ask)
    if any(check.is_example for check in state.checks):
        stack = stack.but(run=state.stack.run, serves=state.stack.serves)
    # The user's environment is theirs: Pilot installs into it only when a manifest changes or it proves broken.
    # In a member of a workspace the user installs, and Pilot does not hear of it.
    if not is_known or workspace_roots(project.root.resolve()):
        dependencies.note_current(session, stack, project.record.content.tree(state.job.tree))
    return stack


def _linters(session: Session, state: State, named: str | None) -> tuple[Linter, ...]:
    found = detect_linters(_files(session, state.job)) if named is None else (Linter(name="lint", command=named),)
    # The user wants such a check to pass outright.
    checked = {check.how.command for check in state.live_checks if isinstance(check.how, ShellCheck)}
    return tuple(each for each in found if each.command not in ("", *checked))


def _allow_own(session: Session, state: State) -> None:
    """To ask for a fix or a change is to ask for the project's tests and linters to run, as Pilot finds them.

    A command that only a record or a settings file names still asks.
    """
    job = state.job
    if job.rules.runs_own_tests and not state.description:
        files = _files(session, job)
        found = {*(stack.test for stack in possible_stacks(files)), *(each.command for each in detect_linters(files))}
        grant_commands(session, sorted(found & {state.stack.test, *(each.command for each in job.linters)}))


def _files(session: Session, job: Job) -> ProjectFiles:
    project = session.project
    paths = frozenset(project.record.content.tree(job.tree))
    return ProjectFiles(project.worktree.reader(job.tree), paths, project.root.resolve())
