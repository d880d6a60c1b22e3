"""A typed decision, made as a tool call, so that every role can be offered the same tools."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import ClassVar, TypeVar

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.context.conversation import Conversation
from pilot.llm.decisions import parse_decision, schema_of
from pilot.llm.messages import Message, Schema, ToolCall
from pilot.tools.loop import carry_out, offered
from pilot.tools.tool import Tool, ToolContext

_MOST_LOOKS = 8


class Outcome(Data):
    """What a role's work comes to. To call its tool ends that work."""

    tool_name: ClassVar[str]

    @classmethod
    def tool_schema(cls) -> Schema:
        return schema_of(cls).model_copy(update={"name": cls.tool_name})


D = TypeVar("D", bound=Outcome)


def _schemas_for(
    conversation: Conversation, agent: ToolContext, kinds: Sequence[type[Outcome]], tools: Sequence[Tool]
) -> tuple[Schema, ...]:
    own = {each.name: each for each in (*(tool.schema for tool in tools), *(kind.tool_schema() for kind in kinds))}
    return offered(conversation, list(own.values()), agent.context)


def decide(
    conversation: Conversation,
    agent: ToolContext,
    kinds: Sequence[type[D]],
    vet: Callable[[D], object] = lambda _: None,
    tools: Sequence[Tool] = (),
) -> D:
    """One of `kinds`, after any use of `tools`. `vet` raises Refused for one that fits its schema and will not do."""
    named = {kind.tool_name: kind for kind in kinds}
    ending = f"End with {' or '.join(named)}."

    refused: dict[str, dict[str, object]] = {}

    def amended(call: ToolCall) -> D:
        """A call that was refused need not be retyped: the next one replaces only the fields that it gives."""
        text = call.arguments or "{}"
        with suppress(ValueError, TypeError):
            text = json.dumps(refused.get(call.name, {}) | json.loads(text))
        proposed = parse_decision(text, named[call.name])
        try:
            vet(proposed)
        except Refused as refusal:
            refused[call.name] = proposed.model_dump(mode="json")
            raise Refused(f"{refusal}\nCall {call.name} again with only the fields that must change.") from refusal
        return proposed

    def read(message: Message, may_look: bool) -> D | None:
        if not message.tool_calls:
            vet(written := _from_text(message.text, kinds, ending))
            return written
        decision, fault = None, ""
        for call in message.tool_calls:
            try:
                if call.name in named and len(message.tool_calls) == 1:
                    decision = amended(call)
                elif call.name in named:
                    raise Refused(f"Call {call.name} alone, once you have all that you need.")
                elif not may_look or all(each.name != call.name for each in tools):
                    raise Refused(f"{call.name} is not for you now. {ending}")
                else:
                    conversation.add(next(carry_out([call], tools, agent)).message)
            except Refused as refusal:
                fault = str(refusal)
                conversation.add(Message(role="tool", answers=call.id, text=fault, is_error=True))
        if fault:
            raise Refused(fault)
        return decision

    schemas = _schemas_for(conversation, agent, kinds, tools)
    looks = count()
    while (decision := conversation.until(partial(read, may_look=next(looks) < _MOST_LOOKS), tools=schemas)) is None:
        pass
    return decision


def decide_together(
    conversations: Sequence[Conversation],
    agent: ToolContext,
    kind: type[D],
    vets: Sequence[Callable[[D], object]],
    tools: Sequence[Tool],
) -> list[D]:
    """A decision from each conversation, vetted by its own of `vets`. Their first requests are sent at once."""
    if conversations:
        Conversation.open_together(conversations, _schemas_for(conversations[0], agent, [kind], tools))
    return [decide(each, agent, [kind], vet, tools) for each, vet in zip(conversations, vets, strict=True)]


def _from_text(text: str, kinds: Sequence[type[D]], ending: str) -> D:
    """Some models write the JSON in place of the call."""
    for kind in kinds[:-1]:
        with suppress(Refused):
            return parse_decision(text, kind)
    try:
        return parse_decision(text, kinds[-1])
    except Refused as refusal:
        raise Refused(f"{refusal} {ending}") from refusal
