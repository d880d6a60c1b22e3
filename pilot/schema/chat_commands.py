"""What a chat takes besides messages, for its help and for completion."""

import re

CHAT_COMMANDS = {
    "/plan [TEXT]": "Turns read-only mode on or off. With a message, it turns it on.",
    "/build TEXT": "Hands a request to the full chain, as `pilot change` does.",
    "/undo": "Takes back the last turn, with its edits.",
    "/model [NAME]": "Shows the model, or switches to PROVIDER:NAME.",
    "/cost": "Shows what this chat has cost.",
    "/exit": "Ends the chat, as does Ctrl-D.",
    "!COMMAND": "Runs it in the sandbox, in your folder. The model sees its output.",
    "@PATH": "Attaches a file or an image. Tab completes it.",
    "Alt-Enter": "Adds a line.",
}


def is_command(typed: str) -> bool:
    """A message may well begin with a path, such as /api/items or /login."""
    return re.match(r"!|/[A-Za-z]+\s*$|/(?:plan|build|model)\s", typed) is not None
