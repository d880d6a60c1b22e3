"""The `pilot` command. Its modules import the engine only inside commands, so that --help is quick."""

import signal
import sys

import typer

from pilot.cli.commands import backups, build, chat, history, inbox, inspect, look, replay, run, trace
from pilot.cli.options import app
from pilot.cli.output import prepare_streams, report_error

__all__ = ["backups", "build", "chat", "history", "inbox", "inspect", "look", "main", "replay", "run", "trace"]


@app.callback(invoke_without_command=True)
def pilot(context: typer.Context, version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Builds an app from a description, one reviewed and checked task at a time."""
    if version:
        from importlib.metadata import version as installed_version

        print(f"pilot {installed_version('pilot-builder')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        from pilot.cli.welcome import welcome

        welcome()


def main() -> None:
    prepare_streams()
    if sys.platform == "win32":
        sys.exit(
            "Pilot runs on Linux and macOS. On Windows, use it inside WSL: https://learn.microsoft.com/windows/wsl"
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(app(prog_name="pilot", standalone_mode=False))
    except typer.TyperException as error:
        report_error(f"{error.format_message()} See --help.", 2, as_json="--json" in sys.argv)
        sys.exit(2)
