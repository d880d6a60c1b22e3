"""The command that lists and prunes the backups of the app's data."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from pilot.base.text import counted
from pilot.cli.invocation import Invocation
from pilot.cli.options import command


@command(asks=True)
def backups(
    call: Invocation,
    keep: Annotated[int | None, typer.Option(metavar="N", min=0, help="Delete all but the newest N.")] = None,
) -> None:
    """List the backups of the app's data, or prune them."""
    from rich.filesize import decimal

    from pilot.cli.console import columns
    from pilot.timeline.moves.backups import added_bytes, backups_in

    deleted = [] if keep is None else _prune(call, keep)
    found = [
        (each.relative_to(call.root).as_posix(), datetime.fromtimestamp(each.stat().st_mtime, UTC), size)
        for each, size in added_bytes(backups_in(call.root)).items()
    ]
    listed = [{"path": path, "at": at.isoformat(timespec="seconds"), "bytes": size} for path, at, size in found]
    rows = [(path, f"{at.astimezone():%Y-%m-%d %H:%M}", decimal(size)) for path, at, size in found]
    if deleted and not call.as_json:
        call.console.print(f"Deleted {counted(len(deleted), 'backup')}.")
    call.report(
        {"type": "backups", "backups": listed, "deleted": deleted},
        lambda: columns(rows, "cyan", "dim", "") if rows else "There are no backups.",
    )


def _prune(call: Invocation, keep: int) -> list[str]:
    from pilot.engine.user import User
    from pilot.project.project import writing
    from pilot.schema.questions import choose
    from pilot.timeline.moves.backups import backups_in, discard

    with writing(call.root):
        old = backups_in(call.root)[keep:]
        names = [each.relative_to(call.root).as_posix() for each in old]
        text = f"Delete {counted(len(old), 'backup')} for good?"
        question = choose(text, detail="\n".join(names), takes_text=False, yes="Yes", no="No")
        if not old or User(call.frontend, call.yes).ask(question).choice != "yes":
            return []
        for backup in old:
            discard(backup)
    return names
