"""When a task's alternatives are used up, looks for the earlier decision that led there."""

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.context.context import Context
from pilot.engine.steps import GoBack, Next
from pilot.schema.questions import choose
from pilot.schema.state import State

from .prompt_parts import evidence, prompt
from .small.strategy import SMALL, unless_small


class WrongTurn(Data):
    """The decision to take again, if any."""

    lesson: str
    marker: str
    instead: str


@unless_small(SMALL.backtrack)
def backtrack(state: State, context: Context) -> Next | GoBack:
    lessons = context.memory.lessons()
    if len(lessons) >= context.settings.backtracks:
        return Next("stuck", state)
    taken = [each for each in context.memory.markers() if each.in_job and each.kind in ("answer", "choice", "fix")]
    standing = {each.name if each.kind == "fix" else each.decision.topic: each for each in taken}
    markers = {each.name: each for each in standing.values()}
    if not any(each.decision.others for each in markers.values()):
        return Next("stuck", state)

    def vet(turn: WrongTurn) -> None:
        if turn.marker and turn.marker not in markers:
            raise Refused(f"`marker` must be empty or one of: {', '.join(markers)}.")
        if turn.marker and turn.instead.strip() in ("", markers[turn.marker].decision.chosen):
            raise Refused("`instead` must name another option than the one that was chosen.")

    asking = prompt(
        "backtracker/wrong_turn",
        state,
        turnings=list(markers.values()),
        fixes=context.memory.fixes(state.work.debugging.episode) if state.work.debugging else [],
        results=evidence(state.work.results),
        lessons=lessons,
    )
    turn = context.converse(asking).decide(WrongTurn, vet)
    if not turn.marker:
        context.say(turn.lesson)
        return Next("stuck", state, "no wrong turn found")
    marker, revision = markers[turn.marker], context.past.revision(turn.marker, turn.instead)
    question = choose(
        f"The wrong turn may have been {marker.decision.topic}: {marker.decision.chosen}. Go back?",
        detail=turn.lesson,
        takes_text=False,
        back=f"Go back and take {turn.instead}; "
        + ("the finished tasks come along" if revision else "this attempt stays as a branch"),
        stay="Stay here",
        stop="Stop for now",
    )
    if context.ask(question.but(stuck=marker.past_human), routine=True).choice == "stay":
        return Next("stuck", state, "stayed")
    context.memory.learn(f"{marker.decision.topic}: {marker.decision.chosen} was tried and left. {turn.lesson}")
    if revision:
        return Next("reopen", state.but(revision=revision), f"back to {turn.marker}")
    return GoBack(turn.marker, turn.instead, state, f"back to {turn.marker}")
