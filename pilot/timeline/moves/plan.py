"""Works out what a move through history would change. Nothing here writes a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from pilot.base.errors import UsageError
from pilot.files.file import Change
from pilot.project.project import Project, checkout_at
from pilot.schema.plan import Decision, Reopened
from pilot.schema.steps import RETURN, REWIND, SWITCH, UNDO, Trait
from pilot.store.history import Trees
from pilot.store.tables import MarkerRow, Step
from pilot.timeline.moves.carried_changes import MoveRefused, approved_work, carry
from pilot.timeline.moves.commits import Forecast, forecast
from pilot.timeline.targets import resolve


@dataclass
class MovePlan:
    kind: str
    """rewind, switch or undo."""
    target: Step
    title: str
    branch: str | None = None
    """The branch to land on; None forks a new one."""
    reopened: Reopened | None = None
    trees: Trees = field(init=False)
    changes: list[Change] = field(default_factory=list)
    commits: list[Change] = field(default_factory=list)
    """Approved work to take out of git, or put back, in order."""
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
    if isinstance(marker, MarkerRow) and marker.kind in ("answer", "choice", "fix") and step.parent_id:
        plan.target = history.step(step.parent_id)
        decision = Decision.model_validate(marker, from_attributes=True)
        if instead or not step.has(Trait.ASKS):
            plan.reopened = Reopened(decision=decision, kind=marker.kind, instead=instead)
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
            plan = MovePlan(UNDO, history.step(move.from_id), f"the {step.name} {step.title}")
            is_still_there = any(b.name == move.from_branch and b.step_id == move.from_id for b in history.branches())
            plan.branch = move.from_branch if is_still_there else None
            return _worked_out(project, plan, lambda _: {each.id for each in later})
        # The turn that ends a chat begins nothing.
        if not step.has(Trait.PASSIVE) and not (step.has(Trait.STARTS_UNIT) and step.next is None):
            first, undone = _start_of_unit(step, line)
            # A `fix` or `apply` that adopted the folder has no step before it; its own holds the files as found.
            if first.parent_id is None and (first is step or first.has(Trait.FOUNDS)):
                break
            return _undoing(project, MovePlan(UNDO, history.step(first.parent_id or first.id), undone), later)
        later.append(step)
    raise UsageError("There is nothing to undo.")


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
    if head.git_operation:
        raise MoveRefused(f"Git is in the middle of a {head.git_operation}. Finish or abort it, then try again.")
    leaving, arriving = history.apart(head.id, plan.target.id)
    plan.trees, plan.kept, plan.left_behind = carry(project, plan.target, leaving, mine(leaving), strict=strict)
    _choose_files(project, plan, content.changes(head.tree, plan.trees.disk))
    plan.commits = approved_work(project, leaving, arriving)
    plan.in_git = forecast(project, plan.commits)
    then, of_job = checkout_at(plan.target), content.state(head.state).job.git_branch
    plan.is_on_another_git_branch = then is not None and checkout_at(head) not in (then, of_job)
    return plan


def _choose_files(project: Project, plan: MovePlan, changes: Sequence[Change]) -> None:
    """Nothing may be replaced that no snapshot holds, nor deleted because the target's snapshot left it out."""
    worktree = project.worktree
    off_limits = worktree.off_limits(changes, plan.target.id, plan.trees.disk)
    going = {change.path for change in changes if change.after is None} - off_limits
    for change in changes:
        if change.path not in off_limits and (change.before is not None or worktree.has_room(change.path, going)):
            plan.changes.append(change)
        else:
            plan.untouched.append(change.path)
