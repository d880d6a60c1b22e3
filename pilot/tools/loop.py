"""Carries out a model's tool calls, for every role, and lets a model work until it says that it is done."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pilot.base.errors import Refused
from pilot.base.text import clipped, one_line
from pilot.context.conversation import Conversation
from pilot.files.edits.parser import parse_edits
from pilot.llm.messages import Message, ToolCall
from pilot.schema.events import ToolUsed
from pilot.tools.edit import make_edits, write_file
from pilot.tools.tool import Tool, ToolContext

MOST_TURNS = 40
_MOST_REPEATS = 3
_MOST_RESULT_CHARACTERS = 24_000


class Used(NamedTuple):
    call: ToolCall
    subject: str
    result: str
    failed: bool


def carry_out(calls: Sequence[ToolCall], tools: Sequence[Tool], agent: ToolContext) -> Iterator[Used]:
    """A tool's failure goes back to the model, and never ends the build."""
    named = {each.name: each for each in tools}
    agent.refused_in_turn = False
    for call in calls:
        subject, error = "", ""
        try:
            if call.name not in named:
                raise Refused(f"There is no tool {call.name}. The tools are: {', '.join(named)}.")
            arguments = named[call.name].read(call.arguments)
            subject = next((value for value in arguments.values() if isinstance(value, str)), "")
            result = named[call.name].use(agent, **arguments)
        except Refused as refusal:
            result = error = str(refusal)
            agent.refused_in_turn = True
        agent.context.emit(ToolUsed(name=call.name, subject=one_line(subject, 200), error=one_line(error, 200)))
        if edited := agent.draft.hand_edits():
            result += f"\n\nMeanwhile, these changed outside your edits (keep those changes): {', '.join(edited[:20])}"
        yield Used(call, subject, clipped(result, _MOST_RESULT_CHARACTERS), bool(error))


def work(conversation: Conversation, tools: Sequence[Tool], agent: ToolContext, *, listens: bool = False) -> str | None:
    """Returns the model's last words, or None if it ran out of turns or kept repeating itself.

    One that `listens` hears the user's messages before each turn, and cannot end with one unheard.
    """
    said: list[object] = []
    last_words = None
    for _ in range(MOST_TURNS):
        if listens and (messages := agent.context.messages()):
            conversation.tell("conversation/meanwhile", messages=messages)
            agent.state = agent.state.working(asked=(*agent.state.work.asked, *messages))
            agent.done, last_words = False, None
        if last_words is not None:
            break
        message = conversation.turn([each.schema for each in tools])
        said.append([message.text, *((call.name, call.arguments) for call in message.tool_calls)])
        if said[-_MOST_REPEATS:].count(said[-1]) == _MOST_REPEATS:
            break
        for used in carry_out(message.tool_calls, tools, agent):
            conversation.add(Message(role="tool", answers=used.call.id, text=used.result, is_error=used.failed))
        if agent.done or (not message.tool_calls and _took_edits(message.text, conversation, tools, agent)):
            last_words = message.text
    return last_words


def _took_edits(text: str, conversation: Conversation, tools: Sequence[Tool], agent: ToolContext) -> bool:
    """Some models answer with files and edit blocks in place of tool calls. False if those were refused."""
    try:
        if write_file in tools and (edits := parse_edits(text)):
            make_edits(agent, edits)
    except Refused as refusal:
        agent.context.emit(ToolUsed(name="edit", subject="", error=str(refusal).partition("\n")[0]))
        conversation.tell("conversation/refused", reason=str(refusal))
        return False
    return True
