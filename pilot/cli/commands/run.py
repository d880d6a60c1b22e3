"""Commands about running things: the app, a command, and what they may reach."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command
from pilot.cli.output import print_json, safe

_COULD_NOT_START = (1, 126, 127)


@command(asks=True)
def run(
    call: Invocation,
    words: Annotated[list[str] | None, typer.Argument(metavar="-- CMD...", show_default=False)] = None,
    timeout: Annotated[float | None, typer.Option(metavar="S", help="A command's time limit.")] = None,
    real_data: Annotated[
        bool, typer.Option("--real-data", help="Do not point the data variable at an empty folder.")
    ] = False,
    no_restart: Annotated[
        bool, typer.Option("--no-restart", help="Do not restart a web app when its source is saved.")
    ] = False,
) -> int:
    """Start the app, or run a command in the sandbox. Both use your own files."""
    call.flags["command_timeout"] = timeout
    if not words:
        if timeout is not None:
            raise UsageError(
                "The app runs without a time limit. --timeout is for a command: pilot run --timeout S -- CMD"
            )
        return _start_app(call, restarts=not no_restart)
    outcome = call.open(call.place).run_command(words[0] if len(words) == 1 else shlex.join(words), real_data=real_data)
    if call.as_json:
        print_json({"type": "ran", **dict(outcome)})
    else:
        sys.stdout.write(safe(outcome.stdout))
        sys.stderr.write(safe(outcome.stderr + "".join(f"{warning}\n" for warning in outcome.warnings)))
    return outcome.status


def _start_app(call: Invocation, *, restarts: bool) -> int:
    status = call.open().start_app(restarts=restarts)
    with call.reading() as project:
        install = project.record.present_state.stack.install
    if status in _COULD_NOT_START and install:
        hint = f"If its dependencies are missing: {call.pilot('run', call.root)} -- {shlex.quote(install)}"
        print(safe(hint), file=sys.stderr)
    return status


@command()
def grant(
    call: Invocation,
    variable: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Pass this variable to commands.")] = None,
    path: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Let commands read this.")] = None,
    writable: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Let commands write here.")] = None,
    socket: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Let commands use this socket.")] = None,
    allow: Annotated[list[str] | None, typer.Option("--command", metavar="CMD", help="Always allow this.")] = None,
    mcp: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Allow this MCP server or tool.")] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Take these back instead.")] = False,
) -> None:
    """Show or change what this project's commands may reach."""
    from pilot.cli.console import columns

    named = {"commands": allow, "variables": variable, "paths": path, "writable_paths": writable, "sockets": socket}
    named["mcp"] = mcp
    held = dict(call.open(call.place).grant({kind: values or () for kind, values in named.items()}, revoke=revoke))
    rows = [(kind.replace("_", " ").removesuffix("s"), value) for kind, values in held.items() for value in values]
    call.report({"type": "grants", **held}, lambda: columns(rows, "cyan", "") if rows else "Nothing is granted here.")


@command(models=True)
def doctor(call: Invocation) -> int:
    """Check the set-up: git, sandbox, browser, model and MCP servers."""
    from pilot.cli.findings import check_up

    return check_up(call)


@command()
def accept(
    call: Invocation, name: Annotated[str | None, typer.Argument(metavar="ID", show_default=False)] = None
) -> None:
    """Apply what an agent's command did to ignored files or data. It makes a backup. Alone, it lists what waits."""
    from pilot.cli.console import columns
    from pilot.context.data_changes import waiting

    if name is None:
        listed = {key: [each.path for each in kept.changes] for key, kept in waiting(call.root).items()}
        rows = [(key, ", ".join(paths)) for key, paths in listed.items()]
        offers = [{"id": key, "paths": paths} for key, paths in listed.items()]
        call.report(
            {"type": "set_aside", "changes": offers}, lambda: columns(rows, "cyan", "") if rows else "Nothing waits."
        )
        return
    paths, backup = call.open().accept(name)
    words = f"Applied to {', '.join(paths)}. What they replaced is in {backup.relative_to(call.root)}."
    call.report({"type": "accepted", "paths": paths, "backup": str(backup)}, lambda: words)
