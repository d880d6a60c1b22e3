"""What a tool is, and how a model's calls are carried out. A tool's docstring is its description."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import clipped, one_line
from pilot.context import Context
from pilot.llm.decisions import parse_decision, schema_of
from pilot.llm.messages import Message, Schema, ToolCall
from pilot.schema.events import ToolUsed
from pilot.schema.state import State
from pilot.tools.draft import Draft

MOST_RESULT_CHARACTERS = 24_000


@dataclass
class ToolContext:
    context: Context
    state: State
    draft: Draft
    done: bool = False
    """Set by a tool that ends the agent's turn at the bench."""
    refused_in_turn: bool = False


class Tool(Data):
    @classmethod
    def tool_name(cls) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @property
    def subject(self) -> str:
        """What to show beside the tool's name."""
        return next((value for value in dict(self).values() if isinstance(value, str)), "")

    @abstractmethod
    def use(self, bench: ToolContext) -> str:
        """The result for the model. Raises Refused, in words that it can act on."""


@cache
def schema_for(tool: type[Tool]) -> Schema:
    return schema_of(tool).model_copy(update={"name": tool.tool_name()})


def parse_call(call: ToolCall, tools: Sequence[type[Tool]]) -> Tool:
    kind = next((tool for tool in tools if tool.tool_name() == call.name), None)
    if kind is None:
        raise Refused(f"There is no tool {call.name}. The tools are: {', '.join(t.tool_name() for t in tools)}.")
    return parse_decision(call.arguments or "{}", kind)


def carry_out(call: ToolCall, tools: Sequence[type[Tool]], bench: ToolContext) -> Message:
    """A tool's failure goes back to the model, and never ends the build."""
    subject, error = "", ""
    try:
        tool = parse_call(call, tools)
        subject = tool.subject
        result = tool.use(bench)
    except Refused as refusal:
        result = error = str(refusal)
        bench.refused_in_turn = True
    bench.context.emit(ToolUsed(name=call.name, subject=one_line(subject, 200), error=one_line(error, 200)))
    if edited := bench.draft.hand_edits():
        result += f"\n\nMeanwhile, these changed outside your edits (keep those changes): {', '.join(edited[:20])}"
    return Message(role="tool", answers=call.id, text=clipped(result, MOST_RESULT_CHARACTERS), is_error=bool(error))
