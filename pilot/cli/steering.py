"""The line to type in while agents work. It has a thread of its own, and whatever is printed goes above it."""

import asyncio
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.completion import Completer
from prompt_toolkit.filters import completion_is_selected
from prompt_toolkit.formatted_text import AnyFormattedText, merge_formatted_text
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.key_binding.bindings.named_commands import get_by_name
from prompt_toolkit.output import create_output
from rich.console import Console, RenderableType
from rich.text import Text

from pilot.base.errors import PilotError
from pilot.cli.completion import message_keys
from pilot.cli.progress import Progress
from pilot.schema.chat_commands import is_command

if TYPE_CHECKING:
    from pilot.api import Pilot

_HINT = "Type to steer. Esc pauses."
_GLANCE_SECONDS = 0.02
_FRAME_SECONDS = 0.125
# Esc also begins Alt-Enter and the arrow keys.
_ESCAPE_SECONDS = 0.1


def is_in_foreground() -> bool:
    """A background job that touched the keyboard would be stopped."""
    with suppress(OSError):
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    return False


class SteeringLine:
    """Open from when it is made until `close`."""

    def __init__(
        self, console: Console, progress: Progress, pilot: "Pilot", completer: Completer, history: History, begun: str
    ) -> None:
        self._console, self._progress, self._pilot = console, progress, pilot
        self.is_pausing = False
        self._unsent = begun
        self._to_print: deque[str] = deque()
        self._closing = threading.Event()
        self._sender = ThreadPoolExecutor(1)
        output = create_output()
        # It need not know its row, and a late report of that would land in the user's shell.
        output.enable_cpr = False  # type: ignore[attr-defined]
        self._session = PromptSession[bool](
            self._above,
            placeholder=[("fg:ansibrightblack", _HINT)],
            key_bindings=self._keys(),
            completer=completer,
            complete_while_typing=False,
            history=history,
            erase_when_done=True,
            refresh_interval=_FRAME_SECONDS,
            output=output,
        )
        self._session.app.ttimeoutlen = self._session.app.timeoutlen = _ESCAPE_SECONDS
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def print(self, drawn: RenderableType, *, soft_wrap: bool = False) -> None:
        with self._console.capture() as captured:
            self._console.print(drawn, soft_wrap=soft_wrap)
        self._to_print.append(captured.get())

    def close(self) -> str:
        """Returns what was typed and not sent. What was sent is in the record by then."""
        self._closing.set()
        self._thread.join()
        self._sender.shutdown()
        self._flush()
        return self._unsent

    def _serve(self) -> None:
        while not self._closing.is_set():
            if not is_in_foreground():
                self._flush()
                self._closing.wait(_FRAME_SECONDS)
                continue
            try:
                suspends = self._session.prompt(
                    default=self._unsent, pre_run=self._tend, handle_sigint=False, set_exception_handler=False
                )
            except (EOFError, OSError):
                return
            self._unsent = self._session.default_buffer.text
            if suspends:
                os.killpg(0, signal.SIGTSTP)
                # The signal takes a moment to stop this thread, which must not take the terminal again first.
                self._closing.wait(_FRAME_SECONDS)

    def _tend(self) -> None:
        app = self._session.app

        async def tend() -> None:
            while not self._closing.is_set():
                if self._to_print:
                    app.renderer.erase()
                    self._flush()
                    app.invalidate()
                await asyncio.sleep(_GLANCE_SECONDS)
            if not app.is_done:
                app.exit(result=False)

        app.create_background_task(tend())

    def _flush(self) -> None:
        while self._to_print:
            self._console.file.write(self._to_print.popleft())
        self._console.file.flush()

    def _above(self) -> AnyFormattedText:
        with self._console.capture() as captured:
            self._console.print(self._progress, width=self._console.width - 1)
        return merge_formatted_text([ANSI(captured.get()), [("fg:ansicyan bold", "> ")]])

    def _keys(self) -> KeyBindings:
        keys = message_keys()
        keys.add("enter", filter=~completion_is_selected)(self._send)
        keys.add("escape")(self._pause)
        keys.add("c-c")(lambda _: signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT))
        keys.add("c-z")(lambda event: event.app.exit(result=True))
        # On an empty line it would otherwise close the line.
        keys.add("c-d")(get_by_name("delete-char"))
        return keys

    def _send(self, event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        text = buffer.text.strip()
        if is_command(text):
            self.print(Text("Commands work at the prompt of `pilot chat`. This line takes messages.", "yellow"))
        elif text:
            buffer.reset(append_to_history=True)
            self._sender.submit(self._post, lambda: self._say(text), text)

    def _say(self, text: str) -> None:
        self._progress.unheard += (text,)
        self._pilot.say(text)

    def _pause(self, event: KeyPressEvent) -> None:
        if event.current_buffer.complete_state:
            event.current_buffer.cancel_completion()
        elif not self.is_pausing:
            self.is_pausing = True
            self._sender.submit(self._post, lambda: self._pilot.stop(to_ask=True), "Esc")

    def _post(self, post: Callable[[], object], typed: str) -> None:
        try:
            post()
        except (PilotError, OSError) as error:
            self._progress.unheard = tuple(each for each in self._progress.unheard if each != typed)
            self.print(Text(f"Not sent: {typed}\n{error}", "yellow"))
