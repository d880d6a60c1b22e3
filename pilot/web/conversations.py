"""A step's model calls, with each message shown once."""

from dataclasses import dataclass

from pilot.llm.messages import Message
from pilot.store.record import Record
from pilot.store.tables import Call, MessageRow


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
    found = []
    depths: dict[str | None, int] = {None: 0}
    previous_end = None
    for call in record.calls.of_step(step_id):
        new: dict[str, Message] = {}
        name: str | None = call.reply or call.prompt
        while name is not None and name not in depths and name not in new:
            row = record.session.get_one(MessageRow, name)
            new[name], name = record.calls.message(name), row.parent
        shared = depths.get(name, 0)
        messages = dict(reversed(new.items()))
        depths |= {each: shared + place for place, each in enumerate(messages, 1)}
        found.append(Exchange(call, messages, shared, follows_on=name is not None and name == previous_end))
        previous_end = call.reply or call.prompt
    return found
