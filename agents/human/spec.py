"""The human answers the Spec Writer's questions, and approves or amends the spec."""

from difflib import unified_diff

from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.events import SpecProposed
from pilot.schema.questions import Question, choose, numbered
from pilot.schema.state import Answered, Decision, State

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
    if messages := context.messages():
        return Next("write_spec", state.but(amendments=(*state.amendments, *messages)), "amended")
    context.emit(SpecProposed(spec=state.spec_change.spec, checks=state.spec_change.checks))
    question = choose(
        "Is this what you want?",
        approve="Approve the spec",
        change="Say what to change",
        edit="Edit it in my editor",
        stop="Stop for now",
    )
    reply = context.ask(question, about=repr(state.spec_change), routine=True)
    if reply.choice == "approve":
        return Next("plan", state.with_spec_change(), "approved")
    wish = edits_to_spec(state, context) if reply.choice == "edit" else reply.text or what_to_change(context)
    if not wish:
        return Next("approve_spec", state)
    return Next("write_spec", state.but(amendments=(*state.amendments, wish)), "amended")


def what_to_change(context: Context, text: str = "What should change?") -> str:
    return context.ask(Question(kind="text", text=text)).text.strip()


def edits_to_spec(state: State, context: Context) -> str:
    """The human's edits as a diff. The Spec Writer takes them in, since examples must follow the requirements."""
    before = spec_text(state.with_spec_change())
    after = context.ask(Question(kind="text", text="Edit the spec.", draft=before + "\n")).text.strip()
    diff = list(unified_diff(before.splitlines(), after.splitlines(), n=1, lineterm=""))[2:]
    return "\n".join(["I edited the spec like this:", *diff]) if diff and after else ""
