"""The move with which a revision begins: back to where the work is done again, with the present's spec."""

from collections.abc import Iterator, Sequence
from itertools import count

from pilot.context.work_done import work_since
from pilot.project.project import Project
from pilot.schema.plan import Task
from pilot.schema.state import State
from pilot.schema.steps import REVISION
from pilot.store.history import Trees
from pilot.timeline.moves.commits import forecast
from pilot.timeline.moves.plan import MovePlan, choose_files

_DECIDED = ("redo", "is_dropped", "moot")


def to_revision(project: Project, state: State) -> MovePlan:
    history, content = project.record.history, project.record.content
    revision, head = state.revision, history.head
    assert revision
    fork, left = history.step(revision.fork), content.state(head.state)
    work = work_since(project, fork, head)
    plan = MovePlan(REVISION, fork, revision.title, decides=True, kept=work.kept)
    plan.trees = Trees(disk=work.tree, base=work.tree)
    choose_files(project, plan, content.changes(head.tree, work.tree))
    plan.commits = [change.reversed() for change in work.in_git]
    carried = [each.carried for each in work.tasks if each.carried]
    plan.others = [(each.steps.last, change) for each in carried for change in each.committed]
    plan.in_git = forecast(project, plan.commits)
    # From here on it is a build like the one that it interrupted, or else a change.
    kind = left.job.kind if head.next and left.job.rules.takes_requests else "change"
    job = state.job.but(kind=kind, interrupts=None, tree=head.tree)
    tasks = list(_up_to_date(revision.plan.tasks, work.tasks))
    plan.state = state.but(job=job, revision=revision.but(plan=revision.plan.but(tasks=tasks)))
    return plan


def _up_to_date(planned: Sequence[Task], found: Sequence[Task]) -> Iterator[Task]:
    """The user may have edited files, or committed, since the revision was planned."""
    # Those that an unfinished revision had yet to carry are on no line of history, and neither are those to build.
    waiting = [each for each in planned if not each.carried or each.carried.revision]
    ids = count(max((each.id for each in (*planned, *found)), default=0) + 1)
    for task in found:
        now = task.carried
        assert now
        alike = [t for t in planned if t.carried and t.carried.steps.first == now.steps.first and t not in waiting]
        if not alike:
            yield task.but(id=next(ids))
            continue
        same, *shared = alike
        yield same.but(carried=now.but(**{name: getattr(same.carried, name) for name in _DECIDED}))
        yield from (each.carrying(before=now.after, after=now.after) for each in shared)
    yield from waiting
