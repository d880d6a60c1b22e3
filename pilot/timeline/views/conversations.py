"""A step's model calls, with each message shown once."""

from dataclasses import dataclass

from pilot.llm.messages import Message
from pilot.store.record import Record
from pilot.store.tables import Call


@dataclass(frozen=True)
class Exchange:
    call: Call
    messages: dict[str, Message]
    """By hash: what this call adds to those before it, its reply last."""
    shared: int
    """How many messages come before those."""
    follows_on: bool
    """Whether it takes up just where the previous call ended."""


def exchanges(record: Record, step_id: int) -> list[Exchange]:
    # A step that was run afresh uses calls that its abandoned run paid for.
    results = (each.result or {} for each in record.effects.of_step(step_id) if each.kind == "model")
    used = filter(None, (record.calls.get(result["call"]) for result in results if "call" in result))
    found: list[Exchange] = []
    depths: dict[str | None, int] = {None: 0}
    previous_end = None
    for call in sorted({*used, *record.calls.of_step(step_id)}, key=lambda call: call.id):
        known, messages = record.calls.since(call.reply or call.prompt, depths)
        shared = depths.get(known, 0)
        depths |= {each: shared + place for place, each in enumerate(messages, 1)}
        found.append(Exchange(call, messages, shared, follows_on=known is not None and known == previous_end))
        previous_end = call.reply or call.prompt
    return found
