"""The human approves or amends the plan, with any change to the spec that led to it."""

from difflib import unified_diff

from pilot.base.text import counted
from pilot.checks.descriptions import describe
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.llm.messages import Usage
from pilot.llm.prices import cost_of
from pilot.schema.checks import Stack
from pilot.schema.events import PlanProposed, SpecProposed
from pilot.schema.plan import Plan
from pilot.schema.questions import Answer, choose
from pilot.schema.revision import Revision
from pilot.schema.state import State
from pilot.tools.remember import remembered, requests_heard

from ..own_files import write_own_files
from ..routine.agenda import onward
from .consent import keeping_test_command, sparing_users_checks
from .plan_text import edited_plan
from .spec import answer_about_spec, edits_to_spec, offer_of_examples, offer_to_strike, struck_out, what_to_change

# What one task takes when it goes straight through, and when it needs rework and debugging.
_SMOOTH_TASK, _ROUGH_TASK = Usage(input=15_000, output=3_000), Usage(input=150_000, output=20_000)


def approve_plan(state: State, context: Context) -> Next:
    assert state.plan
    plan = state.plan
    if messages := requests_heard(state, context):
        return _amended(state, "\n\n".join(messages))
    show_spec_change(state, context)
    _show(state, plan, context)
    if reply := missing_programs(plan, context):
        return _amended(state, reply.text)
    revision = _change_of_mind(state, plan, context)
    question = choose(
        "Build it this way, and let Pilot run these commands?" if plan.tasks else "Amend the spec like this?",
        approve=f"Approve the {'plan' if plan.tasks else 'spec'}" + ", migrating the finished work" * bool(revision),
        rewind=f"Revise {plan.reverses} where it was decided, and keep the work since" if revision else "",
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
    if revision and _is_cheaper(revision, plan) and not context.past.stored_data(state):
        question = question.but(recommended="rewind")
    reply = answer_about_spec(question, repr((state.spec_change, plan)), state, context)
    match reply.choice:
        case "approve":
            state = _adopted(state, keeping_test_command(state, plan, context), context)
            allow_commands(state.stack, state, context)
            return onward(state, "approved")
        case "rewind" if revision:
            return Next("reopen", state.but(revision=revision), revision.title)
        case "cancel":
            return onward(state.but(plan=None, spec_change=None, amendments=()), "dropped")
        case "edit":
            return Next("approve_plan", state.but(plan=edited_plan(plan, context)), "edited")
        case "strike":
            return _amended(*struck_out(state, context))
        case "spec":
            return _amended(state, edits_to_spec(state, context))
    return _amended(state, remembered(reply.text or what_to_change(context), state, context))


def _change_of_mind(state: State, plan: Plan, context: Context) -> Revision | None:
    """The other way to overturn a decision on which finished work rests."""
    instead = next((each.chosen for each in plan.decisions if each.topic == plan.reverses), "")
    marker = context.past.marker_of(plan.reverses, other_than=instead) if instead else ""
    revision = context.past.revision(marker, instead) if marker else None
    if revision is None:
        return None
    others = [each for each in plan.decisions if each.topic != plan.reverses]
    revised = plan.but(decisions=others, tasks=revision.plan.tasks, assigned={})
    return revision.but(plan=revised, spec_change=state.spec_change)


def _is_cheaper(revision: Revision, plan: Plan) -> bool:
    """A task costs about as much to adapt as to write for a migration. If none is known to rest on it, all may."""
    resting = [each for each in revision.plan.tasks if each.rests_on(revision.decision.topic)]
    return 0 < len(resting) < len(plan.tasks)


def missing_programs(plan: Plan, context: Context) -> Answer | None:
    """What the user says to that, if any is missing."""
    if not (missing := context.commands.missing(plan.programs)):
        return None
    text = f"This plan needs {', '.join(missing)}, which is not installed. Install it, or say what to use instead."
    return context.ask(choose(text, retry="I have installed it", stop="Stop for now").but(stuck=True))


def allow_commands(stack: Stack, state: State, context: Context) -> None:
    """One that a settings file names has not been vetted as a plan's has, so it gets a question of its own."""
    planned = [each for each in (stack.install, stack.run, stack.test) if each not in state.job.commands.values()]
    context.commands.allow(planned, always=True)


def _amended(state: State, wish: str) -> Next:
    if not wish:
        return Next("approve_plan", state)
    return Next("write_spec", state.but(amendments=(*state.amendments, wish)), "amended")


def show_spec_change(state: State, context: Context) -> None:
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


def _show(state: State, plan: Plan, context: Context) -> None:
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


def _adopted(state: State, plan: Plan, context: Context) -> State:
    obsolete = state.spec_change.obsolete if state.spec_change else ()
    state = sparing_users_checks(state, context)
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
    state = state.with_spec_change().with_plan(plan.but(assigned=assigned)).but(remarks=(*state.remarks, *retired))
    return write_own_files(state, context).working(checked="") if state.work.task else state
