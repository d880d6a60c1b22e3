"""Works out what a move through history would change. Nothing here writes a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from pilot.base.errors import UsageError
from pilot.files.file import Change
from pilot.project.project import Project, checkout_at
from pilot.schema.plan import Decision, Reopened
from pilot.schema.state import State
from pilot.schema.steps import RETURN, REVISION, REWIND, SWITCH, UNDO, Trait
from pilot.store.history import History, Trees
from pilot.store.tables import MarkerRow, Move, Step
from pilot.timeline.moves.carried_changes import MoveRefused, approved_work, carry
from pilot.timeline.moves.commits import Forecast, forecast
from pilot.timeline.moves.later_requests import requests_since
from pilot.timeline.targets import resolve


@dataclass
class MovePlan:
    kind: str
    """One of `MOVES`."""
    target: Step
    title: str
    branch: str | None = None
    """The branch to land on; None forks a new one."""
    state: State | None = None
    """Where it differs from the target's."""
    decides: bool = False
    """Whether a decision is to be taken anew there."""
    trees: Trees = field(init=False)
    changes: list[Change] = field(default_factory=list)
    commits: list[Change] = field(default_factory=list)
    """Approved work to take out of git, or put back, in order."""
    others: list[tuple[int, Change]] = field(default_factory=list)
    """Of those, what someone other than Pilot committed, each with the step at which it came."""
    in_git: Forecast = field(default_factory=Forecast)
    kept: list[str] = field(default_factory=list)
    """Hand edits that come along."""
    left_behind: list[str] = field(default_factory=list)
    """Hand edits that stay on the old branch."""
    untouched: list[str] = field(default_factory=list)
    """Files that would differ, but are ignored on one side."""
    is_on_another_git_branch: bool = False


def to_target(
    project: Project, target: str, *, keep_mine: bool = False, strict: bool = True, instead: str = ""
) -> MovePlan:
    """With `strict`, a hand edit that was to be kept and does not fit stops the move."""
    history = project.record.history
    step, marker = resolve(history, target), history.named(target)
    if step.status != "done":
        step = history.step(step.parent_id or step.id)
    plan = MovePlan(REWIND, step, f"to {target}")
    reopened = None
    if isinstance(marker, MarkerRow) and marker.kind in ("answer", "choice", "fix") and step.parent_id:
        plan.target = history.step(step.parent_id)
        decision = Decision.model_validate(marker, from_attributes=True)
        if instead or not step.has(Trait.ASKS):
            reopened = Reopened(decision=decision, kind=marker.kind, instead=instead)
    state = project.record.content.state(plan.target.state)
    postponed = requests_since(project.record, plan.target)
    if reopened or postponed:
        plan.state = state.but(reopened=reopened or state.reopened, postponed=postponed or state.postponed)
        plan.decides = bool(reopened)
    return _worked_out(project, plan, lambda leaving: leaving if keep_mine else set(), strict=keep_mine and strict)


def to_branch(project: Project, name: str) -> MovePlan:
    history = project.record.history
    branch = next((branch for branch in history.branches() if branch.name == name), None)
    if branch is None:
        raise UsageError(f"There is no branch {name!r}. `pilot branches` lists them.")
    return _worked_out(project, MovePlan(SWITCH, history.step(branch.step_id), f"to {name}", name))


def to_undo(project: Project) -> MovePlan:
    """Hand edits made after the thing that is undone stay."""
    history = project.record.history
    line = history.line(history.head)
    later: list[Step] = []
    for step in line:
        if step.name in (REWIND, SWITCH) and (move := history.last_move(to_id=step.id)):
            return _reversing(project, move, {each.id for each in later})
        # The turn that ends a chat begins nothing.
        if not step.has(Trait.PASSIVE) and not (step.has(Trait.STARTS_UNIT) and step.next is None):
            if move := _revision_behind(history, step):
                return _reversing(project, move, history.apart(history.head.id, move.to_id)[0])
            first, undone = _start_of_unit(step, line)
            # A `fix` or `apply` that adopted the folder has no step before it; its own holds the files as found.
            if first.parent_id is None and (first is step or first.has(Trait.FOUNDS)):
                break
            return _undoing(project, MovePlan(UNDO, history.step(first.parent_id or first.id), undone), later)
        later.append(step)
    raise UsageError("There is nothing to undo.")


def _reversing(project: Project, move: Move, since: set[int]) -> MovePlan:
    history = project.record.history
    plan = MovePlan(UNDO, history.step(move.from_id), f"the {move.kind} {history.step(move.to_id).title}")
    is_still_there = any(b.name == move.from_branch and b.step_id == move.from_id for b in history.branches())
    plan.branch = move.from_branch if is_still_there else None
    return _worked_out(project, plan, lambda _: since)


def _revision_behind(history: History, last: Step) -> Move | None:
    """The revision whose work this step is. A task that is new since then is undone by itself."""
    for step in takewhile(lambda each: each.job_id >= last.job_id, history.line(last)):
        if step.name == REVISION:
            return history.last_move(to_id=step.id)
        if step.job_id == last.job_id and step.has(Trait.STARTS_UNIT) and not step.has(Trait.REVISES):
            break
    return None


def _undoing(project: Project, plan: MovePlan, later: Sequence[Step]) -> MovePlan:
    # The return from a job done on the side holds that job's changes as hand edits.
    returns = {step.id for step in later if step.name == RETURN}
    return _worked_out(project, plan, lambda leaving: leaving - returns)


def _start_of_unit(last: Step, earlier: Iterator[Step]) -> tuple[Step, str]:
    """The step that began the last task or chat turn. To undo a job's only task is to undo the job."""
    of_job = [last]
    for step in earlier:
        # Jobs with higher numbers were done on the side, while this one waited.
        if step.job_id < last.job_id:
            break
        if step.job_id == last.job_id:
            of_job.append(step)
    starts = [step for step in of_job if step.has(Trait.STARTS_UNIT)]
    entrance = of_job[-1]
    if starts and (len(starts) > 1 or entrance.has(Trait.FOUNDS)):
        return starts[0], f"“{starts[0].title}”"
    return entrance, f"{entrance.name} “{entrance.title}”" if entrance.title else entrance.name


def _worked_out(
    project: Project, plan: MovePlan, mine: Callable[[set[int]], set[int]] = lambda _: set(), *, strict: bool = False
) -> MovePlan:
    """`mine` picks, from the steps that are left, those whose hand edits come along."""
    history, content = project.record.history, project.record.content
    head = history.head
    require_git_at_rest(project)
    leaving, arriving = history.apart(head.id, plan.target.id)
    plan.trees, plan.kept, plan.left_behind = carry(project, plan.target, mine(leaving), strict=strict)
    choose_files(project, plan, content.changes(head.tree, plan.trees.disk))
    plan.commits = approved_work(project, leaving, arriving)
    plan.in_git = forecast(project, plan.commits)
    then, of_job = checkout_at(plan.target), content.state(head.state).job.git_branch
    plan.is_on_another_git_branch = then is not None and checkout_at(head) not in (then, of_job)
    return plan


def require_git_at_rest(project: Project) -> None:
    if operation := project.record.history.head.git_operation:
        raise MoveRefused(f"Git is in the middle of a {operation}. Finish or abort it, then try again.")


def choose_files(project: Project, plan: MovePlan, changes: Sequence[Change]) -> None:
    """Nothing may be replaced that no snapshot holds, nor deleted because the target's snapshot left it out."""
    worktree = project.worktree
    off_limits = worktree.off_limits(changes, plan.target.id, plan.trees.disk)
    going = {change.path for change in changes if change.after is None} - off_limits
    for change in changes:
        if change.path not in off_limits and (change.before is not None or worktree.has_room(change.path, going)):
            plan.changes.append(change)
        else:
            plan.untouched.append(change.path)
