"""Registers a command with the options that all share, and turns its failures into a line and an exit status."""

import inspect
import os
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from pilot.base.errors import PilotError, Stopped, Waiting
from pilot.cli.contents import GroupedCommands
from pilot.cli.invocation import Invocation
from pilot.cli.output import report_error, safe

WAITING, INTERRUPTED = 3, 130

app = typer.Typer(
    cls=GroupedCommands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _option(kind: object, flag: str, text: str, metavar: str | None = None) -> object:
    return Annotated[kind, typer.Option(flag, help=text, metavar=metavar, show_default=False)]


_ALWAYS = {
    "folder": (_option(Path | None, "-C", "Work in this folder.", "DIR"), None),
    "as_json": (_option(bool, "--json", "Print one JSON object per line."), False),
    "debug": (_option(bool, "--debug", "Show a traceback on failure."), False),
}
_ASKING = {"yes": (_option(bool, "--yes", "Take each recommended answer."), False)}
_WAITING = {"wait": (_option(bool, "--wait", "With no terminal, wait at a question for `pilot answer`."), False)}
_SHOWING = {"reveal": (_option(bool, "--reveal", "Show the secrets in files, which are otherwise masked."), False)}
_MODELS = {
    "model": (_option(str | None, "--model", "For example anthropic, ollama:NAME or local.", "PROVIDER:NAME"), None),
    "base_url": (_option(str | None, "--base-url", "The model's address.", "URL"), None),
    "max_cost": (_option(float | None, "--max-cost", "Stop before this request costs more.", "DOLLARS"), None),
    "max_tokens": (_option(int | None, "--max-tokens", "Stop before it uses more tokens.", "N"), None),
    "max_calls": (_option(int | None, "--max-calls", "Stop before it makes more model calls.", "N"), None),
}
_PROJECT = {
    "install_command": (_option(str | None, "--install", "How the project's dependencies are installed.", "CMD"), None),
    "run_command": (_option(str | None, "--run", "How it is started.", "CMD"), None),
    "test_command": (_option(str | None, "--test", "How it is tested.", "CMD"), None),
    "lint_command": (_option(str | None, "--lint", "How it is linted. Only new findings count.", "CMD"), None),
}

Command = Callable[..., int | None]


def command(
    name: str = "", *, asks: bool = False, models: bool = False, shows_files: bool = False, project: str = ""
) -> Callable[[Command], Command]:
    """The function takes an `Invocation` and its own options, and may return an exit status.

    `project` names those of the project's commands that it takes a flag for.
    """
    shared = {
        **{f"{each}_command": _PROJECT[f"{each}_command"] for each in project.split()},
        **(_MODELS if models else {}),
        **(_ASKING if asks else {}),
        **(_WAITING if asks and models else {}),
        **(_SHOWING if shows_files else {}),
        **_ALWAYS,
    }

    def register(function: Command) -> Command:
        def run(**values: Any) -> None:
            given = {key: values.pop(key) for key in shared}
            flags = {key: given.pop(key) for key in (*_MODELS, *_PROJECT) if key in given}
            raise typer.Exit(_guarded(function, Invocation(flags=flags, **given), values))

        own = list(inspect.signature(function).parameters.values())[1:]
        added = [
            inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for key, (annotation, default) in shared.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        app.command(name or function.__name__, help=function.__doc__)(run)
        return function

    return register


def _guarded(function: Command, call: Invocation, values: dict[str, Any]) -> int:
    try:
        with closing(call):
            return function(call, **values) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Waiting, Stopped) as pause:
        return _paused(call, pause)
    except (Exception, KeyboardInterrupt) as error:
        if call.debug:
            raise
        message, status = _explained(error)
        if "pilot resume" in message:
            message = message.replace("pilot resume", call.way_on or "pilot resume")
        elif call.way_on:
            message += f" To go on: {call.way_on}"
        report_error(message, status, as_json=call.as_json)
        return status


def _paused(call: Invocation, pause: BaseException) -> int:
    resume = call.way_on or "pilot resume"
    if isinstance(pause, Waiting) and pause.is_stuck:
        report_error(f"Not done. {pause} To choose what next: {resume}", 1, as_json=call.as_json)
        return 1
    way_on = (
        f"Waiting for you: {resume} --answer ANSWER" if isinstance(pause, Waiting) else f"Stopped. To go on: {resume}"
    )
    print(safe(way_on), file=sys.stderr)
    return WAITING


def _explained(error: BaseException) -> tuple[str, int]:
    if isinstance(error, PilotError):
        return str(error), error.exit_status
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Nothing is lost.", INTERRUPTED
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.", 1
    cause = str(error).partition("\n")[0][:300]
    return f"Pilot met an error of its own ({type(error).__name__}: {cause}). Add --debug to see where.", 1
