"""Lets a model work with tools until it says that it is done."""

from collections.abc import Sequence

from pilot.base.errors import Refused
from pilot.context.conversation import Conversation
from pilot.files.edits.parser import parse_edits
from pilot.schema.events import ToolUsed
from pilot.tools.edit import WriteFile, edit
from pilot.tools.tool import Tool, ToolContext, carry_out, schema_for

MOST_TURNS = 40
_MOST_REPEATS = 3


def work(conversation: Conversation, tools: Sequence[type[Tool]], bench: ToolContext) -> str | None:
    """Returns the model's last words, or None if it ran out of turns or kept repeating itself."""
    schemas = [schema_for(tool) for tool in tools]
    said: list[object] = []
    for _ in range(MOST_TURNS):
        message = conversation.turn(schemas)
        said.append([message.text, *((call.name, call.arguments) for call in message.tool_calls)])
        if said[-_MOST_REPEATS:].count(said[-1]) == _MOST_REPEATS:
            return None
        bench.refused_in_turn = False
        if not message.tool_calls:
            try:
                _take_edits_from_text(message.text, tools, bench)
            except Refused as refusal:
                bench.context.emit(ToolUsed(name="edit", subject="", error=str(refusal).partition("\n")[0]))
                conversation.tell("conversation/refused", reason=str(refusal))
                continue
            return message.text
        for call in message.tool_calls:
            conversation.add(carry_out(call, tools, bench))
        if bench.done:
            return message.text
    return None


def _take_edits_from_text(text: str, tools: Sequence[type[Tool]], bench: ToolContext) -> None:
    """Some models answer with files and edit blocks in place of tool calls."""
    if WriteFile in tools and (edits := parse_edits(text)):
        edit(bench, edits)
