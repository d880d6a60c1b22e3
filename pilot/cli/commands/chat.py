"""Commands for talking about the code, and for checking the set-up."""

from typing import Annotated

import typer

from pilot.cli.invocation import Invocation
from pilot.cli.options import command


@command(asks=True, models=True)
def chat(
    call: Invocation,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A first message.", show_default=False)] = "",
    plan: Annotated[bool, typer.Option("--plan", help="Start in read-only mode.")] = False,
) -> int:
    """Work on the code in a plain conversation."""
    from pilot.cli.driving import caps_of, drive
    from pilot.engine import jobs
    from pilot.project.folders import project_or_folder
    from pilot.schema.state import Job, State

    def in_mode(state: State) -> State:
        return state.but(chat=state.chat.but(read_only=plan))

    with call.session(project_or_folder(call.start), create=True) as session:
        jobs.begin(session, Job(kind="chat", text=text), "chat_turn", caps=caps_of(call), prepare=in_mode)
        return drive(call, session)


@command(asks=True, models=True)
def ask(
    call: Invocation,
    text: Annotated[str, typer.Argument(metavar="TEXT", show_default=False)],
    repository: Annotated[str | None, typer.Option("--repo", metavar="URL", help="Ask about this instead.")] = None,
) -> int:
    """Answer a question about the code, or about a git URL."""
    from pilot.cli.driving import caps_of, drive, read_words
    from pilot.engine import jobs
    from pilot.git.clones import cached_clone, url_in
    from pilot.project.folders import project_or_folder
    from pilot.schema.state import Job

    job = Job(kind="ask", text=read_words(text, None, "question"), commits=False)
    url = repository or url_in(text)
    call.frontend.busy(f"fetching {url}" if url else "")
    root = cached_clone(url) if url else project_or_folder(call.start)
    with call.session(root, create=True) as session:
        jobs.begin(session, job, "answer_question", caps=caps_of(call))
        return drive(call, session)


@command(models=True)
def doctor(call: Invocation) -> int:
    """Check git, the sandbox, the browser and the model."""
    from pilot.cli.checkup import check_up

    return check_up(call)
