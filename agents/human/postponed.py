"""After a rewind, the human picks which of their later requests they still want."""

from pilot.base.text import one_line
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.questions import any_of
from pilot.schema.state import State

from ..feedback import to_split


def offer_again(state: State, context: Context) -> Next:
    texts = {str(number): text for number, text in enumerate(state.postponed, 1)}
    labels = {number: one_line(text, 300) for number, text in texts.items()}
    chosen = context.ask(any_of("You asked for these before you went back. Which do you still want?", labels)).choices
    left = (f"Asked for before you went back, and not now: {text}" for n, text in labels.items() if n not in chosen)
    state = state.but(postponed=(), remarks=(*state.remarks, *left))
    if not chosen:
        return Next("finish", state, "none")
    return to_split(state, (text for number, text in texts.items() if number in chosen), "asked again")
