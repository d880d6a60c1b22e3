"""Keys that were not meant for the question on show. They never answer it, and are shown so that none is lost.

No clock decides this. A line that was begun before the question, or typed into a menu, stays open until its Enter.
"""

from collections.abc import Callable, Sequence
from typing import Any

from prompt_toolkit.application import Application, get_app_session, run_in_terminal
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import History, InMemoryHistory
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPress, KeyPressEvent, merge_key_bindings
from prompt_toolkit.keys import Keys

from pilot.cli.output import safe

_ENTER = (Keys.ControlM, Keys.ControlJ)
_CHECKBOX_KEYS = (" ", "a", "i")


class StrayKeys:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self.lines: list[str] = []
        """All that was set aside, for the arrow keys to bring back."""
        self.unsent = ""
        """What stood on the steering line when it closed."""
        self._open_line = ""

    def history(self, earlier: Sequence[str] = ()) -> History:
        return InMemoryHistory([safe(text) for text in (*earlier, *self.lines)])

    def take_unsent(self) -> str:
        unsent, self.unsent, self._open_line = self.unsent, "", ""
        return unsent

    def set_aside(self, *, hidden: bool = False) -> str:
        """Call this just before a question is drawn. Returns the line that is still open, if any."""
        *ended, self._open_line = _text_of(_waiting_keys(), self.take_unsent()).split("\n")
        typed = [line for line in (*ended, self._open_line) if line.strip()]
        if typed and hidden:
            self._tell("What you typed before this question does not answer it. It is not shown, as it may be secret.")
        elif typed:
            self.lines += typed
            self._tell("\n  ".join(["Set aside, since you typed it before this question:", *typed]))
        return self._open_line

    def guard_menu(self, application: Application[Any]) -> None:
        """Words mean nothing to a menu, so the Enter that ends them must not choose anything."""
        keys, is_open = KeyBindings(), Condition(lambda: bool(self._open_line))
        shown = self._open_line

        def extend(event: KeyPressEvent) -> None:
            self._open_line = _text_of(event.key_sequence, self._open_line).replace("\n", " ")

        def close(event: KeyPressEvent) -> None:
            nonlocal shown
            line, self._open_line = self._open_line, ""
            news = [f"Set aside: {line}"] if line.strip() and line != shown else []
            self.lines += [line] if news else []
            shown = ""
            if event.key_sequence[0].key in _ENTER:
                news.append("Nothing is chosen yet. Use the arrow keys and Enter.")
            else:
                event.key_processor.feed(event.key_sequence[0], first=True)
            if news:
                run_in_terminal(lambda: self._tell("\n".join(news)))

        # Not eager, or it would also swallow the terminal's reports of its cursor.
        keys.add(Keys.Any)(extend)
        for key in (Keys.Backspace, Keys.BracketedPaste):
            keys.add(key, eager=True)(extend)
        for letter in _CHECKBOX_KEYS:
            keys.add(letter, eager=True, filter=is_open)(extend)
        for key in (*_ENTER, Keys.Up, Keys.Down):
            keys.add(key, eager=True, filter=is_open)(close)
        _add(keys, application)

    def guard_text(self, application: Application[Any], *, hidden: bool) -> None:
        """The Enter that ends an open line sends nothing."""
        keys = KeyBindings()

        def hold(event: KeyPressEvent) -> None:
            self._open_line = ""
            if hidden:
                event.current_buffer.reset()
            remedy = "Enter it again, whole." if hidden else "Read it, then press Enter to send your answer."
            run_in_terminal(lambda: self._tell(f"You began that line before this question. {remedy}"))

        for key in _ENTER:
            keys.add(key, eager=True, filter=Condition(lambda: bool(self._open_line)))(hold)
        _add(keys, application)


def _add(keys: KeyBindings, application: Application[Any]) -> None:
    application.key_bindings = merge_key_bindings([application.key_bindings or KeyBindings(), keys])


def _waiting_keys() -> list[KeyPress]:
    """Those that the last prompt read and left over, then those that the terminal holds."""
    source = get_app_session().input
    keys = get_typeahead(source)
    # Only in raw mode does the terminal hand over a line that has no Enter yet.
    with source.raw_mode():
        while arrived := source.read_keys():
            keys += arrived
    keys += source.flush_keys()
    if any(each.key == Keys.ControlC for each in keys):
        raise KeyboardInterrupt
    return keys


def _text_of(keys: Sequence[KeyPress], text: str = "") -> str:
    for each in keys:
        if each.key in _ENTER:
            text += "\n"
        elif each.key == Keys.Backspace:
            text = text if text.endswith("\n") else text[:-1]
        elif each.key == Keys.BracketedPaste or not isinstance(each.key, Keys):
            text += each.data.replace("\r", "\n")
    return text
