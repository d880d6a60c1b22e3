"""What the user can type at a chat's prompt besides a message."""

import re

from pilot.base.errors import Refused, UsageError
from pilot.base.templates import render
from pilot.base.text import clipped
from pilot.context.context import Context
from pilot.engine.steps import UndoWanted
from pilot.schema.chat_commands import CHAT_COMMANDS
from pilot.schema.state import State

_OUTPUT_CHARACTERS = 6000
GREETING = "@ attaches a file, ! runs a command, and /help lists the rest."


def carried_out(typed: str, state: State, context: Context) -> State:
    """Any command that leaves the chat open."""
    if typed.startswith("!"):
        return _with_output(typed[1:].strip(), state, context)
    name, rest = parts_of(typed)
    match name:
        case "/plan":
            return state.but(chat=state.chat.but(read_only=bool(rest) or not state.chat.read_only))
        case "/model":
            context.note(context.observe(["model", rest], lambda: _model(rest, context), str))
        case "/cost":
            context.note(f"This chat: {context.models.spent().in_words}")
        case "/undo" if state.chat.turns:
            raise UndoWanted(read_only=state.chat.read_only)
        case "/undo":
            context.note("This chat has no turn to take back. `pilot undo` takes back earlier work.")
        case _:
            context.note("\n".join(f"{usage:<15}{does}" for usage, does in CHAT_COMMANDS.items()))
    return state


def parts_of(typed: str) -> tuple[str, str]:
    name, *rest = re.split(r"\s+", typed, maxsplit=1)
    return name, "".join(rest)


def _model(name: str, context: Context) -> str:
    try:
        if name:
            context.models.switch(name)
    except UsageError as error:
        return str(error)
    return f"The model is {context.models.name_now('Developer')}."


def _with_output(command: str, state: State, context: Context) -> State:
    """The model reads it with the next message."""
    try:
        if not command:
            raise Refused("Give a command after the !.")
        # Words from the record, unlike those just typed, may be a stranger's.
        if state.wish:
            command = context.commands.permitted(command)
        ran = context.run_own(command, state.stack)
    except Refused as refusal:
        context.note(str(refusal), warning=True)
        return state
    context.files.notice()
    told = render("chat/command", ran=ran, output=clipped(ran.output, _OUTPUT_CHARACTERS))
    return state.but(chat=state.chat.but(news=f"{state.chat.news}\n{told}".lstrip()))
