"""The human picks a marker to go back to, and takes its decision again."""

from pilot.base.text import one_line
from pilot.context.context import Context
from pilot.engine.steps import GoBack, Next
from pilot.schema.plan import Decision
from pilot.schema.questions import numbered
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
    state, chosen = state.but(reopened=None), reopened.instead or chosen_instead(decision, context)
    if reopened.kind == "fix":
        return with_fix(state, context, chosen)
    if state.unclear and state.unclear[0].question == decision.topic:
        return answered(state, context, chosen)
    state = state.having_decided(decision.topic, chosen)
    if reopened.kind == "choice":
        return Next("plan", state, chosen)
    # The questions after it have been answered too, and those answers stand.
    others = tuple(each for each in (decision.chosen, *decision.others) if each != chosen)
    context.mark("answer", "answer", decision.but(chosen=chosen, others=others))
    state = state.but(amendments=(*state.amendments, f"{decision.topic} {chosen}, and not: {decision.chosen}"))
    return Next("answer" if state.unclear else "write_spec", state, chosen)


def chosen_instead(decision: Decision, context: Context) -> str:
    question = numbered(decision.topic, (decision.chosen, *decision.others))
    return context.ask(question.but(earlier=decision.chosen, detail=decision.why)).spoken(question)


def with_fix(state: State, context: Context, title: str) -> Next:
    """Try this fix next. One that is not among the alternatives is added to them."""
    debugging = state.work.debugging
    assert debugging
    context.memory.add_fixes(debugging.episode, [Fix(title=title, by="You", hypothesis=debugging.hypothesis)])
    fix = next(each for each in context.memory.fixes(debugging.episode) if each.title == title)
    picked = debugging.but(picked=fix.id, hypothesis=fix.hypothesis or f"The user expects this to help: {title}")
    return Next("try_fix", state.working(debugging=picked), title)
