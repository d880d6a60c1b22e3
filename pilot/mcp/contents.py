"""What a server sends, made fit for a prompt and for the record: redacted first, and then bounded."""

import base64
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from pilot.base.data import to_json
from pilot.base.text import one_line
from pilot.llm.fallbacks.foreign import portable
from pilot.llm.messages import media_type_of
from pilot.schema.mcp import ServerTool

if TYPE_CHECKING:
    from mcp import types

Redact = Callable[[str], str]

_RESULT_CHARACTERS = 20_000
_DESCRIPTION_CHARACTERS = 1500
_NAME_CHARACTERS = 128
_LONGEST_SECRET = 10_000
_MOST_IMAGES = 3
# What the strictest provider takes.
_IMAGE_BYTES, _IMAGE_PIXELS = 3_750_000, 8000


class Returned(NamedTuple):
    text: str
    failed: bool = False
    images: tuple[bytes, ...] = ()


def tool_of(server: str, tool: "types.Tool", redact: Redact) -> ServerTool | None:
    """None for a tool whose name could not be shown as it is."""
    name = tool.name
    if not (0 < len(name) <= _NAME_CHARACTERS and name.isprintable() and redact(name) == name):
        return None

    def clean(text: str) -> str:
        # Format characters are invisible to the user, and not to a model.
        kept = text[: _DESCRIPTION_CHARACTERS + _LONGEST_SECRET]
        return redact("".join(each for each in kept if each.isspace() or unicodedata.category(each)[0] != "C"))

    description = one_line(clean(tool.description or tool.title or ""), _DESCRIPTION_CHARACTERS)
    return ServerTool(server=server, name=name, description=description, shape=portable(tool.input_schema, clean))


def returned_by(result: "types.CallToolResult", redact: Redact) -> Returned:
    texts: list[str] = []
    images: list[bytes] = []
    for block in result.content:
        content = _content_of(block)
        if isinstance(content, str):
            texts.append(content)
        elif len(images) < _MOST_IMAGES:
            images.append(content)
        else:
            texts.append("[Left out: a further image]")
    # A server that gives both is meant to say the same twice.
    if result.structured_content is not None and all(block.type != "text" for block in result.content):
        texts.append(to_json(result.structured_content))
    return Returned(bounded("\n".join(texts), redact), bool(result.is_error), tuple(images))


def bounded(text: str, redact: Redact, characters: int = _RESULT_CHARACTERS) -> str:
    """The cut comes after the redaction, which would not know half a secret."""
    safe = redact(text[: characters + _LONGEST_SECRET])
    if len(text) <= characters + _LONGEST_SECRET and len(safe) <= characters:
        return safe
    return f"{safe[:characters]}\n[… cut here, of {len(text):,} characters]"


def _content_of(block: "types.ContentBlock") -> str | bytes:
    """Text, or an image."""
    if block.type == "resource_link":
        return f"[A link to {block.name}: {block.uri}]"
    part: Any = block.resource if block.type == "resource" else block
    if hasattr(part, "text"):
        return str(part.text)
    kind = part.mime_type or "data"
    with suppress(ValueError):
        data = base64.b64decode(part.blob if block.type == "resource" else part.data)
        if _is_fit_image(data):
            return data
        if kind.startswith("text/"):
            return data.decode(errors="replace")
    return f"[Left out: {kind} that is too large or cannot be shown]"


def _is_fit_image(data: bytes) -> bool:
    """A provider rejects the whole request for one image that it cannot take."""
    kind = media_type_of(data)
    longest_side = max(int.from_bytes(data[16:20]), int.from_bytes(data[20:24])) if kind == "image/png" else 0
    return kind is not None and len(data) <= _IMAGE_BYTES and longest_side <= _IMAGE_PIXELS
