"""Sends what the user has said during a task to be split, before anything is done that it might undo."""

from collections.abc import Iterable

from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.state import State


def to_split(state: State, messages: Iterable[str], title: str = "") -> Next:
    return Next("split", state.but(wish="\n\n".join(messages)), title)


def heard_first(state: State) -> Next | None:
    """An agent has acted on these for its own task, but they may ask for more than that."""
    heard = state.work.heard if state.job.rules.takes_requests else ()
    return to_split(state, (each.question for each in heard)) if heard else None


def feedback_first(state: State, context: Context) -> Next | None:
    """What the user has said since the Developer finished may change the task, so no review is paid for before it."""
    if not state.job.rules.takes_requests or not (messages := context.messages()):
        return None
    return to_split(state.working(checked=""), messages, "asked for changes")
