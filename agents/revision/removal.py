"""Takes out of the spec what a dropped task put there, and puts back what it replaced."""

from contextlib import suppress

from pilot.context.context import Context
from pilot.files.file import File
from pilot.files.merge import Conflict, merge
from pilot.schema.plan import Task
from pilot.schema.revision import Revision
from pilot.schema.state import State

from ..spec_changes import between
from .examples import placed


def without_dropped(state: State, revision: Revision, context: Context) -> Revision:
    tasks = revision.plan.tasks
    dropped = [each for each in tasks if each.fate == "drop"]
    staying = {name for each in tasks if each not in dropped for name in each.requirements}
    after = before = state.but(spec_change=revision.spec_change).with_spec_change()
    for task in reversed(dropped):
        after = _without(task, after, staying, context)
    restored = after.but(checks=[each for each in after.live_checks if each not in before.checks])
    assigned = revision.plan.assigned | placed(restored, revision, context)
    return revision.but(spec_change=between(state, after), plan=revision.plan.but(assigned=assigned))


def _without(task: Task, state: State, staying: set[str], context: Context) -> State:
    assert task.carried
    if task.carried.by == "user":
        return state
    step = task.carried.original.last
    start, then = context.past.job_as_begun(step), context.past.state(step)
    of_others = {name for each in then.tasks if each.id != then.work.task for name in each.requirements}
    own = set(then.task.requirements) - of_others
    is_whole_job = len(then.tasks) == 1
    # What another task has changed since stays as that left it.
    requirements = {each.id: each for each in state.spec.requirements}
    was, became = ({each.id: each for each in each_state.spec.requirements} for each_state in (start, then))
    for name in own | (was.keys() - became.keys() if is_whole_job else set()):
        if name in was and requirements.get(name) == became.get(name):
            requirements[name] = was[name]
        elif name not in was and name not in staying:
            requirements.pop(name, None)
    checks = {each.id: each for each in state.live_checks}
    earlier, later = ({each.id: each for each in each_state.live_checks} for each_state in (start, then))
    its_checks = {name for name, check in later.items() if check.task == then.work.task}
    for name in its_checks | (earlier.keys() - later.keys() if is_whole_job else set()):
        now, left = checks.get(name), later.get(name)
        if name not in earlier:
            checks.pop(name, None)
        elif (now and now.how) == (left and left.how):
            checks[name] = earlier[name]
    in_force = [each for each in checks.values() if not each.requirements or requirements.keys() & each.requirements]
    spec = state.spec.but(requirements=list(requirements.values()))
    if is_whole_job and start.spec.requirements:
        spec = spec.but(interface=_unchanged(start.spec.interface, then.spec.interface, spec.interface))
        reverted = {each.name: each for each in start.spec.setups if each not in then.spec.setups}
        spec = spec.but(setups=[reverted.get(e.name, e) if e in then.spec.setups else e for e in spec.setups])
    return state.but(spec=spec, checks=in_force)


def _unchanged(before: str, after: str, now: str) -> str:
    """`now`, without the change from `before` to `after` if that can be taken out."""
    with suppress(Conflict):
        merged = merge(*(File(f"{text}\n".encode(errors="replace")) for text in (after, now, before)))
        now = merged.data.decode().removesuffix("\n") if merged else now
    return now
