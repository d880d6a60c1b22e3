"""The keys for writing a message. Tab completes a path after an @, and a chat's commands."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import completion_is_selected, has_completions
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from pilot.cli.output import safe
from pilot.files.ignore import NEVER_SOURCE
from pilot.schema.chat_commands import CHAT_COMMANDS

_BEGUN = re.compile(r"(?:^|[\s(])@((?:\\ |\S)*)$")
_MOST_OFFERED = 50
_MOST_FOLDERS = 2000


class Mentions(Completer):
    def __init__(self, folders: Sequence[Path], *, with_commands: bool = False) -> None:
        self._folders = list(dict.fromkeys(folders))
        self._with_commands = with_commands

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if self._with_commands and re.fullmatch(r"/\w*", typed):
            for usage, does in CHAT_COMMANDS.items():
                if usage.startswith(typed):
                    yield Completion(usage.split()[0], -len(typed), display_meta=does)
        elif found := _BEGUN.search(typed):
            begun = found[1].replace("\\ ", " ")
            paths = list(self._beside(begun)) or list(islice(self._anywhere(begun), _MOST_OFFERED))
            for path in dict.fromkeys(path for path in paths if safe(path) == path):
                yield Completion(path.replace(" ", "\\ "), -len(found[1]), display=path)

    def _beside(self, begun: str) -> Iterator[str]:
        """As a shell would complete it."""
        parent, slash, start = begun.rpartition("/")
        for folder in self._folders:
            _, folders, files = next(os.walk(folder / os.path.expanduser(parent + slash)), ("", [], []))  # noqa: PTH111
            for name in sorted([*(f"{each}/" for each in folders if each not in NEVER_SOURCE), *files]):
                if name.startswith(start) and (start or not name.startswith(".")):
                    yield parent + slash + name

    def _anywhere(self, begun: str) -> Iterator[str]:
        """Files of the project, by any part of their path."""
        root = self._folders[-1]
        for place, folders, files in islice(os.walk(root), _MOST_FOLDERS):
            folders[:] = sorted(name for name in folders if name not in NEVER_SOURCE and not name.startswith("."))
            paths = (os.path.relpath(f"{place}/{name}", root) for name in sorted(files))
            yield from (path for path in paths if begun.casefold() in path.casefold())


def message_keys() -> KeyBindings:
    """For wherever the user writes. Enter on a completion takes it, and sends nothing."""
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    keys.add("tab", filter=~has_completions)(_complete)
    keys.add("enter", filter=completion_is_selected)(_take_completion)
    return keys


def _complete(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    found = list(buffer.completer.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
    if len(found) == 1:
        buffer.apply_completion(found[0])
    else:
        buffer.start_completion(insert_common_part=True)


def _take_completion(event: KeyPressEvent) -> None:
    event.current_buffer.complete_state = None
