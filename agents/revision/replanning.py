"""The Architect says which old tasks a revised decision reaches, how each must change, and what it makes moot."""

from pydantic import Field

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import counted, one_line
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.checks import Stack
from pilot.schema.plan import Decision, Task
from pilot.schema.revision import Moot, Revision
from pilot.schema.state import State, Work

from ..architect import vet_stack
from ..prompt_parts import prompt
from ..small.strategy import unless_small
from .opening import as_revised
from .wishes import Entry, entries_of, wishes_in


class Affected(Data):
    task: str = Field(default="", description='Such as "T2". Empty for a new one, which needs a title.')
    title: str = ""
    details: str
    requirements: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()


class Consequences(Data):
    """What follows from the revised decision. Leave out what stays as it is."""

    tasks: tuple[Affected, ...] = ()
    stack: Stack | None = None
    decisions: tuple[Decision, ...] = ()
    programs: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    moot: tuple[Moot, ...] = ()


def revise_plan(state: State, context: Context) -> Next:
    assert state.revision
    revision = state.revision
    revised = as_revised(state, revision).with_spec_change().but(work=Work())
    revision = revision.but(plan=revision.plan.but(tasks=[_by_provenance(t, revision) for t in revision.plan.tasks]))
    found = _consequences(revised, revision, entries_of(revision, context), context)
    revision = _with(found, revision, revised)
    redone = [each for each in revision.plan.tasks if each.fate == "redo"]
    return Next("approve_revision", state.but(revision=revision), f"{counted(len(redone), 'task')} to redo")


def _by_provenance(task: Task, revision: Revision) -> Task:
    change, topic = revision.spec_change, revision.decision.topic
    changed = {*change.obsolete, *(each.id for each in change.spec.requirements)} if change else set()
    grounds = [name for name in task.requirements if name in changed]
    grounds += [topic] * task.rests_on(topic)
    if not grounds or task.carried is None or task.carried.redo:
        return task
    return task.carrying(redo=f"It rests on {', '.join(grounds)}.")


def _unplaced(revision: Revision) -> tuple[list[str], list[str]]:
    """The changed requirements and the changed examples that no task answers for."""
    change, plan = revision.spec_change, revision.plan
    if change is None:
        return [], []
    built = {name for task in plan.tasks for name in task.requirements}
    requirements = [each.id for each in change.spec.requirements if each.id not in built]
    return requirements, [each.id for each in change.checks if not plan.assigned.get(each.id)]


@unless_small(lambda *_: Consequences())
def _consequences(state: State, revision: Revision, entries: list[Entry], context: Context) -> Consequences:
    requirements, examples = _unplaced(revision)
    labels, wishes = {each.label for each in entries}, wishes_in(entries, state)

    def vet(found: Consequences) -> None:
        vet_stack((found.stack or state.stack).overruled(state.job.commands), state)
        if not all(each.task in labels if each.task else each.title.strip() for each in found.tasks):
            raise Refused(f"`task` must be one of T1 to T{len(labels)}, or be empty for a new task with a `title`.")
        if unknown := [each.id for each in found.moot if each.id not in wishes]:
            raise Refused(f"`moot` takes ids from above, and there is no {', '.join(unknown)}.")
        named = {name for each in found.tasks for name in (*each.requirements, *each.examples)}
        if unknown := sorted(named - wishes.keys()):
            raise Refused(f"The spec has no {', '.join(unknown)}.")
        if missing := [name for name in (*requirements, *examples) if name not in named]:
            raise Refused(f"Give {', '.join(missing)} to a task.")

    asking = prompt(
        "reviser/consequences",
        state,
        revision=revision,
        entries=entries,
        unplaced=[*requirements, *examples],
        toolchains=context.commands.toolchains(),
        lessons=context.memory.lessons(),
    )
    return context.converse(asking).decide(Consequences, vet)


def _with(found: Consequences, revision: Revision, state: State) -> Revision:
    plan = revision.plan
    tasks, assigned = {f"T{place}": task for place, task in enumerate(plan.tasks, 1)}, dict(plan.assigned)
    for each in found.tasks:
        next_id = max(state.next_task_id, *(task.id + 1 for task in tasks.values()))
        task = tasks.get(each.task) or Task(id=next_id, title=one_line(each.title))
        task = task.carrying(redo=each.details) if task.carried else task.but(details=each.details)
        task = task.but(requirements=tuple(dict.fromkeys([*task.requirements, *each.requirements])))
        tasks[each.task or f"T{len(tasks) + 1}"] = task
        assigned |= dict.fromkeys(each.examples, task.id)
    decisions = [each for each in found.decisions if each.topic.casefold() != revision.decision.topic.casefold()]
    plan = plan.but(
        stack=(found.stack or plan.stack).overruled(state.job.commands),
        decisions=decisions or plan.decisions,
        programs=found.programs or plan.programs,
        ignore=tuple(dict.fromkeys([*plan.ignore, *found.ignore])),
        tasks=list(tasks.values()),
        assigned=assigned,
    )
    return _with_a_home(revision.but(plan=plan, moot=found.moot))


def _with_a_home(revision: Revision) -> Revision:
    """A choice that no task takes up would change nothing. Then it falls to the first, with any example left over."""
    plan = revision.plan
    first = next((each for each in plan.tasks if not each.carried or each.carried.by == "pilot"), plan.tasks[0])
    is_taken_up = any(each.fate in ("redo", "build") for each in plan.tasks)
    if revision.kind == "choice" and not is_taken_up:
        redone = first.carrying(redo="It is the first task after that decision.")
        plan = plan.but(tasks=[redone if each is first else each for each in plan.tasks])
    return revision.but(plan=plan.but(assigned=plan.assigned | dict.fromkeys(_unplaced(revision)[1], first.id)))
