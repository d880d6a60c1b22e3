"""The `pilot` command. Its modules import the engine only inside commands, so that --help is quick."""

import atexit
import copy
import gc
import signal
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import typer
from typer.models import CommandInfo

from pilot.base.errors import Terminated
from pilot.base.paths import record_file
from pilot.cli.commands import acp, backups, build, compare, history, inbox, inspect, look, replay, run, trace, ui
from pilot.cli.options import app
from pilot.cli.output import prepare_streams, report_error

__all__ = [
    "acp",
    "backups",
    "build",
    "compare",
    "history",
    "inbox",
    "inspect",
    "look",
    "main",
    "replay",
    "run",
    "trace",
    "ui",
]

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_BEGIN = """Pilot builds an app from a description, one reviewed and checked task at a time.

  pilot new "A tool that ..."   build a new app
  pilot ui                      the same, in a browser
  pilot init                    work on the code in this folder
  pilot fix                     debug this folder until its tests pass
  pilot replay --demo           watch a recorded build; it needs no model
  pilot doctor                  check git, the sandbox and the model
"""
_GO_ON = """This is a Pilot project.

  pilot status          where it stands
  pilot resume          go on from where it stopped
  pilot change "..."    add to it, or change it
  pilot run             start the app
  pilot log             its history; `pilot undo` takes back the last task
"""


@app.callback(invoke_without_command=True)
def pilot(context: typer.Context, version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Builds an app from a description, one reviewed and checked task at a time."""
    if version:
        from importlib.metadata import version as installed_version

        print(f"pilot {installed_version('pilot-builder')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        here = Path.cwd()
        print(_GO_ON if any(record_file(folder).is_file() for folder in (here, *here.parents)) else _BEGIN)
        print("`pilot --help` lists every command.")


@cache
def _parser(name: str) -> Callable[..., int | None]:
    """For the named command alone, if there is one: building them all takes longer than many of them run."""
    named = [each for each in app.registered_commands if each.name == name]
    narrowed = copy.copy(app)
    if named:
        narrowed.registered_commands = named
    elif name in ("--help", "-h"):
        # The list needs no command's options.
        narrowed.registered_commands = [
            CommandInfo(each.name, help=each.help, callback=lambda: None) for each in app.registered_commands
        ]
    return typer.main.get_command(narrowed)


def _terminate(*_: object) -> None:
    raise Terminated


def main() -> None:
    # Imports and snapshots make many objects that last, and the collector would go through them again and again.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    prepare_streams()
    if sys.platform == "win32":
        sys.exit(
            "Pilot runs on Linux and macOS. On Windows, use it inside WSL: https://learn.microsoft.com/windows/wsl"
        )
    signal.signal(signal.SIGTERM, _terminate)
    parser = _parser(sys.argv[1] if len(sys.argv) > 1 else "")
    try:
        sys.exit(parser(prog_name="pilot", standalone_mode=False))
    except typer.TyperException as error:
        report_error(f"{error.format_message()} See --help.", 2, as_json="--json" in sys.argv)
        sys.exit(2)
