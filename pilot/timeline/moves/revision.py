"""The move with which a revision begins: back to where the work is done again, with the present's spec."""

from pilot.context.work_done import work_since
from pilot.project.project import Project
from pilot.schema.plan import Task
from pilot.schema.state import State
from pilot.schema.steps import REVISION
from pilot.store.history import Trees
from pilot.timeline.moves.commits import forecast
from pilot.timeline.moves.plan import MovePlan, choose_files


def to_revision(project: Project, state: State) -> MovePlan:
    history, content = project.record.history, project.record.content
    revision, head = state.revision, history.head
    assert revision
    fork, left = history.step(revision.fork), content.state(head.state)
    work = work_since(project, fork, head)
    plan = MovePlan(REVISION, fork, revision.title, decides=True, kept=work.kept)
    plan.trees = Trees(disk=work.tree, base=work.tree)
    choose_files(project, plan, content.changes(head.tree, work.tree))
    plan.commits = [change.reversed() for _, change in reversed(work.in_git)]
    by_pilot = {history.step(each.step_id).parent_id for each in project.record.effects.finished("commit")}
    plan.others = [(each.work.steps.last, c) for each, c in work.in_git if each.work.steps.last not in by_pilot]
    plan.in_git = forecast(project, plan.commits)
    # From here on it is a build like the one that it interrupted, or else a change.
    kind = left.job.kind if head.next and left.job.rules.takes_requests else "change"
    job = state.job.but(kind=kind, interrupts=None, tree=head.tree)
    tasks = _up_to_date(revision.plan.tasks, work.tasks)
    plan.state = state.but(job=job, revision=revision.but(plan=revision.plan.but(tasks=tasks)))
    return plan


def _up_to_date(planned: tuple[Task, ...], found: list[Task]) -> list[Task]:
    """The user may have edited files, or committed, since the revision was planned."""
    left, tasks = list(planned), []
    next_id = max((each.id for each in (*planned, *found)), default=0) + 1
    for task in found:
        assert task.carried
        now = task.carried
        same = next((each for each in left if each.carried and each.carried.steps.first == now.steps.first), None)
        if same:
            left.remove(same)
            tasks.append(same.carrying(before=now.before, after=now.after, steps=now.steps, commits=now.commits))
        else:
            tasks.append(task.but(id=next_id + len(tasks)))
    # Those that an unfinished revision had yet to carry are on no line of history, and neither are those to build.
    return [*tasks, *(each for each in left if not each.carried or each.carried.revision)]
