"""Hides the secrets in files that a person looks at. Every line keeps its number."""

import re
from collections.abc import Callable
from functools import cache

from pilot.files.file import File
from pilot.files.secrets.redactor import Secrets
from pilot.files.text import decode_leniently


class Mask:
    def __init__(self, gather: Callable[[], Secrets]) -> None:
        """`gather` is called when the first file is shown, since many views show none."""
        self._secrets = cache(gather)
        self._values: dict[str, list[str]] = {}

    @property
    def has_hidden_any(self) -> bool:
        return bool(self._values)

    def file(self, file: File) -> File:
        text = decode_leniently(file.data)
        if text is None:
            return file
        masked = self._secrets().redact(text.content, self._placeholder)
        return file if masked == text.content else File(text.encode(masked), file.mode)

    def _placeholder(self, label: str, value: str) -> str:
        """Values that share a label are numbered, or a changed password would vanish from a diff."""
        values = self._values.setdefault(label, [])
        if value not in values:
            values.append(value)
        name = f"{label}_v{values.index(value) + 1}" if values[0] != value else label
        return re.sub(r"[^\r\n]+", f"[[REDACTED:{name}]]", value)
