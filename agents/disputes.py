"""The Task Reviewer rules on a claim that an example, and not the code, is wrong."""

from typing import Literal

from pilot.base.errors import Refused
from pilot.checks.descriptions import describe
from pilot.checks.script import expand, parse_script, with_sign_in
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.checks import Check
from pilot.schema.questions import choose
from pilot.schema.state import Dispute, State
from pilot.tools.decisions import Outcome, decide
from pilot.tools.draft import Draft
from pilot.tools.tool import ToolContext

from .own_files import write_own_files
from .prompt_parts import LOOKING, evidence, project_for, team_prompt
from .words import is_quoted


class CheckRuling(Outcome):
    """For the Task Reviewer: whether a disputed example agrees with its requirement."""

    tool_name = "rule_on_example"
    quote: str
    reason: str
    verdict: Literal["stands", "correct", "withdraw"]
    corrected: str = ""


def judge_check(state: State, context: Context) -> Next:
    dispute, *rest = state.work.disputes
    state = state.working(disputes=rest)
    check = next((each for each in state.live_checks if each.id == dispute.check), None)
    if check is None:
        return Next("check", state)
    ruling = _ruling(state, context, check, dispute)
    if ruling.verdict == "stands" or (check.owner == "user" and not _user_agrees(state, context, check, ruling)):
        why = (
            ruling.reason
            if ruling.verdict == "stands"
            else "It is the user's own, and they have not agreed to a change."
        )
        context.say(f"{check.id} stands. {why}")
        hints = (*state.work.hints, f"{check.id} was disputed, and stands: {why}")
        return Next("check", state.working(hints=hints), f"{check.id} stands")
    fate = "withdrawn" if ruling.verdict == "withdraw" else "corrected"
    changed = (
        check.but(withdrawn=ruling.reason or fate)
        if fate == "withdrawn"
        else check.but(how=parse_script(ruling.corrected))
    )
    remark = f"{check.id} “{check.title}” was {fate}: {ruling.reason}"
    context.say(remark)
    state = write_own_files(state.with_check(changed).with_remark(remark), context)
    return Next("check", state, f"{check.id} {fate}")


def _ruling(state: State, context: Context, check: Check, dispute: Dispute) -> CheckRuling:
    def vet(ruling: CheckRuling) -> None:
        # What the Tester found may rest on no words at all.
        if ruling.verdict != "stands" and not check.finding and not is_quoted(ruling.quote, state):
            raise Refused("`quote` must be copied exactly from a requirement, the interface or the user's words.")
        if ruling.verdict == "correct":
            expand(parse_script(ruling.corrected), with_sign_in(state.spec.setups, state.spec.sign_in))

    agent = ToolContext(context, state, Draft(context))
    project, results = (
        project_for(state, context, agent.draft),
        evidence([each for each in state.work.results if each.check == check.id]),
    )
    asking = team_prompt("task_reviewer/dispute", state, project, check=check, dispute=dispute, results=results)
    return decide(context.converse(asking), agent, [CheckRuling], vet, LOOKING)


def _user_agrees(state: State, context: Context, check: Check, ruling: CheckRuling) -> bool:
    instead = describe(check.but(how=parse_script(ruling.corrected))) if ruling.verdict == "correct" else "(withdrawn)"
    question = choose(
        f"The Task Reviewer thinks that your example {check.id} is wrong: {ruling.reason}",
        detail=f"{describe(check)}\n\nwould become:\n{instead}",
        takes_text=False,
        keep="Keep my example",
        change="Change it",
    )
    return context.ask(question).choice == "change"
