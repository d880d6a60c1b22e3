"""Commands that reach a build which runs elsewhere, or waits."""

from typing import Annotated

import typer

from pilot.cli.invocation import Invocation
from pilot.cli.options import command
from pilot.cli.user_text import read_words

Text = Annotated[str, typer.Argument(metavar="TEXT", show_default=False)]


@command()
def answer(
    call: Invocation,
    text: Text,
    question: Annotated[str | None, typer.Option(metavar="ID", help="The question that the answer is for.")] = None,
) -> None:
    """Answer the waiting question. Give an option's id, or use your own words."""
    pilot = call.open()
    is_running = pilot.is_running
    asked = pilot.answer(text, question)
    _report(call, "answer", f"Answered: {asked.text}\n{asked.detail}".rstrip(), is_running=is_running)


@command()
def say(call: Invocation, text: Text) -> None:
    """Tell the build something while it works."""
    pilot = call.open()
    pilot.say(read_words(text, None, "message"))
    _report(call, "message", "Sent. The next agent to work will hear it.", is_running=pilot.is_running)


@command()
def stop(call: Invocation) -> None:
    """Stop the build that is running. Nothing is lost."""
    was_running = call.open().stop()
    words = f"Told to stop. To go on: {call.pilot('resume', call.root)}" if was_running else "No build is running here."
    call.report({"type": "sent", "kind": "stop", "running": was_running}, lambda: words)


def _report(call: Invocation, kind: str, words: str, *, is_running: bool) -> None:
    way_on = "" if is_running else f"\nNo build is running. To go on: {call.pilot('resume', call.root)}"
    call.report({"type": "sent", "kind": kind, "running": is_running}, lambda: words + way_on)
