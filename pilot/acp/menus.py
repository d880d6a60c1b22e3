"""The modes and the slash commands that the editor offers."""

from acp import schema

MODES = {
    "build": "A spec, a plan, and one reviewed and checked commit for each task",
    "chat": "Work on the code in a plain conversation",
    "ask": "Ask about the code, and change nothing",
}

# Each with its description, and a hint for the words that may follow it.
COMMANDS = {
    "resume": ("Go on from where it stopped, or ask the waiting question again", ""),
    "status": ("Show where the build stands, and what it has cost", ""),
    "change": ("Start a new request, even if a question is waiting", "what you want"),
    "ask": ("Ask about the code, and change nothing", "a question"),
    "fix": ("Debug until the tests pass", ""),
    "test": ("Have the Tester use the app, and mend what it finds", "what the app should do (optional)"),
    "undo": ("Reverse the last task, chat turn or rewind", ""),
    "rewind": ("Go back; the present stays as a branch", "a step or a marker (optional)"),
    "skip": ("Leave empty a question that asks for text or a secret", ""),
}


def commands_update() -> schema.AvailableCommandsUpdate:
    return schema.AvailableCommandsUpdate(
        available_commands=[
            schema.AvailableCommand(
                name=name,
                description=text,
                input=schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=hint)) if hint else None,
            )
            for name, (text, hint) in COMMANDS.items()
        ]
    )
