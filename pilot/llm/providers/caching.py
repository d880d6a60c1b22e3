"""Chooses what a provider is asked to cache. A write costs more than plain input, so it must be read again to pay."""

from pilot.llm.messages import Request

EPHEMERAL = {"type": "ephemeral"}
_MOST_CLAUDE_MARKS = 4


def caches_tail(request: Request) -> bool:
    """A conversation that already holds a tool's result is taken to go on, even if nobody says so."""
    return request.goes_on or any(message.role == "tool" for message in request.messages)


def with_claude_marks(request: Request, *, wanted: bool) -> Request:
    """Claude takes four marks, the tail's included. The first serves the most prompts, and the last ones save most."""
    marked = [index for index, message in enumerate(request.messages) if message.ends_shared] if wanted else []
    later = _MOST_CLAUDE_MARKS - 1 - caches_tail(request)
    kept = {*marked[:1], *marked[-later:]}
    messages = (each.model_copy(update={"ends_shared": index in kept}) for index, each in enumerate(request.messages))
    return request.model_copy(update={"messages": tuple(messages)})
