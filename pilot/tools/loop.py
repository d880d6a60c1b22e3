"""Carries out a model's tool calls, for every role, and lets a model work until it says that it is done."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pilot.base.errors import CutShort, Refused
from pilot.base.text import clipped, one_line
from pilot.context.context import Context
from pilot.context.conversation import Conversation
from pilot.files.edits.parser import parse_edits
from pilot.llm.messages import Image, Message, Schema, ToolCall
from pilot.schema.events import ToolUsed
from pilot.tools.edit import make_edits, write_file
from pilot.tools.mcp import mcp_tools
from pilot.tools.remember import heard_at_work
from pilot.tools.rules import rules_reached
from pilot.tools.tool import Tool, ToolContext

MOST_TURNS = 40
_WARNING_TURNS = 5
_MOST_REPEATS = 3
_MOST_RESULT_CHARACTERS = 24_000


class Used(NamedTuple):
    call: ToolCall
    subject: str
    result: str
    failed: bool
    images: tuple[Image, ...]

    @property
    def message(self) -> Message:
        return Message(role="tool", answers=self.call.id, text=self.result, images=self.images, is_error=self.failed)


def carry_out(calls: Sequence[ToolCall], tools: Sequence[Tool], agent: ToolContext) -> Iterator[Used]:
    """A tool's failure goes back to the model, and never ends the build."""
    named = {each.name: each for each in tools}
    agent.refused_in_turn = is_cut_short = False
    for call in calls:
        subject, error, agent.pictures = "", "", []
        try:
            if is_cut_short:
                raise CutShort("This call was not made, since the user interrupted one before it.")
            if call.name not in named:
                raise Refused(f"There is no tool {call.name} for you. Yours are: {', '.join(named)}.")
            arguments = named[call.name].read(call.arguments)
            subject = next((value for value in arguments.values() if isinstance(value, str)), "")
            result = named[call.name].use(agent, **arguments)
        except Refused as refusal:
            result = error = str(refusal)
            agent.refused_in_turn, is_cut_short = True, isinstance(refusal, CutShort)
        agent.context.emit(ToolUsed(name=call.name, subject=one_line(subject, 200), error=one_line(error, 200)))
        if edited := agent.draft.hand_edits():
            result += f"\n\nMeanwhile, these changed outside your edits (keep those changes): {', '.join(edited[:20])}"
        images = agent.context.images(agent.pictures)
        yield Used(call, subject, clipped(result, _MOST_RESULT_CHARACTERS) + rules_reached(agent), bool(error), images)


def offered(conversation: Conversation, own: Sequence[Schema], context: Context) -> tuple[Schema, ...]:
    """The whole team's tools keep the cache, but in a small window they would crowd out the work."""
    team = (*context.team_tools, *(each.schema for each in mcp_tools(context))) if conversation.is_shared else ()
    is_of_team = conversation.is_shared and {each.name for each in own} <= {each.name for each in team}
    return team if is_of_team and conversation.has_room_for(team) else tuple(own)


def work(
    conversation: Conversation,
    tools: Sequence[Tool],
    agent: ToolContext,
    *,
    listens: bool = False,
    turns: int = MOST_TURNS,
    must_call: str = "",
) -> str | None:
    """Returns the model's last words, or None if it did not end even when told that its turns were over.

    One that `listens` hears the user's messages before each turn, and cannot end with one unheard.
    With `must_call`, only that tool ends the work, and words alone do not.
    """
    schemas = offered(conversation, [each.schema for each in tools], agent.context)
    said: list[object] = []
    last_words = None
    while True:
        if messages := heard_at_work(conversation, agent) if listens else []:
            conversation.tell(
                "conversation/meanwhile", messages=messages, are_split=agent.state.job.rules.takes_requests
            )
            agent.done, agent.is_last_turn, last_words, said = False, False, None, []
        if last_words is not None or agent.is_last_turn:
            return last_words
        is_repeating = said and said[-_MOST_REPEATS:].count(said[-1]) == _MOST_REPEATS
        left = 1 if is_repeating else turns - len(said)
        if left == 1 or (left == _WARNING_TURNS and said):
            conversation.tell("conversation/turns_left", left=left, is_repeating=is_repeating)
        agent.is_last_turn = left == 1
        message = conversation.turn(schemas, goes_on=not conversation.is_shared)
        if listens and message.tool_calls:
            agent.context.say(message.text)
        agent.state = agent.state.having_heard(messages, message.text)
        said.append([message.text, *((call.name, call.arguments) for call in message.tool_calls)])
        for used in carry_out(message.tool_calls, tools, agent):
            conversation.add(used.message)
        if must_call and not message.tool_calls:
            conversation.tell("conversation/refused", reason=f"Words alone reach nobody. Call {must_call}.")
        elif agent.done or (not message.tool_calls and _took_edits(message.text, conversation, tools, agent)):
            last_words = message.text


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
