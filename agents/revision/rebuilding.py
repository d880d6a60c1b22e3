"""The first step on the new line of history: the present's spec, with all the work since as tasks still to do."""

from collections.abc import Mapping, Sequence
from itertools import dropwhile

from pilot.base.text import one_line
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.checks import Check
from pilot.schema.plan import Decision, Plan, Task
from pilot.schema.revision import Revision
from pilot.schema.state import State, Work

from ..own_files import spec_text
from ..routine.agenda import onward
from .opening import as_revised


def rebuild(state: State, context: Context) -> Next:
    assert state.revision
    revision, before = state.revision, state.but(revision=None, spec_change=None)
    if state.reopened:
        return Next("reconsider", state.but(revision=None))
    plan = _with_decision(revision, context)
    state = as_revised(before, revision).with_spec_change()
    again = {each.id for each in (*plan.tasks, *state.todo)}
    earlier = [each for each in state.tasks if each.id not in again]
    state = state.but(tasks=earlier, work=Work(), tested_tree="", retired=state.last_ids).with_plan(plan)
    rewrites = _in_own_files(state) != _in_own_files(before) or any(each.fate == "drop" for each in plan.tasks)
    changed = {name: value for name, value in plan.stack if value != getattr(before.stack, name)}
    first = next((place for place, each in enumerate(plan.tasks) if each.fate == "redo"), 0)
    tasks = [
        _prepared(each, revision, changed if place >= first else {}, context, rewrites=rewrites)
        for place, each in enumerate(plan.tasks)
    ]
    if last := next((each for each in reversed(tasks) if each.carried), None):
        tasks[tasks.index(last)] = last.carrying(stack=plan.stack)
    checks, then = [_due(each, tasks) for each in state.checks], context.past.state(revision.fork)
    passed = [name for name in then.passed if all(each.task == 0 for each in checks if each.id == name)]
    state = state.but(tasks=(*earlier, *tasks), checks=checks, passed=passed, spec_file=then.spec_file)
    return onward(state, revision.title)


def _with_decision(revision: Revision, context: Context) -> Plan:
    was, plan = revision.decision, revision.plan
    if revision.is_same or revision.kind not in ("answer", "choice"):
        return plan
    others = tuple(each for each in (was.chosen, *was.others) if each != revision.instead)
    now = Decision(topic=was.topic, chosen=revision.instead, why="It was revised.", others=others)
    context.mark(revision.marker, revision.kind, now, by="You")
    for each in plan.decisions:
        context.mark(each.topic.casefold(), "choice", each, by="Architect")
    return plan.but(decisions=(now, *plan.decisions)) if revision.kind == "choice" else plan


def _in_own_files(state: State) -> object:
    return spec_text(state), state.stack.language, state.stack.data_paths, state.ignore


def _due(check: Check, tasks: Sequence[Task]) -> Check:
    """One that outlasts its dropped task falls to the next."""
    from_its_own = list(dropwhile(lambda each: each.id != check.task, tasks))
    if not from_its_own:
        return check
    heir = next((each for each in from_its_own if each.fate != "drop"), tasks[-1])
    return check.but(task=heir.id)


def _prepared(
    task: Task, revision: Revision, changed: Mapping[str, object], context: Context, *, rewrites: bool
) -> Task:
    """Each is run with the commands of its own time, but for what has `changed` in them by then."""
    if (carried := task.carried) is None:
        return task
    then = carried.stack if carried.revision else context.past.state(carried.steps.last).stack
    stack = then.but(**changed)
    if carried.is_dropped and not carried.revision:
        task = Task(id=task.id, title=one_line(f"Take out “{task.title}”", 70), carried=carried.but(committed=()))
    reason = " ".join(filter(None, [carried.revision, revision.sentence]))
    return task.carrying(stack=stack, revision=reason, rewrites_own_files=rewrites or carried.rewrites_own_files)
