"""Takes a project's secrets out of whatever is sent, shown or stored."""

import json
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pilot.base.data import to_json
from pilot.base.errors import UsageError
from pilot.base.text import well_formed
from pilot.files.scan import Scan, Scanner
from pilot.files.secret_places import secret_files
from pilot.files.secrets.files import is_secret_file, secret_values
from pilot.files.secrets.mask import Mask
from pilot.files.secrets.redactor import Secrets
from pilot.llm.messages import Message, Request
from pilot.llm.providers.keys import known_keys
from pilot.project.config import load_settings
from pilot.schema.settings import Settings
from pilot.shell.sandbox.grants import load_grants

_REMEMBERED_TEXTS = 1024


def survey(root: Path | None) -> Scan:
    """The project's secret files, and the folders that snapshots leave out. It goes by names, and reads only rules."""
    found = Scan()
    if root is None:
        return found
    ignore = Scanner(root, keep=lambda _: None).ignore()
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        items = _listing(root, folder)
        if items is None:
            found.left_out.append(folder)
        for item in items or ():
            path = folder + item.name
            if item.is_dir(follow_symlinks=False):
                (found.left_out if ignore.skips(folder, item.name, is_folder=True) else waiting).append(f"{path}/")
            elif is_secret_file(path):
                found.secret.append(path)
            # Of ignored files, only these can hold secrets or lead to dependencies. The rule that ignores a folder
            # of secrets may be git's own, which is not read here.
            elif "secret" in path or (item.is_symlink() and ignore.skips(folder, item.name, is_folder=False)):
                found.left_out.append(path)
    return found


def _listing(root: Path, folder: str) -> list[os.DirEntry[str]] | None:
    """None for a folder that is unreadable, a nested repository or a virtual environment."""
    with suppress(OSError), os.scandir(f"{root}/{folder}") as listing:
        items = list(listing)
        return None if folder and any(item.name in (".git", "pyvenv.cfg") for item in items) else items
    return None


def mask_for(root: Path | None) -> Mask:
    def gather() -> Secrets:
        settings = Settings()
        # Faulty settings must not keep anyone from looking.
        with suppress(UsageError):
            settings = load_settings(root, {})
        return secrets_of(root, survey(root), settings)

    return Mask(gather)


def secrets_of(root: Path | None, scan: Scan, settings: Settings) -> Secrets:
    """The providers' keys, the variables that were granted, and the values in the project's secret files."""
    if root is None:
        return Secrets.gather(Path(), (), known_keys(settings))
    granted = "".join(f"{name}={os.environ.get(name, '')}\n" for name in load_grants(root).variables)
    known = [*known_keys(settings), *(value for _, value in secret_values(".env", os.fsencode(granted)))]
    return Secrets.gather(root, secret_files(root, scan), known)


class Redactor:
    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        # Each request repeats the tools and the conversation so far.
        self.text = lru_cache(_REMEMBERED_TEXTS)(self._text)

    def _text(self, text: str) -> str:
        return self.secrets.redact(well_formed(text))

    def data(self, value: Any) -> Any:
        """Any JSON value."""
        if isinstance(value, dict):
            return {key: self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) and len(value) > 5 else value

    def request(self, request: Request) -> Request:
        options = self.data(request.model_dump(mode="json", exclude={"messages"}))
        return Request(messages=tuple(map(self.message, request.messages)), **options)

    def message(self, message: Message) -> Message:
        text = self.text(message.text)
        calls = tuple(call.model_copy(update={"arguments": self._json(call.arguments)}) for call in message.tool_calls)
        native, is_changed = message.native, (text, calls) != (message.text, message.tool_calls)
        # Signed reasoning cannot be edited, so it goes if it holds a secret, or a copy of a reply that does.
        if native and ((is_changed and native.repeats_reply) or self.data(native.items) != native.items):
            native = native.dropped()
        return message.model_copy(update={"text": text, "tool_calls": calls, "native": native})

    def _json(self, text: str) -> str:
        """Escapes would hide a secret from a search of the raw text."""
        try:
            value = json.loads(text)
            safe = self.data(value)
        except (ValueError, RecursionError):
            return self.text(text)
        return text if safe == value else to_json(safe)
