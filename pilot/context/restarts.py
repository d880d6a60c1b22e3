"""Keeps a web app running on its latest source."""

import shlex
import signal
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

from pilot.base.errors import Refused
from pilot.base.text import one_line, well_formed
from pilot.context.session import Session
from pilot.context.source_watch import SourceWatch
from pilot.schema.checks import Stack
from pilot.schema.events import Note
from pilot.shell.runner import Shell
from pilot.shell.view import View

_PAUSE_SECONDS = 0.2
_ENDED_ON_PURPOSE = (0, 128 + signal.SIGINT)


def run_restarting(session: Session, stack: Stack, variables: Mapping[str, str]) -> int:
    """Until Ctrl-C, or until the app ends. One that fails after an edit is started again at the next."""
    watch = SourceWatch(session.project, stack, int(variables["PORT"]))
    is_edited = False
    with session.shell.scratch() as folder:
        # On a terminal only the app hears Ctrl-C, and its status may then look like that of a crash.
        interrupted = folder / "interrupted"
        noting = f"status=$?; : > {shlex.quote(str(interrupted))}; exit $status"
        command = f"trap {shlex.quote(noting)} INT; {stack.run}"
        while True:
            status, saved = _run_until_saved(session.shell, command, variables, watch)
            if interrupted.exists():
                return status
            if not saved and (status in _ENDED_ON_PURPOSE or not is_edited):
                return status
            if not saved:
                text = f"The app ended with status {status}. It starts again when you save a file; Ctrl-C ends this."
                session.frontend.show(Note(text=text, warning=True))
                saved = _next_save(watch, Event(), is_running=False)
            is_edited = True
            names = one_line(well_formed(", ".join(sorted(saved))), 50)
            session.frontend.show(Note(text=f"Restarting, since {names} changed."))


def _run_until_saved(
    users: Shell, command: str, variables: Mapping[str, str], watch: SourceWatch
) -> tuple[int, set[str]]:
    # A shell of its own, since closing one is what stops its command.
    shell, ended, status = users.within(View(users.project, users.project)), Event(), 0

    def stop_at_a_save() -> set[str]:
        if saved := _next_save(watch, ended, is_running=True):
            shell.close()
        return saved

    watch.note_start()
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(stop_at_a_save)
        try:
            status = shell.attach(command, variables)
        except Refused:
            ended.set()
            # A save may close the shell before the app has begun.
            if not watching.result():
                raise
        finally:
            ended.set()
    # What the app wrote just before it ended must not pass for the next edit.
    return status, watching.result() | set(watch.saved(is_running=True))


def _next_save(watch: SourceWatch, ended: Event, *, is_running: bool) -> set[str]:
    """An editor may write several files, or one in several steps, so this waits for a pause."""
    saved: set[str] = set()
    while not ended.wait(_PAUSE_SECONDS):
        with suppress(OSError):
            more = set(watch.saved(is_running=is_running))
            if saved and more <= saved:
                break
            saved |= more
    return saved
