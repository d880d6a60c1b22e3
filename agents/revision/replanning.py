"""The Architect says which old tasks a revised decision reaches, how each must change, and what it makes moot."""

from collections.abc import Sequence

from pydantic import Field

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import counted, one_line
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.checks import Stack
from pilot.schema.plan import Carried, Decision, Plan, Task
from pilot.schema.revision import Moot, Revision
from pilot.schema.state import State, Work

from ..architect import vet_stack
from ..prompt_parts import prompt
from ..small.strategy import unless_small
from .opening import as_revised
from .wishes import Entry, entries_of, wishes_in


class Affected(Data):
    task: str = Field(default="", description='Such as "T2". Empty for a new one, which needs a title.')
    after: str = Field(default="", description="For a new one that adapts several: the last of those.")
    title: str = ""
    details: str
    files: tuple[str, ...] = ()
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
    standing = [each for each in state.decisions if each.topic != revision.decision.topic]
    revised = as_revised(state, revision).with_spec_change().but(work=Work(), decisions=standing)
    tasks = [_by_provenance(each, revision) for each in revision.plan.tasks if not _is_needless(each, revision)]
    revision = revision.but(plan=revision.plan.but(tasks=tasks or revision.plan.tasks))
    found = _consequences(revised, revision, entries_of(revision, context), context)
    revision = _with(found, revision, revised)
    redone = [each for each in revision.plan.tasks if each.fate == "redo"]
    return Next("approve_revision", state.but(revision=revision), f"{counted(len(redone), 'task')} to redo")


def _is_needless(task: Task, revision: Revision) -> bool:
    """It has not been begun, and all that it was to build is obsolete."""
    obsolete = revision.spec_change.obsolete if revision.spec_change else ()
    return task.carried is None and bool(task.requirements) and set(task.requirements) <= set(obsolete)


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
    finished = [each.label for each in entries if each.task.carried and each.task.carried.is_finished]

    def vet(found: Consequences) -> None:
        vet_stack((found.stack or state.stack).overruled(state.job.commands), state)
        if not all(each.task in labels if each.task else each.title.strip() for each in found.tasks):
            raise Refused(f"`task` must be one of T1 to T{len(labels)}, or be empty for a new task with a `title`.")
        if any(each.after not in finished for each in found.tasks if each.after and not each.task):
            raise Refused(f"`after` must be empty, or a finished task: {', '.join(finished) or 'there is none'}.")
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
    labelled = {f"T{place}": task.id for place, task in enumerate(revision.plan.tasks, 1)}
    plan, changed = revision.plan, revision.spec_change.checks if revision.spec_change else ()
    at_stake = [each.id for each in (*changed, *state.live_checks) if each.previous or each in changed]
    # What the Architect says of a single task outranks its being covered by a shared one.
    for each in sorted(found.tasks, key=lambda each: bool(each.task)):
        new = Task(id=max(state.next_task_id, *(task.id + 1 for task in plan.tasks)), title=one_line(each.title))
        if not each.task:
            plan = (
                _shared(new, labelled[each.after], plan, at_stake) if each.after else plan.but(tasks=(*plan.tasks, new))
            )
        plan = _told(each, labelled.get(each.task, new.id), plan)
    decisions = [each for each in found.decisions if each.topic.casefold() != revision.decision.topic.casefold()]
    plan = plan.but(
        stack=(found.stack or plan.stack).overruled(state.job.commands),
        decisions=decisions or plan.decisions,
        programs=found.programs or plan.programs,
        ignore=tuple(dict.fromkeys([*plan.ignore, *found.ignore])),
    )
    return _with_a_home(revision.but(plan=plan, moot=found.moot))


def _shared(new: Task, after: int, plan: Plan, examples: Sequence[str]) -> Plan:
    """One task adapts all those up to `after`, which are carried as they were. It answers for the `examples`."""
    place = next(place for place, each in enumerate(plan.tasks, 1) if each.id == after)
    covered, anchor = plan.tasks[:place], plan.tasks[place - 1].carried
    assert anchor
    # Its cost is reckoned as that of the first task that it adapts.
    like = next((each.carried for each in covered if each.carried and each.carried.redo), anchor)
    work = Carried(before=anchor.after, after=anchor.after, steps=anchor.steps, original=like.original, is_new=True)
    kept = [t.carrying(redo="") if t.carried and not (t.carried.is_new or t.carried.revision) else t for t in covered]
    moved = {name: new.id for task in covered for name in examples if plan.assigned.get(name) == task.id}
    return plan.but(tasks=(*kept, new.but(carried=work), *plan.tasks[place:]), assigned=plan.assigned | moved)


def _told(said: Affected, task_id: int, plan: Plan) -> Plan:
    task = next(each for each in plan.tasks if each.id == task_id)
    if details := said.details.strip() or said.title:
        task = task.carrying(redo=details) if task.carried else task.but(details=details)
    task = task.but(requirements=tuple(dict.fromkeys([*task.requirements, *said.requirements])), files=said.files)
    tasks = [task if each.id == task_id else each for each in plan.tasks]
    return plan.but(tasks=tasks, assigned=plan.assigned | dict.fromkeys(said.examples, task_id))


def _with_a_home(revision: Revision) -> Revision:
    """A choice that no task takes up would change nothing. Then it falls to the first, with any example left over."""
    plan = revision.plan
    first = next((each for each in plan.tasks if not each.carried or each.carried.by == "pilot"), plan.tasks[0])
    is_taken_up = any(each.fate in ("redo", "build") for each in plan.tasks)
    if revision.kind == "choice" and not is_taken_up:
        redone = first.carrying(redo="It is the first task after that decision.")
        plan = plan.but(tasks=[redone if each is first else each for each in plan.tasks])
    return revision.but(plan=plan.but(assigned=plan.assigned | dict.fromkeys(_unplaced(revision)[1], first.id)))
