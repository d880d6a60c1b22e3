"""Commands that start a job, or go on with one."""

from pathlib import Path
from typing import Annotated

import typer

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command
from pilot.cli.user_text import read_document, read_words

Words = Annotated[str | None, typer.Argument(metavar="TEXT", show_default=False)]
FromFile = Annotated[str | None, typer.Option("--from", metavar="FILE", help="Read the text from a file; - is stdin.")]
Checks = Annotated[list[str] | None, typer.Option("--check", metavar="CMD", help="A command that must pass.")]
_EVERY_COMMAND = "install run test lint"


@command(asks=True, models=True, project=_EVERY_COMMAND)
def new(
    call: Invocation,
    text: Words = None,
    file: FromFile = None,
    target: Annotated[Path | None, typer.Option("--dir", metavar="DIR", help="Default: workspace/<name>.")] = None,
    checks: Checks = None,
) -> None:
    """Build an app from a description."""
    from pilot.project.folders import folder_for_new_app
    from pilot.schema.questions import Question

    if text is None and file is None and call.frontend.present and not call.yes:
        answer = call.frontend.ask(Question(kind="text", text="What should the app do?"))
        text = answer.text if answer else None
    description = read_words(text, file, "description")
    root = folder_for_new_app(call.start, target, description)
    call.open(root, is_quoting=file is not None).new(description, _checked(checks))


@command(asks=True, project=_EVERY_COMMAND)
def init(call: Invocation) -> None:
    """Adopt an existing folder. Calls no model."""
    from pilot.cli.console import columns
    from pilot.project.folders import folder_to_adopt

    call.open(folder_to_adopt(call.start)).init()
    with call.reading() as project:
        record, has_git = project.record, project.repository is not None
        state, files = record.present_state, len(record.content.tree(record.history.head.tree))
    stack, lint = state.stack, [linter.command for linter in state.job.linters]
    rows = [
        ("Adopted", f"{project.root} ({files:,} files{'' if has_git else '; no git repository, so no commits'})"),
        ("Language", stack.language or "not known"),
        ("Install", stack.install),
        ("Run", stack.run),
        ("Test", stack.test or "no tests were found"),
        *(("Lint", command) for command in lint),
        ("Next", 'pilot change "what you want", or pilot fix'),
    ]
    adopted = {"type": "adopted", "files": files, "git": has_git, "stack": stack, "lint": lint}
    call.report(adopted, lambda: columns([row for row in rows if row[1]], "cyan", ""))


@command(asks=True, models=True, project=_EVERY_COMMAND)
def change(call: Invocation, text: Words = None, file: FromFile = None, checks: Checks = None) -> None:
    """Add to, change or refactor the app."""
    request = read_words(text, file, "request")
    call.open(is_quoting=file is not None).change(request, _checked(checks))


@command(asks=True, models=True, project=_EVERY_COMMAND)
def fix(
    call: Invocation,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", show_default=False)] = None,
    checks: Checks = None,
    commit: Annotated[bool, typer.Option("--commit", help="Commit the fix.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the patch, a report and the record.")] = None,
    attempts: Annotated[int | None, typer.Option(metavar="N", help="How many fixes to try.")] = None,
    search_after: Annotated[int | None, typer.Option(metavar="N", help="Search once an error outlasts N.")] = None,
    search_pages: Annotated[int | None, typer.Option(metavar="K", help="How many pages to read.")] = None,
) -> None:
    """Debug until the checks pass."""
    call.flags |= {"fix_attempts": attempts, "search_after": search_after, "search_pages": search_pages}
    paths = [call.start / file for file in files or ()]
    call.open(call.place).fix(paths, _checked(checks), commits=commit, out=out)


@command(asks=True, models=True, project="install test lint")
def test(
    call: Invocation,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What the app should do.", show_default=False)] = "",
    run: Annotated[str, typer.Option(metavar="CMD", help="The command that starts it.", show_default=False)] = "",
    server: Annotated[bool, typer.Option("--server", help="That command serves on $PORT.")] = False,
    no_fix: Annotated[bool, typer.Option("--no-fix", help="Only report what is found.")] = False,
) -> None:
    """Have the Tester use the app, and mend what it finds."""
    call.open(call.place).test(text.strip(), run=run.strip(), serves=server, mends=not no_fix)


@command(asks=True, models=True)
def resume(
    call: Invocation,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help="An option's id, or your own words.")] = None,
    question: Annotated[str | None, typer.Option(metavar="ID", help="The question that the answer is for.")] = None,
) -> None:
    """Go on from where it stopped."""
    if question is not None and answer is None:
        raise UsageError("--question says what an answer is for, so it needs --answer.")
    call.open().resume(answer, question)


@command(asks=True)
def apply(call: Invocation, file: Annotated[str, typer.Argument(metavar="FILE", help="- is stdin.")]) -> None:
    """Apply the edits in a model's reply, hunk by hunk. Calls no model."""
    call.open(call.place).apply(read_document(file), file)


def _checked(commands: list[str] | None) -> list[str]:
    if not all(map(str.strip, commands or ())):
        raise UsageError("--check needs a command.")
    return commands or []


@command(asks=True, models=True, project=_EVERY_COMMAND)
def chat(
    call: Invocation,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A first message.", show_default=False)] = "",
    plan: Annotated[bool, typer.Option("--plan", help="Start in read-only mode.")] = False,
) -> None:
    """Work on the code in a plain conversation."""
    call.open(call.place).chat(text, read_only=plan)


@command(asks=True, models=True)
def ask(
    call: Invocation,
    text: Annotated[str, typer.Argument(metavar="TEXT", show_default=False)],
    repository: Annotated[str | None, typer.Option("--repo", metavar="URL", help="Ask about this instead.")] = None,
) -> None:
    """Answer a question about the code, or about a git URL."""
    from pilot.git.clones import cached_clone, url_in

    question, url = read_words(text, None, "question"), repository or url_in(text)
    call.frontend.busy(f"fetching {url}" if url else "")
    call.open(cached_clone(url) if url else call.place).ask(question)
