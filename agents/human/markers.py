"""The human picks a marker to go back to, and takes its decision again."""

from pilot.base.text import one_line
from pilot.context.context import Context
from pilot.engine.steps import GoBack, Next
from pilot.schema.questions import numbered
from pilot.schema.spec import Answered
from pilot.schema.state import Fix, State

from .spec import answered

_MOST_OFFERED = 20


def choose_marker(state: State, context: Context) -> GoBack | None:
    markers = context.memory.markers()[::-1][:_MOST_OFFERED]
    labels = [one_line(f"{each.name}: {each.decision.chosen}".rstrip(": "), 70) for each in markers]
    question = numbered("Go back to where? This line of history stays as a branch.", (*labels, "Stay here"))
    number = int(context.ask(question.but(takes_text=False)).choice or 1)
    if number > len(markers):
        return None
    return GoBack(markers[number - 1].name, "", state, f"back to {markers[number - 1].name}")


def reconsider(state: State, context: Context) -> Next:
    assert state.reopened
    reopened, decision = state.reopened, state.reopened.decision
    state, chosen = state.but(reopened=None), reopened.instead
    if not chosen:
        question = numbered(decision.topic, (decision.chosen, *decision.others))
        chosen = context.ask(question.but(earlier=decision.chosen, detail=decision.why)).spoken(question)
    if reopened.kind == "answer":
        return answered(state, context, chosen)
    if reopened.kind == "fix":
        return with_fix(state, context, chosen)
    answers = [each for each in state.answers if each.question != decision.topic]
    return Next("plan", state.but(answers=(*answers, Answered(question=decision.topic, answer=chosen))), chosen)


def with_fix(state: State, context: Context, title: str) -> Next:
    """Try this fix next. One that is not among the alternatives is added to them."""
    debugging = state.work.debugging
    assert debugging
    context.memory.add_fixes(debugging.episode, [Fix(title=title, by="You", hypothesis=debugging.hypothesis)])
    fix = next(each for each in context.memory.fixes(debugging.episode) if each.title == title)
    picked = debugging.but(picked=fix.id, hypothesis=fix.hypothesis or f"The user expects this to help: {title}")
    return Next("try_fix", state.working(debugging=picked), title)
