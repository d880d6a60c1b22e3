"""Takes up what the user has said while no agent was listening."""

from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.state import State


def feedback_first(state: State, context: Context) -> Next | None:
    """What the user has said since the Developer finished may change the task, so no review is paid for before it."""
    if not state.job.rules.takes_requests or not (messages := context.messages()):
        return None
    return Next("split", state.but(wish="\n\n".join(messages)).working(checked=""), "asked for changes")
