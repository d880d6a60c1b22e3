"""The human answers the Spec Writer's questions, and approves or amends the spec."""

from difflib import unified_diff

from pilot.base.text import counted
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.events import ExamplesShown, SpecProposed
from pilot.schema.plan import Decision
from pilot.schema.questions import Answer, Question, any_of, choose, numbered
from pilot.schema.spec import Answered
from pilot.schema.state import State
from pilot.tools.remember import remembered, requests_heard

from ..own_files import spec_text


def answer(state: State, context: Context) -> Next:
    unclear = state.unclear[0]
    question = numbered(unclear.question, unclear.options)
    return answered(state, context, context.ask(question, routine=True).spoken(question))


def answered(state: State, context: Context, chosen: str) -> Next:
    unclear, *rest = state.unclear
    others = tuple(option for option in unclear.options if option != chosen)
    context.mark(
        f"answer-{len(state.answers) + 1}", "answer", Decision(topic=unclear.question, chosen=chosen, others=others)
    )
    state = state.but(unclear=rest, answers=(*state.answers, Answered(question=unclear.question, answer=chosen)))
    return Next("answer" if rest else "write_spec", state, chosen)


def approve_spec(state: State, context: Context) -> Next:
    assert state.spec_change
    if messages := requests_heard(state, context):
        return Next("write_spec", state.but(amendments=(*state.amendments, *messages)), "amended")
    context.emit(SpecProposed(spec=state.spec_change.spec, checks=state.spec_change.checks))
    question = choose(
        "Is this what you want?",
        approve="Approve the spec",
        strike=offer_to_strike(state),
        examples=offer_of_examples(state),
        change="Say what to change",
        edit="Edit it in my editor",
        stop="Stop for now",
    )
    reply = answer_about_spec(question, repr(state.spec_change), state, context)
    if reply.choice == "approve":
        return Next("plan", state.with_spec_change(), "approved")
    if reply.choice == "strike":
        state, wish = struck_out(state, context)
    else:
        wish = edits_to_spec(state, context) if reply.choice == "edit" else reply.text or what_to_change(context)
    if not (wish := remembered(wish, state, context)):
        return Next("approve_spec", state)
    return Next("write_spec", state.but(amendments=(*state.amendments, wish)), "amended")


def offer_to_strike(state: State) -> str:
    return "Strike out assumptions" if _assumptions(state) else ""


def offer_of_examples(state: State) -> str:
    checks = state.spec_change.checks if state.spec_change else ()
    return f"See the {counted(len(checks), 'example')}" if checks else ""


def answer_about_spec(question: Question, about: str, state: State, context: Context) -> Answer:
    """To look at the examples is no answer yet."""
    while (reply := context.ask(question, about=about, routine=True)).choice == "examples":
        assert state.spec_change
        context.emit(ExamplesShown(spec=state.spec_change.spec, checks=state.spec_change.checks))
    return reply


def _assumptions(state: State) -> dict[str, str]:
    proposed = state.spec_change.spec.requirements if state.spec_change else ()
    return {each.id: each.text for each in proposed if each.assumed}


def struck_out(state: State, context: Context) -> tuple[State, str]:
    """They go at once, with the examples that rest on them alone. The wish has the Spec Writer mend the rest."""
    assumptions, change = _assumptions(state), state.spec_change
    struck = set(context.ask(any_of("Which of these do you not want?", assumptions)).choices)
    if not struck or change is None:
        return state, ""
    checks = [
        each.but(requirements=[name for name in each.requirements if name not in struck]) for each in change.checks
    ]
    change = change.but(
        spec=change.spec.but(requirements=[each for each in change.spec.requirements if each.id not in struck]),
        checks=[
            new for new, old in zip(checks, change.checks, strict=True) if new.requirements or not old.requirements
        ],
    )
    unwanted = [f"- {text}" for name, text in assumptions.items() if name in struck]
    return state.but(spec_change=change), "\n".join(
        ["I do not want these, so leave out every trace of them:", *unwanted]
    )


def what_to_change(context: Context, text: str = "What should change?") -> str:
    return context.ask(Question(kind="text", text=text)).text.strip()


def edits_to_spec(state: State, context: Context) -> str:
    """The human's edits as a diff. The Spec Writer takes them in, since examples must follow the requirements."""
    before = spec_text(state.with_spec_change())
    after = context.ask(Question(kind="text", text="Edit the spec.", draft=before + "\n")).text.strip()
    diff = list(unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm=""))[2:]
    return "\n".join(["I edited the spec like this:", *diff]) if diff and after else ""
