"""Takes out of the spec what a dropped task put there, and puts back what it replaced."""

from contextlib import suppress

from pilot.context.context import Context
from pilot.files.file import File
from pilot.files.merge import Conflict, merge
from pilot.schema.checks import Check
from pilot.schema.plan import Plan, Task
from pilot.schema.revision import Revision
from pilot.schema.spec import Requirement, Spec
from pilot.schema.state import State

from ..spec_changes import between
from .examples import placed


def without_dropped(state: State, revision: Revision, context: Context) -> Revision:
    after = before = state.but(spec_change=revision.spec_change).with_spec_change()
    for task in reversed(revision.plan.tasks):
        if task.carried and task.carried.is_dropped and task.carried.by == "pilot":
            step = task.carried.original.last
            after = _without(task, revision.plan, after, context.past.job_as_begun(step), context.past.state(step))
    restored = after.but(checks=[each for each in after.live_checks if each not in before.checks])
    assigned = revision.plan.assigned | placed(restored, revision, context)
    return revision.but(spec_change=between(state, after), plan=revision.plan.but(assigned=assigned))


def _without(task: Task, plan: Plan, state: State, start: State, end: State) -> State:
    """`start` is the state in which the task's job began, and `end` the one in which the task ended."""
    requirements = _requirements(task, plan, state, start, end)
    in_force = {each.id for each in requirements}
    checks = [
        each
        for each in _checks(task, plan, state, start, end)
        if not each.requirements or in_force.intersection(each.requirements)
    ]
    spec = _as_before(state.spec, start.spec, end.spec) if len(end.tasks) == 1 else state.spec
    return state.but(spec=spec.but(requirements=requirements), checks=checks)


def _requirements(task: Task, plan: Plan, state: State, start: State, end: State) -> list[Requirement]:
    """One that another task builds stays, and so does a wording that has changed again since."""
    now, was, became = ({each.id: each for each in then.spec.requirements} for then in (state, start, end))
    beside = {name for each in end.tasks if each.id != end.work.task for name in each.requirements}
    staying = {name for each in plan.tasks if each.fate != "drop" for name in each.requirements}
    ended = was.keys() - became.keys() if len(end.tasks) == 1 else set()
    for name in sorted(set(task.requirements) - beside | ended):
        if name in was and now.get(name) == became.get(name):
            now[name] = was[name]
        elif name not in was and name not in staying:
            now.pop(name, None)
    return list(now.values())


def _checks(task: Task, plan: Plan, state: State, start: State, end: State) -> list[Check]:
    now = {each.id: each for each in state.live_checks}
    was = {each.id: each for each in start.live_checks if each.id in start.passed}
    ended = was.keys() - {each.id for each in end.live_checks} if len(end.tasks) == 1 else set()
    for name in sorted({name for name, owner in plan.assigned.items() if owner == task.id} | ended):
        if name in was:
            now[name] = was[name]
        else:
            now.pop(name, None)
    return list(now.values())


def _as_before(spec: Spec, start: Spec, end: Spec) -> Spec:
    """Its interface and its set-ups, as far as nothing has been built on their changes since."""
    if not start.requirements:
        return spec
    reverted = {each.name: each for each in start.setups}
    spec = spec.but(setups=[reverted.get(each.name, each) if each in end.setups else each for each in spec.setups])
    with suppress(Conflict):
        merged = merge(*(File(f"{each.interface}\n".encode(errors="replace")) for each in (end, spec, start)))
        spec = spec.but(interface=merged.data.decode().removesuffix("\n")) if merged else spec
    return spec
