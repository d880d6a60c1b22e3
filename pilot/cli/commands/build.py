"""Commands that start a job, or go on with one."""

from pathlib import Path
from typing import Annotated

import typer

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command

Words = Annotated[str | None, typer.Argument(metavar="TEXT", show_default=False)]
FromFile = Annotated[str | None, typer.Option("--from", metavar="FILE", help="Read the text from a file; - is stdin.")]
Checks = Annotated[list[str] | None, typer.Option("--check", metavar="CMD", help="A command that must pass.")]


@command(asks=True, models=True)
def new(
    call: Invocation,
    text: Words = None,
    file: FromFile = None,
    target: Annotated[Path | None, typer.Option("--dir", metavar="DIR", help="Default: workspace/<name>.")] = None,
    checks: Checks = None,
) -> int:
    """Build an app from a description."""
    from pilot.cli.driving import caps_of, drive, read_words
    from pilot.cli.first_model import choose_model
    from pilot.engine import jobs
    from pilot.git.repository import require_git
    from pilot.llm.providers.registry import open_model
    from pilot.project.folders import folder_for_new_app
    from pilot.schema.events import Note
    from pilot.schema.questions import Question
    from pilot.schema.state import Job

    if text is None and file is None and call.frontend.present and not call.yes:
        text = call.ask(Question(kind="text", text="What should the app do?")).text
    description = read_words(text, file, "description")
    require_git()
    root = folder_for_new_app(call.start, target, description)
    settings = call.settings(None)
    model = settings.model or choose_model(call, settings)
    open_model(model, settings)
    with call.session(root, create=True) as session:
        session.settings = session.settings.model_copy(update={"model": model})
        session.project.create_repository()
        jobs.begin(session, Job(kind="new", text=description), "clarify", checks=_checked(checks), caps=caps_of(call))
        call.frontend.show(Note(text=f"Building in {root}"))
        status = drive(call, session)
    if not status and not call.as_json:
        call.console.print(f"The app is in {root}\nIts README.md says how to run it.", soft_wrap=True)
    return status


@command(asks=True)
def init(call: Invocation) -> None:
    """Adopt an existing folder. Calls no model."""
    from pilot.cli.console import columns
    from pilot.engine import jobs
    from pilot.project.folders import folder_to_adopt
    from pilot.schema.questions import choose
    from pilot.schema.state import Job

    with call.session(folder_to_adopt(call.start), create=True) as session:
        project = session.project
        record = project.record
        if record.history.is_empty:
            question = choose(
                "There is no git repository here. Without one, Pilot keeps its history but makes no commits.",
                takes_text=False,
                create="Create one, and commit the files as they are",
                without="Go on without",
            )
            if (
                project.repository is None
                and (call.yes or call.frontend.present)
                and call.ask(question).choice == "create"
            ):
                jobs.start_repository(session)
            jobs.begin(session, Job(kind="init"), None)
        stack = record.content.state(record.history.head.state).stack
        files, has_git = len(record.content.tree(record.history.head.tree)), project.repository is not None
    rows = [
        ("Adopted", f"{project.root} ({files:,} files{'' if has_git else '; no git repository, so no commits'})"),
        ("Language", stack.language or "not known"),
        ("Test", stack.test or "no tests were found"),
        ("Next", 'pilot change "what you want", or pilot fix'),
    ]
    call.report({"type": "adopted", "files": files, "git": has_git, "stack": stack}, lambda: columns(rows, "cyan", ""))


@command(asks=True, models=True)
def change(call: Invocation, text: Words = None, file: FromFile = None, checks: Checks = None) -> int:
    """Add to, change or refactor the app."""
    from pilot.cli.driving import caps_of, drive, read_words
    from pilot.engine import jobs
    from pilot.schema.state import Job

    job = Job(kind="change", text=read_words(text, file, "request"))
    with call.session() as session:
        jobs.begin(session, job, "baseline", checks=_checked(checks), caps=caps_of(call))
        return drive(call, session)


@command(asks=True, models=True)
def fix(
    call: Invocation,
    files: Annotated[list[Path] | None, typer.Argument(metavar="FILE...", show_default=False)] = None,
    checks: Checks = None,
    commit: Annotated[bool, typer.Option("--commit", help="Commit the fix.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the patch, a report and the record.")] = None,
    attempts: Annotated[int | None, typer.Option(metavar="N", help="How many fixes to try.")] = None,
    search_after: Annotated[int | None, typer.Option(metavar="N", help="Search once an error outlasts N.")] = None,
    search_pages: Annotated[int | None, typer.Option(metavar="K", help="How many pages to read.")] = None,
) -> int:
    """Debug until the checks pass."""
    from pilot.cli.driving import caps_of, drive
    from pilot.engine import fix
    from pilot.project.folders import project_or_folder

    call.flags |= {"fix_attempts": attempts, "search_after": search_after, "search_pages": search_pages}
    root = project_or_folder(call.start)
    paths = fix.paths_in(root, [call.start / file for file in files or ()])
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with call.session(root, create=True) as session:
        job_id = fix.begin(session, paths, _checked(checks), commits=commit, caps=caps_of(call))
        try:
            return drive(call, session)
        finally:
            if out:
                fix.write_results(session.project, job_id, out)


@command(asks=True, models=True)
def resume(
    call: Invocation,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help="An option's id, or your own words.")] = None,
    question: Annotated[str | None, typer.Option(metavar="ID", help="The question that the answer is for.")] = None,
) -> int:
    """Go on from where it stopped."""
    from pilot.cli.driving import caps_of, drive
    from pilot.engine import resume
    from pilot.schema.events import Note
    from pilot.timeline.moves.moves import finish_interrupted

    if question is not None and answer is None:
        raise UsageError("--question says what an answer is for, so it needs --answer.")
    call.resuming = True
    with call.session() as session:
        finish_interrupted(session)
        resume.take_up_paused_fix(session)
        if answer is not None:
            resume.prepare_answer(session, answer, question)
        elif call.yes:
            resume.retry_if_stuck(session)
        if session.project.record.history.head.next is None:
            call.frontend.show(Note(text='Nothing is unfinished here. To go further: pilot change "what you want"'))
            return 0
        resume.set_caps(session, caps_of(call))
        return drive(call, session)


@command(asks=True)
def apply(call: Invocation, file: Annotated[str, typer.Argument(metavar="FILE", help="- is stdin.")]) -> int:
    """Apply the edits in a model's reply, hunk by hunk. Calls no model."""
    from pilot.base.errors import Refused
    from pilot.cli.driving import drive, read_document
    from pilot.engine import jobs
    from pilot.files.edits.parser import parse_edits
    from pilot.project.folders import project_or_folder
    from pilot.schema.state import Job

    reply = read_document(file)
    try:
        if not parse_edits(reply):
            raise UsageError(f"{file} holds no edits. Each needs a path, then a fenced file or a SEARCH/REPLACE block.")
    except Refused as refusal:
        raise UsageError(f"Nothing was written. {refusal}") from refusal
    with call.session(project_or_folder(call.start), create=True) as session:
        job = Job(kind="apply", text=Path(file).name, commits=False)
        jobs.begin(session, job, "apply_edits", prepare=lambda state: state.but(wish=session.redact(reply)))
        return drive(call, session)


def _checked(commands: list[str] | None) -> list[str]:
    if not all(map(str.strip, commands or ())):
        raise UsageError("--check needs a command.")
    return commands or []
