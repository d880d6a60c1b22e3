"""Commands that read the record and change nothing."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command
from pilot.cli.output import print_json, safe


@command()
def status(call: Invocation) -> None:
    """Say where the build stands, and what it has cost."""
    from pilot.cli.screens.status import status_screen
    from pilot.timeline.views.status import status_of

    with call.reading() as project:
        found = status_of(project, call.settings(project.root))
    call.report(dict(found), lambda: status_screen(found, call.pilot("resume", call.root)))


@command("list")
def list_apps(call: Invocation) -> None:
    """List the apps in the workspace."""
    from pilot.cli.screens.status import apps_screen
    from pilot.project.folders import WORKSPACE
    from pilot.project.project import enclosing_project
    from pilot.timeline.views.status import apps_in

    places = [call.start / WORKSPACE, call.start, (enclosing_project(call.start) or call.start / WORKSPACE).parent]
    apps = next(filter(None, map(apps_in, dict.fromkeys(places))), [])
    nothing = f'There are no apps in {os.path.relpath(places[0])}. To build one: pilot new "A tool that ..."'
    call.report({"type": "apps", "apps": apps}, lambda: apps_screen(apps) if apps else nothing)


@command()
def log(
    call: Invocation,
    everything: Annotated[bool, typer.Option("--all", help="Unfold the routine steps. JSON has them all.")] = False,
) -> None:
    """Draw the tree of steps, with markers, commits and cost."""
    from pilot.cli.screens.log import entry, log_screen
    from pilot.timeline.views.log import folded, log_rows

    with call.reading() as project:
        rows = log_rows(project.record)
        branch, total = project.record.history.branch.name, project.record.calls.spent()
    if call.as_json:
        for node in sorted((row.nodes[0] for row in rows), key=lambda node: node.id):
            print_json(entry(node))
    else:
        call.console.print(log_screen(rows if everything else list(folded(rows)), branch, total, call.console.width))


@command(shows_files=True)
def show(
    call: Invocation,
    target: Annotated[str, typer.Argument(metavar="STEP", help="A step, marker or branch.", show_default=False)],
    full: Annotated[bool, typer.Option("--full", help="Shorten no prompt, output or diff. JSON never does.")] = False,
    screenshots: Annotated[Path | None, typer.Option(metavar="DIR", help="Save the step's screenshots here.")] = None,
) -> None:
    """Show everything about one step."""
    from pilot.cli.screens.step import step_screen
    from pilot.timeline.targets import resolve
    from pilot.timeline.views.step import details

    with call.reading() as project:
        record = project.record
        found = details(record, resolve(record.history, target))
        saved = []
        if screenshots:
            if not found.screenshots:
                raise UsageError(f"Step {found.step} has no screenshots. Steps that run browser examples take them.")
            screenshots.mkdir(parents=True, exist_ok=True)
            for number, blob in enumerate(found.screenshots, 1):
                saved.append(screenshots / f"step-{found.step}-{number}.png")
                saved[-1].write_bytes(record.content.blob(blob))
    call.report({**dict(found), "saved": list(map(str, saved))}, lambda: step_screen(found, saved, full=full))


@command(shows_files=True)
def diff(
    call: Invocation,
    first: Annotated[str, typer.Argument(metavar="A", help="A step, marker or branch.", show_default=False)],
    second: Annotated[str | None, typer.Argument(metavar="B", help="Another.", show_default=False)] = None,
    stat: Annotated[bool, typer.Option("--stat", help="Only name the files, and count their lines.")] = False,
) -> None:
    """Show what step A did, or how B differs from A.

    With A alone, it is that step's own change: what it wrote, or else the draft that it proposed or the task that it
    committed. To compare A with the present, give the current branch as B: pilot diff 12 main
    """
    from pilot.cli.console import coloured_diff
    from pilot.cli.screens.step import stat_screen
    from pilot.files.hunks import unified
    from pilot.timeline.step_contents import own_change
    from pilot.timeline.targets import resolve
    from pilot.timeline.views.step import file_stat

    with call.reading() as project:
        record = project.record
        steps = [resolve(record.history, target) for target in (first, second) if target is not None]
        if len(steps) == 1:
            kind, changes = own_change(record, steps[0])
            nothing = f"Step {steps[0].id} ({steps[0].name}) changed no file. To compare it with the present: "
            nothing += call.pilot(f"diff {steps[0].id} {record.history.branch.name}", project.root)
        else:
            changes = record.content.changes(steps[0].tree, steps[1].tree)
            nothing = f"Steps {steps[0].id} and {steps[1].id} have the same files."
    if call.as_json:
        shape = {"steps": [step.id for step in steps], "change": kind if len(steps) == 1 else "between"}
        files = [file_stat(change) for change in changes]
        call.report({"type": "diff", **shape, "files": files, "text": "" if stat else unified(changes)}, str)
    elif not changes:
        print(safe(nothing), file=sys.stderr)
    elif stat:
        call.console.print(stat_screen([file_stat(change) for change in changes]))
    else:
        call.console.print(coloured_diff(unified(changes)), soft_wrap=True)
