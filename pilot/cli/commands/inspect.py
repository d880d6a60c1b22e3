"""Commands that look closely at a record: the inspector and the prompt lab. Neither changes the build."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command

if TYPE_CHECKING:
    from pilot.lab.experiment import Subject
    from pilot.lab.runner import LabRunner

_SERVER_PACKAGES = ("starlette", "uvicorn")


@command(models=True, shows_files=True)
def serve(
    call: Invocation,
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="An exported record.")] = None,
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 takes any free one.")] = 0,
) -> None:
    """Look inside the build, in a browser."""
    if missing := [name for name in _SERVER_PACKAGES if find_spec(name) is None]:
        raise UsageError(f"The inspector needs a server. In Pilot's environment, run: pip install {' '.join(missing)}")
    from pilot.web.server import Server
    from pilot.web.site import Site

    root = None if file else call.root
    with call.record(file) as record:
        site = Site(record, file.name if file else call.root.name, root, _lab_runner(call, root, file))
        server = Server(site, port)
        if call.as_json:
            call.report({"type": "serving", "url": server.url}, str)
        else:
            call.console.print(server.url, style="bold cyan", soft_wrap=True)
            call.console.print(
                "Whoever has this address can read the build and use the lab. Ctrl-C stops.", style="dim"
            )
        server.run()


@command(models=True)
def lab(
    call: Invocation,
    call_id: Annotated[int | None, typer.Argument(metavar="CALL", help="A stored model call.")] = None,
    times: Annotated[int, typer.Option("-n", metavar="N", help="How often to run it on each model.")] = 1,
    against: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="A further model to compare.")] = None,
    source: Annotated[
        str | None, typer.Option("--from", metavar="FILE", help="A JSON array of messages; - is stdin.")
    ] = None,
    say: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add a message from the user.")] = None,
    edit: Annotated[list[int] | None, typer.Option(metavar="N", help="Open message N in $EDITOR first.")] = None,
    temperature: Annotated[
        float | None, typer.Option(metavar="T", min=0, max=2, help="For models that take one.")
    ] = None,
    dump: Annotated[bool, typer.Option("--print", help="Print the messages as JSON, and run nothing.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the saved experiments.")] = False,
    saved: Annotated[int | None, typer.Option("--show", metavar="N", help="Show a saved experiment.")] = None,
    again: Annotated[int | None, typer.Option(metavar="N", help="Start from a saved experiment.")] = None,
    file: Annotated[Path | None, typer.Option("--record", metavar="FILE", help="An exported record.")] = None,
) -> int:
    """Run a prompt several times, and compare the replies."""
    from pilot.cli import experiments
    from pilot.lab.subjects import stored_call
    from pilot.project.project import enclosing_project

    runner = _lab_runner(call, None if file else enclosing_project(call.start), file)
    if listing:
        experiments.report_list(call, runner.notebook.latest())
        return 0
    if saved is not None:
        experiments.report(call, runner.notebook.get(saved))
        return 0
    if call_id is not None and again is not None:
        raise UsageError("Start from a stored call or from a saved experiment, not from both.")
    original: Subject | None = None if again is None else runner.notebook.get(again)
    if call_id is not None:
        with call.record(file) as record:
            original = stored_call(record, call_id)
    subject = experiments.amended(original, source, say or [], edit or [], temperature)
    if dump:
        experiments.print_messages(call, subject)
        return 0
    return experiments.run(call, runner, subject, against or [], times, original)


def _lab_runner(call: Invocation, root: Path | None, file: Path | None) -> "LabRunner":
    from pilot.lab.notebook import Notebook
    from pilot.lab.runner import LabRunner

    settings = call.settings(root)
    if call.flags.get("model"):
        settings = settings.model_copy(update={"models": {}})
    return LabRunner(Notebook.of(root, file), settings, root)
