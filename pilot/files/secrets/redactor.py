"""Keeps secrets out of what is sent, logged and committed."""

import base64
import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, unquote

from pilot.base.errors import Refused
from pilot.files.file import Change, File
from pilot.files.secrets.envfile import variable_names, variables, with_variable
from pilot.files.secrets.files import is_secret_file, secret_values
from pilot.files.secrets.shapes import Found, fingerprint, is_dummy, looks_random, shaped_secrets
from pilot.files.text import readable

__all__ = ["Secrets", "is_secret_file", "variable_names", "variables", "with_variable"]

MAX_SECRET_FILE_BYTES = 1_000_000

_PLACEHOLDER = re.compile(r"\[\[REDACTED:\w{1,80}\]\]", re.ASCII)
_MIN_KEY_LENGTH = 8


@dataclass(frozen=True, slots=True)
class _Known:
    value: str = field(repr=False)
    label: str
    description: str
    variable: str | None = None
    """Set for a value that could be an ordinary word: it is a secret only in `variable=value`."""

    def find(self, text: str) -> Iterator[Found]:
        start = text.find(self.value)
        while start >= 0:
            stop = start + len(self.value)
            if self._is_meant(text, start, stop):
                yield Found(start, stop, self.label, self.description)
            start = text.find(self.value, stop)

    def _is_meant(self, text: str, start: int, stop: int) -> bool:
        if self.variable:
            assigned = tuple(f"{self.variable}={mark}" for mark in ("", "'", '"'))
            return text.endswith(assigned, 0, start) and not text[stop : stop + 1].isalnum()
        is_in_word = text[max(start - 1, 0) : start].isalnum() or text[stop : stop + 1].isalnum()
        return len(self.value) >= _MIN_KEY_LENGTH or not is_in_word


def _placeholder(label: str, _value: str) -> str:
    return f"[[REDACTED:{label}]]"


class Secrets:
    """`Secrets()` knows no values, and goes by shapes alone."""

    def __init__(self, known: Iterable[_Known] = ()) -> None:
        self._known = list(known)

    @classmethod
    def gather(cls, root: Path, secret_paths: Iterable[str], known: Iterable[str]) -> "Secrets":
        """Learns the values in the project's secret files, and the `known` provider keys."""
        found: dict[tuple[str, str | None], _Known] = {}
        # Local servers take any word as their key.
        for key in sorted({key.strip() for key in known}):
            if len(key) >= _MIN_KEY_LENGTH and not (is_dummy(key) and _could_be_a_word(key)):
                for form in _written_forms(key):
                    found[form, None] = _Known(form, fingerprint(form), "a provider's API key")
        labels: set[str] = set()
        for path in sorted(set(secret_paths)):
            for name, value in secret_values(path, _read(root / path)):
                variable = name if _could_be_a_word(value) else None
                for form in [value] if variable else _written_forms(value):
                    if (form, variable) not in found:
                        # Named after the variable, since a weak password can be guessed from its hash.
                        label = _unused_label(name, labels)
                        found[form, variable] = _Known(form, label, f"the value of {name} from {path}", variable)
        return cls(found.values())

    def with_those_of(self, other: "Secrets") -> "Secrets":
        return Secrets(dict.fromkeys([*self._known, *other._known]))

    def redact(self, text: str, stand_in: Callable[[str, str], str] = _placeholder) -> str:
        """`stand_in` is given each secret's label and value, and returns the placeholders that replace it."""
        return self._redacted(text, stand_in)[0]

    def restore(self, text: str, original: str | None) -> str:
        """Puts back the values that stand in `original`, the file being edited. No other placeholder may pass."""
        if not _PLACEHOLDER.search(text):
            return text
        values = self._redacted(original or "")[1]
        for literal in _PLACEHOLDER.findall(original or ""):
            values.setdefault(literal, set()).add(literal)

        def value_of(placeholder: re.Match[str]) -> str:
            candidates = values.get(placeholder[0], set())
            if len(candidates) == 1:
                return next(iter(candidates))
            if candidates:
                raise Refused(f"{placeholder[0]} stands for several secrets here. Edit around those lines instead.")
            raise Refused(
                f"{placeholder[0]} stands for a secret that is not in this file, and cannot be written to it. "
                "Have the code read the value from an environment variable."
            )

        return _PLACEHOLDER.sub(value_of, text)

    def leaks(self, change: Change) -> list[str]:
        """Says which secrets the change adds to its file, and where, without their values."""
        before, after = _searchable(change.before), _searchable(change.after)
        leaks = []
        line, position = 1, 0
        last_key_line = None
        for found in self._find(after):
            line += after.count("\n", position, found.start)
            position = found.start
            if not found.blocks_commit or after[found.start : found.stop] in before:
                continue
            if last_key_line != (found.description, line - 1) or found.description != "a private key":
                leaks.append(f"{change.path}, line {line}: {found.description}")
            last_key_line = (found.description, line)
        return list(dict.fromkeys(leaks))

    def _redacted(
        self, text: str, stand_in: Callable[[str, str], str] = _placeholder
    ) -> tuple[str, dict[str, set[str]]]:
        """The text, and what each placeholder in it replaced."""
        values: dict[str, set[str]] = {}
        # A placeholder can uncover the edge of a secret that was joined to another.
        while secrets := self._find(text):
            parts = []
            position = 0
            for found in secrets:
                placeholder = stand_in(found.label, text[found.start : found.stop])
                values.setdefault(placeholder, set()).add(text[found.start : found.stop])
                parts += [text[position : found.start], placeholder]
                position = found.stop
            text = "".join(parts) + text[position:]
        return text, values

    def _find(self, text: str) -> list[Found]:
        """The secrets outside placeholders, in order. Those that overlap become one."""
        candidates = [*(found for known in self._known for found in known.find(text)), *shaped_secrets(text)]
        placeholders = [match.span() for match in _PLACEHOLDER.finditer(text)]
        ends = [stop for _, stop in placeholders]
        secrets: list[Found] = []
        for found in sorted(candidates, key=lambda found: (found.start, -found.stop)):
            nearest = bisect_right(ends, found.start)
            if nearest < len(placeholders) and placeholders[nearest][0] < found.stop:
                continue
            if not secrets or secrets[-1].stop <= found.start:
                secrets.append(found)
            elif secrets[-1].stop < found.stop:
                secrets[-1] = secrets[-1]._replace(stop=found.stop, label=fingerprint(secrets[-1].label + found.label))
        return secrets


def _read(file: Path) -> bytes:
    """Follows links, since `.env` is often one. Skips pipes, which would block."""
    try:
        if not file.is_file():
            return b""
        with file.open("rb") as stream:
            return stream.read(MAX_SECRET_FILE_BYTES)
    except OSError:
        return b""


def _could_be_a_word(value: str) -> bool:
    if len(value) < 6:
        return True
    if value.isdigit():
        return len(value) < 10
    return len(value) < 16 and re.fullmatch(r"[A-Za-z][a-z _.-]*|[A-Z_]+", value) is not None


def _written_forms(value: str) -> list[str]:
    """The value as programs print it: plain, in a URL, in JSON, in HTML or in Base64."""
    data = value.encode("utf-8", "replace")
    forms = [value, quote(data, safe=""), json.dumps(value)[1:-1]]
    # A browser escapes quotes only in attributes, where an older one leaves angle brackets alone.
    in_html = html.escape(value, quote=False)
    forms += [in_html, *(each.replace('"', "&quot;") for each in (in_html, value.replace("&", "&amp;")))]
    if not _could_be_a_word(unquote(value)):
        forms.append(unquote(value))
    if looks_random(value):
        forms.append(base64.b64encode(data[: len(data) // 3 * 3]).decode())
    return list(dict.fromkeys(forms))


def _unused_label(name: str, taken: set[str]) -> str:
    label = stem = re.sub(r"\W", "_", name, flags=re.ASCII)[:60] or "SECRET"
    number = 1
    while label in taken:
        number += 1
        label = f"{stem}_{number}"
    taken.add(label)
    return label


def _searchable(file: File | None) -> str:
    """Binary files are searched too: a database or a compiled file can hold a key."""
    return "" if file is None else readable(file) or file.data.decode("latin-1")
