"""The human picks from the Tester's suggestions."""

from pilot.context.context import Context
from pilot.schema.questions import any_of
from pilot.schema.state import State


def taken_up(state: State, context: Context) -> State | None:
    """With the chosen ones as the user's next wish. None if they choose none."""
    if not state.suggestions:
        return None
    labels = {str(number): text for number, text in enumerate(state.suggestions, 1)}
    answer = context.ask(any_of("Which of the Tester's suggestions do you want?", labels), routine=True)
    chosen = [labels[number] for number in answer.choices]
    rest = [text for text in state.suggestions if text not in chosen]
    return state.but(wish="\n".join(chosen), suggestions=rest) if chosen else None
