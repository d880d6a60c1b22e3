"""What a move does in git. It adds a commit, or replaces that of the move before, so looking around leaves nothing."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from pilot.base.data import Data
from pilot.base.text import counted, well_formed
from pilot.context.session import Session
from pilot.files.file import Change
from pilot.git.conventions import Convention, convention_of
from pilot.git.own_changes import on_head
from pilot.git.refs import is_held
from pilot.git.repository import Repository
from pilot.git.rewrites import taken_back
from pilot.project.project import Project
from pilot.schema.events import Committed, Note
from pilot.schema.plan import Proposed
from pilot.schema.steps import MOVES
from pilot.store.record import Record
from pilot.store.tables import Move, Step
from pilot.timeline.step_contents import committed_subject


class Replacement(Data):
    """The commit of an earlier move, which gives way."""

    commit: str
    step: int
    parent: str
    since: int
    """The step that the first of these moves set out from."""
    cancels: bool
    """Whether nothing takes its place."""


class Forecast(NamedTuple):
    commits: bool = False
    replaces: Replacement | None = None


class Outcome(NamedTuple):
    commit: str | None = None
    subject: str = ""
    replaced: Replacement | None = None


def forecast(project: Project, changes: Sequence[Change]) -> Forecast:
    repository, history = project.repository, project.record.history
    head = history.head.git_head
    if repository is None or head is None or not changes:
        return Forecast(commits=bool(repository and changes))
    tree, last = repository.tree_with(on_head(repository, changes)[0]), repository.described(head)
    if tree == last.tree:
        return Forecast()
    step = next((each for each in history.steps(git_commit=head) if each.name in MOVES), None)
    move = history.last_move(to_id=step.id) if step else None
    if move is None or not last.parents or is_held(repository, head):
        return Forecast(commits=True)
    parent = last.parents[0]
    cancels = tree == repository.tree_of(parent)
    old = Replacement(commit=head, step=move.to_id, parent=parent, since=set_out_from(move), cancels=cancels)
    return Forecast(commits=not cancels, replaces=old)


def set_out_from(move: Move) -> int:
    """The step whose work git held before this move's commit."""
    return int(move.plan.get("since", move.from_id))


def commit(session: Session, move: Move, step: Step, written: str) -> Outcome:
    """It can be repeated after a kill at any point."""
    project, repository = session.project, session.project.repository
    changes = project.worktree.loaded([Proposed.model_validate(each) for each in move.plan["commits"]])
    if repository is None or not changes:
        return Outcome()
    old = Replacement.model_validate(move.plan["replaces"]) if move.plan.get("replaces") else None
    if found := _made_already(repository, step, old):
        return found
    # Since the move was planned, the user may have pushed that commit, or built on it.
    if old and (repository.position().head != old.commit or is_held(repository, old.commit)):
        old = None
    files, entangled = on_head(repository, changes)
    if entangled:
        text = f"Left uncommitted, since git holds other work in the same lines: {', '.join(entangled)}"
        session.frontend.show(Note(text=well_formed(text), warning=True))
    if old and old.cancels:
        repository.take_off(old.commit, old.parent)
        return Outcome(replaced=old)
    message = _message(project.record, convention_of(repository), old.since if old else move.from_id, step)
    made = repository.commit(files, message, step.id, session.shell, instead_of=old.commit if old else None)
    # A move restores files exactly, whatever a formatter thinks of them.
    project.worktree.finish_writing(taken_back(repository, project.worktree.reader(written)))
    return Outcome(made, message.partition("\n")[0], old) if made else Outcome()


def _made_already(repository: Repository, step: Step, old: Replacement | None) -> Outcome | None:
    made = repository.find_step_commit(step.id, step.git_head)
    replaced = old if old and not repository.is_ancestor(old.commit, repository.position().head) else None
    if made:
        repository.settle(made, replaced.commit if replaced else None)
        return Outcome(made, repository.described(made).subject, replaced)
    if replaced and replaced.cancels:
        repository.settle(replaced.parent, replaced.commit)
        return Outcome(replaced=replaced)
    return None


def put_on_record(record: Record, outcome: Outcome, move: Move, step: Step) -> None:
    if old := outcome.replaced:
        record.history.step(old.step).git_commit = None
        step.git_head, move.plan = old.parent, {**move.plan, "since": old.since}
    if outcome.commit:
        step.git_commit = step.git_head = outcome.commit


def announce(session: Session, outcome: Outcome) -> None:
    if outcome.commit:
        session.frontend.show(Committed(commit=outcome.commit, subject=outcome.subject))
    elif outcome.replaced:
        session.frontend.show(Note(text=f"Git is at {outcome.replaced.parent[:7]} again, as before you went back."))


def _message(record: Record, convention: Convention, since: int, step: Step) -> str:
    """It names the work that comes and goes. Pilot's markers would mean nothing to a reader of git's log."""
    out, back = (_subjects(record, steps) for steps in record.history.apart(since, step.id))
    match out, back:
        case [only], []:
            return reverting(only, convention)
        case [], [only]:
            return only
        case [], []:
            return convention.fitted(f"{step.name.capitalize()} {step.title}", "chore")
    lists = {verb: subjects for verb, subjects in (("revert", out), ("reapply", back)) if subjects}
    words = " and ".join(f"{verb} {counted(len(subjects), 'commit')}" for verb, subjects in lists.items())
    body = ["\n- ".join([f"{verb.capitalize()}:", *subjects]) for verb, subjects in lists.items()]
    return "\n\n".join([convention.fitted(words.capitalize(), "revert" if out else "chore"), *body])


def reverting(subject: str, convention: Convention) -> str:
    return f"revert: {subject}" if convention.is_typed else f'Revert "{subject}"'


def _subjects(record: Record, steps: Set[int]) -> list[str]:
    return [committed_subject(record, step) for step in task_commits(record, steps)]


def task_commits(record: Record, steps: Set[int]) -> list[Step]:
    """Those of the steps that committed a task or a chat turn, oldest first."""
    made = (each.step_id for each in record.effects.finished("commit") if each.step_id in steps)
    return [step for step in map(record.history.step, dict.fromkeys(made)) if step.git_commit]
