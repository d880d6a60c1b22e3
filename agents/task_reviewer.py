"""The Task Reviewer: judges the whole change against the task, and rules on disputed examples."""

import base64
from collections.abc import Sequence
from typing import Literal

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.paths import SPEC
from pilot.base.text import clipped, counted
from pilot.checks.descriptions import describe
from pilot.codemap.excerpts import excerpt
from pilot.context.context import Context
from pilot.context.conversation import Conversation, Fitted, Prompt
from pilot.engine.steps import Next
from pilot.files.file import Change
from pilot.files.hunks import unified
from pilot.files.text import readable
from pilot.llm.messages import Image
from pilot.schema.checks import Check
from pilot.schema.examples import Example
from pilot.schema.questions import choose
from pilot.schema.state import Dispute, Objection, State

from .own_files import write_own_files
from .prompt_parts import evidence, in_portions, is_worth_reading, portion_size, prompt, weight
from .small.strategy import SMALL, unless_small

_MOST_SCREENSHOTS = 3
_SURROUNDINGS = 3000


class Assessment(Data):
    """Whether the change does its task."""

    assessment: str
    objections: tuple[str, ...]


class CheckRuling(Data):
    """Whether an acceptance example agrees with its requirement."""

    quote: str
    reason: str
    verdict: Literal["stands", "correct", "withdraw"]
    corrected: Example | None = None


def review_task(state: State, context: Context) -> Next:
    changes = [each for each in context.files.pending() if each.path != SPEC and is_worth_reading(each)]
    assessment, objections = _assessed(state, context, changes)
    work, title = state.work, counted(len(objections), "objection")
    if objections and work.task_rounds < context.settings.review_rounds:
        context.say("\n".join(f"- {text}" for text in objections))
        return Next("develop", state.working(feedback=objections, task_rounds=work.task_rounds + 1), title)
    standing = [each for each in work.objections if each.by != context.agent]
    state = state.working(
        reviewed=True,
        assessment=assessment,
        objections=(*standing, *(Objection(by=context.agent, text=text) for text in objections)),
    )
    return Next("approve_task", state, title)


@unless_small(SMALL.assessment)
def _assessed(state: State, context: Context, changes: Sequence[Change]) -> tuple[str, list[str]]:
    """An assessment, and the objections."""
    limit = portion_size(context)
    portions = in_portions(unified(changes).splitlines(keepends=True), weight, limit) or [[]]
    paths = [change.path for change in changes][:200]
    asked = [_asking(state, context, "".join(lines), paths, (n, len(portions))) for n, lines in enumerate(portions, 1)]
    conversations = [context.converse(asking) for asking in asked]
    Conversation.open_together(conversations, Assessment)
    found = [conversation.decide(Assessment) for conversation in conversations]
    return " ".join(each.assessment for each in found), [text for each in found for text in each.objections]


def _asking(state: State, context: Context, diff: str, paths: Sequence[str], part: tuple[int, int]) -> Prompt:
    return prompt(
        "task_reviewer/task",
        state,
        diff=Fitted(lambda budget: clipped(diff, budget)),
        paths=paths,
        part=part,
        around=_around(state, context, diff),
        results=evidence(state.work.results),
        screenshots=(shots := _screenshots(state, context) if part[0] == 1 else {}),
        images=tuple(shots.values()),
    )


def _around(state: State, context: Context, diff: str) -> dict[str, str]:
    """A fix of a few lines cannot be judged without the code that it stands in."""
    edited = [each for each in context.files.pending() if each.before and each.after]
    if state.task.kind != "fix" or len(diff) > _SURROUNDINGS:
        return {}
    return {
        each.path: excerpt(each.path, readable(each.after) or "", diff, _SURROUNDINGS // len(edited)) for each in edited
    }


def _screenshots(state: State, context: Context) -> dict[str, Image]:
    own = {check.id for check in state.checks if check.task == state.work.task}
    shown = sorted((each for each in state.work.results if each.screenshots), key=lambda each: each.check not in own)
    if not shown or not context.models.sees_images:
        return {}
    blob = context.files.blob
    return {
        each.title: Image(media_type="image/png", base64=base64.b64encode(blob(each.screenshots[-1])).decode())
        for each in shown[:_MOST_SCREENSHOTS]
    }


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
    changed = check.but(withdrawn=ruling.reason or fate) if fate == "withdrawn" else check.but(how=ruling.corrected)
    remark = f"{check.id} “{check.title}” was {fate}: {ruling.reason}"
    context.say(remark)
    state = write_own_files(state.with_check(changed).with_remark(remark), context)
    return Next("check", state, f"{check.id} {fate}")


def _ruling(state: State, context: Context, check: Check, dispute: Dispute) -> CheckRuling:
    grounds = [state.description, state.job.text, state.spec.interface, *state.work.asked, state.task.details]
    grounds += [each.text for each in state.spec.requirements]

    def vet(ruling: CheckRuling) -> None:
        quote = " ".join(ruling.quote.split())
        if ruling.verdict != "stands" and not (quote and any(quote in " ".join(text.split()) for text in grounds)):
            raise Refused("`quote` must be copied exactly from a requirement, the interface or the user's words.")
        if ruling.verdict == "correct" and (ruling.corrected is None or ruling.corrected.kind != check.how.kind):
            raise Refused(f"Give the whole corrected example, of the kind {check.how.kind}.")

    results = evidence([each for each in state.work.results if each.check == check.id])
    asking = prompt("task_reviewer/dispute", state, check=check, dispute=dispute, results=results)
    return context.converse(asking).decide(CheckRuling, vet)


def _user_agrees(state: State, context: Context, check: Check, ruling: CheckRuling) -> bool:
    run = state.stack.run
    instead = describe(check.but(how=ruling.corrected), run) if ruling.verdict == "correct" else "(withdrawn)"
    question = choose(
        f"The Task Reviewer thinks that your example {check.id} is wrong: {ruling.reason}",
        detail=f"{describe(check, run)}\n\nwould become:\n{instead}",
        takes_text=False,
        keep="Keep my example",
        change="Change it",
    )
    return context.ask(question).choice == "change"
