"""The human approves or amends the plan, with any change to the spec that led to it."""

from difflib import unified_diff

from pilot.base.text import counted
from pilot.checks.descriptions import describe
from pilot.context.context import Context
from pilot.engine.steps import GoBack, Next
from pilot.llm.messages import Usage
from pilot.llm.prices import cost_of
from pilot.schema.events import PlanProposed, SpecProposed
from pilot.schema.plan import Plan
from pilot.schema.questions import choose
from pilot.schema.state import State
from pilot.tools.remember import remembered, requests_heard

from ..own_files import write_own_files
from ..routine.agenda import onward
from .plan_text import edited_plan
from .spec import answer_about_spec, edits_to_spec, offer_of_examples, offer_to_strike, struck_out, what_to_change

# What one task takes when it goes straight through, and when it needs rework and debugging.
_SMOOTH_TASK, _ROUGH_TASK = Usage(input=15_000, output=3_000), Usage(input=150_000, output=20_000)


def approve_plan(state: State, context: Context) -> Next | GoBack:
    assert state.plan
    plan = state.plan
    if messages := requests_heard(state, context):
        return _amended(state, "\n\n".join(messages))
    _show(state, plan, context)
    if missing := context.commands.missing(plan.programs):
        text = f"This plan needs {', '.join(missing)}, which is not installed. Install it, or say what to use instead."
        reply = context.ask(choose(text, retry="I have installed it", stop="Stop for now").but(stuck=True))
        return _amended(state, reply.text)
    earlier = (
        [each for each in context.memory.markers() if each.decision.topic == plan.reverses] if plan.reverses else []
    )
    instead = next((each.chosen for each in plan.decisions if each.topic == plan.reverses), "")
    can_rewind = bool(instead) and any(each.decision.chosen != instead for each in earlier)
    question = choose(
        "Build it this way, and let Pilot run these commands?" if plan.tasks else "Amend the spec like this?",
        approve=f"Approve the {'plan' if plan.tasks else 'spec'}"
        + (", migrating the finished work" if can_rewind else ""),
        rewind=f"Go back to where {plan.reverses} was decided, and build again from there" if can_rewind else "",
        strike=offer_to_strike(state),
        examples=offer_of_examples(state),
        change="Say what to change",
        edit="Edit the tasks and commands in my editor" if plan.tasks else "",
        spec="Edit the spec in my editor",
        cancel=("Drop this request" if plan.tasks else "Leave the spec as it is")
        if not state.job.rules.founds or state.tasks
        else "",
        stop="Stop for now",
    )
    reply = answer_about_spec(question, repr((state.spec_change, plan)), state, context)
    match reply.choice:
        case "approve":
            state = _adopted(state, _with_consents(state, plan, context), context)
            stack = state.stack
            # One that a settings file names has not been vetted as a plan's has, so it gets a question of its own.
            planned = [
                each for each in (stack.install, stack.run, stack.test) if each not in state.job.commands.values()
            ]
            context.commands.allow(planned, always=True)
            return onward(state, "approved")
        case "rewind":
            marker = next(each.name for each in reversed(earlier) if each.decision.chosen != instead)
            return GoBack(marker, instead, state, f"back to {marker}")
        case "cancel":
            return onward(state.but(plan=None, spec_change=None, amendments=()), "dropped")
        case "edit":
            return Next("approve_plan", state.but(plan=edited_plan(plan, context)), "edited")
        case "strike":
            return _amended(*struck_out(state, context))
        case "spec":
            return _amended(state, edits_to_spec(state, context))
    return _amended(state, remembered(reply.text or what_to_change(context), state, context))


def _amended(state: State, wish: str) -> Next:
    if not wish:
        return Next("approve_plan", state)
    return Next("write_spec", state.but(amendments=(*state.amendments, wish)), "amended")


def _show(state: State, plan: Plan, context: Context) -> None:
    change = state.spec_change
    if change and (change.spec.requirements or change.checks or change.obsolete):
        names = {each.id: each.text for each in state.spec.requirements} | {
            each.id: each.title for each in state.checks
        }
        obsolete = tuple(f"{each} {names[each]}" for each in change.obsolete)
        earlier = {each.id: describe(each) for each in state.checks} | {
            each.name: each.script for each in state.spec.setups
        }
        later = {each.id: describe(each) for each in change.checks} | {
            each.name: each.script for each in change.spec.setups
        }
        spec = change.spec.but(
            summary="" if change.spec.summary == state.spec.summary else change.spec.summary,
            interface=_difference(state.spec.interface, change.spec.interface),
            setups=[each for each in change.spec.setups if each.name not in earlier],
        )
        new = tuple(each for each in change.checks if each.id not in earlier)
        context.emit(SpecProposed(spec=spec, checks=new, obsolete=obsolete, amended=_amendments(earlier, later)))
    if not plan.tasks and plan.stack == state.stack and not plan.decisions:
        return
    model = context.models.name_for("Developer")
    low, high = (cost_of(model, usage) for usage in (_SMOOTH_TASK, _ROUGH_TASK))
    caps, count = context.models.caps(), len(plan.tasks)
    by_use = counted(caps.max_calls, "call")
    if caps.caps_all_tokens or not high:
        by_use = f"{caps.max_tokens:,} tokens or {by_use}"
    context.emit(
        PlanProposed(
            stack=plan.stack,
            decisions=plan.decisions,
            tasks=plan.tasks,
            model=model,
            cost_range=None if low is None or high is None else (low * count, high * count),
            cap=f"${caps.max_cost:g}, {by_use}" if high else by_use,
        )
    )


def _difference(before: str, after: str) -> str:
    lines = list(unified_diff(before.splitlines(), after.splitlines(), n=0, lineterm=""))[2:]
    return "\n".join(f"{line[0]} {line[1:]}" for line in lines if not line.startswith("@@")) if before else after


def _amendments(earlier: dict[str, str], later: dict[str, str]) -> tuple[str, ...]:
    """Each difference once, with all that it applies to."""
    names: dict[str, list[str]] = {}
    for name, text in later.items():
        if name in earlier and text != earlier[name]:
            names.setdefault(_difference(earlier[name], text), []).append(name)
    return tuple(f"{', '.join(each)}\n{difference}" for difference, each in names.items())


def _with_consents(state: State, plan: Plan, context: Context) -> Plan:
    """Approving a plan, which --yes does, is not consent to drop what the user wrote."""
    if state.stack.test not in ("", plan.stack.test) and (state.passed or not state.description):
        question = choose(
            "The plan changes how your tests are run.",
            detail=f"- {state.stack.test}\n+ {plan.stack.test}",
            takes_text=False,
            keep="Keep my test command",
            change="Change it",
        )
        if context.ask(question).choice == "keep":
            return plan.but(stack=plan.stack.but(test=state.stack.test))
    return plan


def _adopted(state: State, plan: Plan, context: Context) -> State:
    obsolete = state.spec_change.obsolete if state.spec_change else ()
    state = _sparing_users_checks(state, context)
    # No task was planned for an example that is kept after all, so it falls to the last.
    standing = {0, *(task.id for task in state.begun)}
    last = plan.tasks[-1].id if plan.tasks else state.work.task
    assigned = {
        each.id: last for each in state.checks if each.id in obsolete and each.task not in standing
    } | plan.assigned
    retired = [f"Obsolete: {name}" for name in state.spec_change.obsolete] if state.spec_change else []
    if state.spec_change and state.work.task and not plan.tasks:
        added = (each.id for each in state.spec_change.spec.requirements)
        state = state.with_task(state.task.but(requirements=tuple(dict.fromkeys([*state.task.requirements, *added]))))
    state = state.with_spec_change()
    topics = {each.topic for each in plan.decisions}
    state = state.but(
        plan=None,
        amendments=(),
        stack=plan.stack,
        ignore=plan.ignore,
        programs=plan.programs,
        decisions=(*(each for each in state.decisions if each.topic not in topics), *plan.decisions),
        tasks=(*state.begun, *plan.tasks),
        checks=[each.but(task=assigned.get(each.id, each.task)) for each in state.checks],
        remarks=(*state.remarks, *retired),
    )
    return write_own_files(state, context).working(checked="") if state.work.task else state


def _sparing_users_checks(state: State, context: Context) -> State:
    change = state.spec_change
    rewritten = {each.id: each for each in change.checks} if change else {}
    users = [
        each
        for each in state.live_checks
        if change
        and each.owner == "user"
        and (each.id in change.obsolete or rewritten.get(each.id, each).how != each.how)
    ]
    if change is None or not users:
        return state
    question = choose(
        "This changes examples that you gave, or makes them obsolete.",
        detail="\n".join(f"{each.id} {each.title}" for each in users),
        takes_text=False,
        keep="Keep them: they must still pass",
        withdraw="Change or withdraw them",
    )
    if context.ask(question).choice == "withdraw":
        return state
    spared = {each.id for each in users}
    checks = [each for each in change.checks if each.id not in spared]
    return state.but(
        spec_change=change.but(checks=checks, obsolete=[each for each in change.obsolete if each not in spared])
    )
