"""Reads and sets variables in `.env` content."""

import io
import re

from dotenv.parser import Binding, parse_stream

from pilot.base.errors import Refused
from pilot.files.text import Text, as_unknown, decode_leniently, end_of, split_lines

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ASSIGNMENT = re.compile(
    r"""(\s*(?:export[ \t]+)?[^=]+=[ \t]*)(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<=[ \t])(?=#)|[^\r\n]*?)"""
    r"([ \t]+#[^\r\n]*|(?<=[ \t'\"])#[^\r\n]*|[ \t]*)(\r\n|\n|\r|)",
    re.DOTALL,
)


def variables(env_file: bytes) -> dict[str, str]:
    """The values as written: `${OTHER}` is not expanded. The last of a name wins."""
    return dict(assignments(env_file))


def variable_names(env_file: bytes) -> list[str]:
    return list(variables(env_file))


def assignments(env_file: bytes) -> list[tuple[str, str]]:
    bindings = _bindings(_decoded(env_file).content)
    return [(each.key, each.value) for each in bindings if each.key and each.value is not None]


def with_variable(env_file: bytes | None, name: str, value: str) -> bytes:
    """Sets `name` wherever it is assigned, or else on a new last line. All other bytes stay."""
    if not _NAME.fullmatch(name):
        raise Refused(f"{name!r} is not a variable's name. Use letters, digits and underscores, as in API_KEY.")
    text = _decoded(env_file or b"")
    quoted = _quoted(name, value)
    parts = []
    was_assigned = False
    for binding in _bindings(text.content):
        source = binding.original.string
        if binding.key == name and (match := _ASSIGNMENT.fullmatch(source)):
            gap = " " if match[2].startswith("#") else ""
            source = match[1] + quoted + gap + match[2] + match[3]
            was_assigned = True
        parts.append(source)
    content = "".join(parts)
    if not was_assigned:
        end = next(map(end_of, split_lines(content)), "") or "\n"
        content += f"{end if content and not end_of(content) else ''}{name}={quoted}{end}"
    result = text.encode(content)
    if variables(result) != {**variables(env_file or b""), name: value}:
        raise Refused(f"{name} cannot be set, because the .env file has an unclosed quote. Ask the user to fix it.")
    return result


def _decoded(env_file: bytes) -> Text:
    return decode_leniently(env_file) or as_unknown(env_file)


def _bindings(content: str) -> list[Binding]:
    return list(parse_stream(io.StringIO(content, newline="")))


def _quoted(name: str, value: str) -> str:
    """Loaders and shells disagree about escapes, so this uses the plainest form that holds the value."""
    if re.fullmatch(r"[\w@%+=:,./-]*", value, re.ASCII):
        return value
    if not re.search(r"['\r\n\0]|\\\\|\\$", value):
        return f"'{value}'"
    if re.search(r"[$`\0]", value):
        raise Refused(f"No quoting of this value of {name} is safe for every loader. Ask the user to add it to .env.")
    escapes: dict[str, str | int | None] = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    return f'"{value.translate(str.maketrans(escapes))}"'
