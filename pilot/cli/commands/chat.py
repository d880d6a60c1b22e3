"""Commands for talking about the code."""

from typing import Annotated

import typer

from pilot.cli.invocation import Invocation
from pilot.cli.options import command


@command(asks=True, models=True)
def chat(
    call: Invocation,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A first message.", show_default=False)] = "",
    plan: Annotated[bool, typer.Option("--plan", help="Start in read-only mode.")] = False,
) -> None:
    """Work on the code in a plain conversation."""
    from pilot.project.folders import project_or_folder

    call.open(project_or_folder(call.start)).chat(text, read_only=plan)


@command(asks=True, models=True)
def ask(
    call: Invocation,
    text: Annotated[str, typer.Argument(metavar="TEXT", show_default=False)],
    repository: Annotated[str | None, typer.Option("--repo", metavar="URL", help="Ask about this instead.")] = None,
) -> None:
    """Answer a question about the code, or about a git URL."""
    from pilot.cli.user_text import read_words
    from pilot.git.clones import cached_clone, url_in
    from pilot.project.folders import project_or_folder

    question, url = read_words(text, None, "question"), repository or url_in(text)
    call.frontend.busy(f"fetching {url}" if url else "")
    call.open(cached_clone(url) if url else project_or_folder(call.start)).ask(question)
