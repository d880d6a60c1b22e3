"""Takes secrets out of what the lab sends and saves."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from pilot.base.data import to_json
from pilot.base.text import well_formed
from pilot.files.scan import Scanner
from pilot.files.secrets.files import secret_values
from pilot.files.secrets.places import secret_files
from pilot.files.secrets.redactor import Secrets
from pilot.llm.providers.registry import known_keys
from pilot.schema.settings import Settings
from pilot.shell.sandbox.grants import load_grants

M = TypeVar("M", bound=BaseModel)


class Redaction:
    def __init__(self, root: Path | None, settings: Settings) -> None:
        known, paths = known_keys(settings), []
        if root:
            # The project's own scanner would store what it reads in the record.
            paths = secret_files(root, Scanner(root, keep=lambda _: None).scan())
            granted = "".join(f"{name}={os.environ.get(name, '')}\n" for name in load_grants(root).variables)
            known += [value for _, value in secret_values(".env", os.fsencode(granted))]
        self._secrets = Secrets.gather(root or Path(), paths, known)

    def text(self, text: str) -> str:
        return self._secrets.redact(well_formed(text))

    def of(self, value: M) -> M:
        return type(value).model_validate(_with_strings(value.model_dump(), self._field))

    def _field(self, name: str, text: str) -> str:
        return text if name == "base64" else self._json(text) if name == "arguments" else self.text(text)

    def _json(self, text: str) -> str:
        """Escapes would hide a secret from a search of the raw text."""
        try:
            value = json.loads(text)
            redacted = _with_strings(value, lambda _, each: self.text(each))
        except (ValueError, RecursionError):
            return self.text(text)
        return self.text(text if redacted == value else to_json(redacted))


def _with_strings(value: Any, change: Callable[[str, str], str], name: str = "") -> Any:
    """`change` is given each string, after the name of its field."""
    if isinstance(value, dict):
        return {key: _with_strings(item, change, key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_strings(item, change) for item in value]
    return change(name, value) if isinstance(value, str) else value
