"""Takes an answer from the person at the terminal."""

import asyncio
import os
import shlex
import shutil
import subprocess
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

import questionary
from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application, get_app
from prompt_toolkit.key_binding import KeyPressEvent

from pilot.base.errors import UsageError
from pilot.cli.completion import Mentions, message_keys
from pilot.cli.output import safe
from pilot.cli.stray_keys import StrayKeys
from pilot.files.text import decode_document
from pilot.schema.questions import Answer, Question

_OWN_WORDS = "\0own words"
_ASK_FOR_WORDS = {"change", "hint"}
_HOW_TO_TICK = "(Space marks, Enter ends)"
_STYLE = questionary.Style(
    [("qmark", "fg:ansicyan bold"), ("pointer", "fg:ansicyan bold"), ("highlighted", "bold"), ("answer", "fg:ansicyan")]
)


class _Withdrawn(Exception):
    pass


class Keyboard:
    def __init__(self, withdrawn: Event, stray: StrayKeys, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._withdrawn = withdrawn
        self._stray = stray

    def answer_to(self, question: Question) -> Answer | None:
        try:
            return self._answer_to(question)
        except EOFError:
            raise KeyboardInterrupt from None
        except _Withdrawn:
            return None

    def _answer_to(self, question: Question) -> Answer:
        text = _wrapped(question.text)
        match question.kind:
            case "secret":
                return Answer(text=self._secret(text))
            case "text" if question.recall is not None:
                return Answer(text=self._message(text, question.recall))
            case "text" if question.draft and "\n" in question.draft:
                self._stray.set_aside()
                return Answer(text=in_editor(question.draft))
            case "text":
                return Answer(text=self._typed(text, question.draft or ""))
            case "hunks":
                return self._by_key(question)
        recommended, is_many = (question.recommended or "").split(","), question.kind == "many"
        choices = [
            questionary.Choice(
                _wrapped(each.label, 5 if is_many else 3), each.id, checked=is_many and each.id in recommended
            )
            for each in question.options
        ]
        if is_many:
            boxes = questionary.checkbox(text, choices, instruction=_HOW_TO_TICK, use_jk_keys=False, style=_STYLE)
            return Answer(choices=self._menu(boxes))
        if question.takes_text and _ASK_FOR_WORDS.isdisjoint(each.id for each in question.options):
            choices.append(questionary.Choice("Something else (type it)", _OWN_WORDS))
        while True:
            menu = questionary.select(text, choices, recommended[0], instruction=" ", use_jk_keys=False, style=_STYLE)
            chosen = self._menu(menu)
            if chosen != _OWN_WORDS:
                return Answer(choices=(chosen,))
            if typed := self._typed("In your words:").strip():
                return Answer(text=typed)

    def _typed(self, text: str, default: str = "") -> str:
        self._stray.set_aside()
        prompt = questionary.text(
            text,
            safe(default),
            history=self._stray.history(),
            style=_STYLE,
            completer=Mentions(self._folders),
            key_bindings=message_keys(),
            complete_while_typing=False,
        )
        self._stray.guard_text(prompt.application, hidden=False)
        return str(self._run(prompt.application))

    def _secret(self, text: str) -> str:
        prompt = questionary.password(text, style=_STYLE)
        self._stray.set_aside(hidden=True)
        self._stray.guard_text(prompt.application, hidden=True)
        secret = str(self._run(prompt.application))
        # The further lines of a pasted secret would otherwise be shown at the next question.
        self._stray.set_aside(hidden=True)
        return secret

    def _message(self, prompt: str, earlier: tuple[str, ...]) -> str:
        """What was typed ahead needs no guard here: it was a message on the steering line too."""
        keys = message_keys()
        keys.add("c-c")(_clear_or_leave)
        begun, typed = self._stray.take_unsent(), ""
        session = PromptSession[str](
            [("fg:ansicyan bold", f"{prompt} ")],
            history=self._stray.history(earlier),
            key_bindings=keys,
            completer=Mentions(self._folders, with_commands=True),
            complete_while_typing=False,
        )
        try:
            while not typed.strip():
                typed, begun = session.prompt(default=begun, pre_run=self._watch), ""
        except EOFError:
            return ""
        return typed

    def _by_key(self, question: Question) -> Answer:
        keys = [option.id for option in question.options]
        while True:
            typed = self._typed(f"Keep this hunk [{','.join(keys)},?]?").strip().lower()
            if typed in keys:
                return Answer(choices=(typed,))
            print("\n".join(f"  {option.id} - {option.label}" for option in question.options))

    def _menu(self, menu: questionary.Question) -> Any:
        self._stray.set_aside()
        self._stray.guard_menu(menu.application)
        return self._run(menu.application)

    def _run(self, application: Application[Any]) -> Any:
        return application.run(pre_run=self._watch)

    def _watch(self) -> None:
        """Takes the prompt off the screen once the question no longer waits for this terminal."""
        application = get_app()

        async def watch() -> None:
            while not self._withdrawn.is_set():
                await asyncio.sleep(0.05)
            if not application.is_done:
                application.erase_when_done = True
                application.exit(exception=_Withdrawn)

        application.create_background_task(watch())


def _clear_or_leave(event: KeyPressEvent) -> None:
    if event.current_buffer.text:
        event.current_buffer.reset(append_to_history=True)
    else:
        event.app.exit(exception=KeyboardInterrupt)


def in_editor(draft: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("nano" if shutil.which("nano") else "vi")
    with tempfile.TemporaryDirectory(prefix="pilot-") as folder:
        file = Path(folder, "edit.md")
        file.write_text(draft, "utf-8", "replace")
        ending = subprocess.run(f"{editor} {shlex.quote(str(file))}", shell=True, check=False)
        if ending.returncode in (126, 127):
            raise UsageError(f"The editor `{editor}` cannot be started. Set $EDITOR, then run `pilot resume`.")
        return draft if ending.returncode else decode_document(file.read_bytes(), "The edited text")


def _wrapped(text: str, margin: int = 3) -> str:
    """Choices that are wider than the terminal would be cut off."""
    width = shutil.get_terminal_size().columns - margin - 1
    return f"\n{' ' * margin}".join(part for line in safe(text).splitlines() for part in textwrap.wrap(line, width))
