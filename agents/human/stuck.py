"""Every loop is bounded, and ends here: a state that can be resumed, with choices."""

from collections.abc import Sequence

from pilot.base.errors import UsageError
from pilot.context.context import Context
from pilot.engine.steps import GoBack, Next
from pilot.schema.checks import Check
from pilot.schema.questions import Question, choose, numbered
from pilot.schema.state import State
from pilot.tools.protected_tests import ALLOW, allowing, permission, reminder
from pilot.tools.verification import failures

from ..own_files import write_own_files
from ..routine.agenda import afresh
from .markers import choose_marker, with_fix
from .spec import what_to_change
from .task import by_hand, skip


def stuck(state: State, context: Context) -> Next | GoBack:
    is_fix = state.job.rules.repairs
    work, protected = state.work, state.work.protected_tests
    if is_fix and not context.is_attended:
        how = ", run `pilot fix` in a terminal, without --yes"
        return Next("give_up", state.working(stuck=work.stuck + reminder(state, how)))
    outcome: Next | GoBack | None
    if outcome := _hinted(state, "\n\n".join(context.messages())):
        return outcome
    failing = {each.check for each in failures(work.results)}
    findings = [each for each in state.findings if each.id in failing]
    question = choose(
        f"Stuck on “{state.task.title}”. {work.stuck}{reminder(state)}",
        detail="\n".join(f"{each.title}: {each.summary}" for each in failures(work.results)),
        retry="Try again",
        allow=ALLOW if protected else "",
        drop=f"Drop what the Tester found: {', '.join(each.id for each in findings)}" if findings else "",
        hint="Give a hint",
        pick="Pick one of the fixes, or add one" if work.debugging else "",
        back="Go back to an earlier decision",
        model="Switch the model",
        hand="Fix it by hand",
        give_up="Give up, and put the files back" if is_fix else "",
        skip="" if is_fix else "Skip this task",
        stop="" if is_fix else "Stop for now",
    )
    while True:
        reply = context.ask(question.but(stuck=True))
        match reply.choice:
            case "retry":
                outcome = Next("check", afresh(state), "try again")
            case "allow":
                allowed = allowing(afresh(state), protected)
                outcome = Next("develop", allowed.working(feedback=(permission(protected),)), "allowed")
            case "drop":
                outcome = Next("check", _without(findings, afresh(state), context), "dropped the findings")
            case "pick":
                outcome = pick_fix(afresh(state), context)
            case "back":
                outcome = choose_marker(state, context)
            case "model":
                outcome = Next("check", afresh(state), "another model") if _switch_model(context) else None
            case "hand":
                outcome = by_hand(state, context)
            case "skip":
                outcome = skip(state, context)
            case "give_up":
                outcome = Next("give_up", state)
            case _:
                outcome = _hinted(state, reply.text or what_to_change(context, "What is your hint?"))
        if outcome:
            return outcome


def _without(findings: Sequence[Check], state: State, context: Context) -> State:
    for each in findings:
        state = state.with_check(each.but(withdrawn="The user dropped it."))
        state = state.with_remark(f"You dropped what the Tester found: {each.title}. {each.finding}")
    return write_own_files(state, context)


def _hinted(state: State, hint: str) -> Next | None:
    if not hint:
        return None
    if not state.job.rules.takes_requests:
        return Next("check", afresh(state).working(hints=(*state.work.hints, hint)), hint)
    return Next("split", state.but(wish=hint), hint)


def pick_fix(state: State, context: Context, *, routine: bool = False) -> Next:
    assert state.work.debugging
    fixes = context.memory.fixes(state.work.debugging.episode)
    fixes = sorted(fixes, key=lambda fix: (fix.outcome != "untried", fix.kind == "sample"))[:12]
    if not fixes:
        return with_fix(state, context, what_to_change(context, "Describe the fix to try.") or "Try another approach")
    labels = tuple(fix.title if fix.outcome == "untried" else f"{fix.title} (tried: {fix.outcome})" for fix in fixes)
    reply = context.ask(numbered("Which fix should be tried? You can describe your own.", labels), routine=routine)
    return with_fix(state, context, fixes[int(reply.choice) - 1].title if reply.choice else reply.text)


def _switch_model(context: Context) -> bool:
    name = context.ask(Question(kind="text", text="Which model? Write PROVIDER:NAME.")).text.strip()
    try:
        if name:
            context.models.switch(name)
    except UsageError as error:
        context.note(str(error), warning=True)
        return False
    return bool(name)
