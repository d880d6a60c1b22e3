"""What goes to a model and what comes back, the same for every provider."""

import re
from base64 import b64encode
from collections.abc import Generator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, JsonValue

_ADDED_LATER = {"restarts", "ends_shared", "goes_on", "must_call", "overruns", "is_foreign"}
_IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        """The journal knows a request by a hash of these pairs. A later field stays out of it until it is used."""
        yield from ((name, value) for name, value in super().__iter__() if value or name not in _ADDED_LATER)


class ToolCall(_Frozen):
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be invalid."""


class Image(_Frozen):
    media_type: str
    base64: str

    @classmethod
    def of(cls, data: bytes) -> "Image":
        return cls(media_type=media_type_of(data) or "image/png", base64=b64encode(data).decode())

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


def media_type_of(data: bytes) -> str | None:
    """Going by its first bytes, if it is an image of a kind that providers take."""
    return next((kind for kind, signature in _IMAGE_SIGNATURES.items() if re.match(signature, data)), None)


class Native(_Frozen):
    """A reply in its provider's own shape, such as signed reasoning. It goes back only to the model that wrote it."""

    model: str
    items: list[JsonValue]
    restarts: bool = False
    """The reasoning of earlier replies is never sent again. A signature covers all before it, so no gap is allowed."""

    @property
    def repeats_reply(self) -> bool:
        """Whether the items are typed blocks, which are sent in place of the message's text and calls."""
        return any(isinstance(item, dict) and "type" in item for item in self.items)

    def dropped(self) -> "Native":
        return Native(model=self.model, items=[], restarts=True)


class Message(_Frozen):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    answers: str | None = None
    """In a tool message, the id of the call that it answers."""
    is_error: bool = False
    native: Native | None = None
    ends_shared: bool = False
    """In a system or user message: other requests begin with everything up to here, so it is worth caching."""


class Schema(_Frozen):
    """A named JSON schema: the shape of a decision, or the arguments of a tool."""

    name: str
    description: str = ""
    shape: dict[str, JsonValue]
    is_foreign: bool = False
    """Another program's, made `portable`. It is never strict, which would force a value on each optional field."""


class Request(_Frozen):
    messages: tuple[Message, ...]
    decision: Schema | None = None
    tools: tuple[Schema, ...] = ()
    max_output_tokens: int = 4096
    temperature: float | None = None
    """A wish: it is left out where the endpoint takes none."""
    opening: str = ""
    """Text that the reply should start with. A wish too: only an engine that can constrain its output grants it."""
    stop: tuple[str, ...] = ()
    """Text after which nothing more is needed. Also a wish."""
    goes_on: bool = False
    """The next request will begin with all of this one, so its tail is worth caching too."""
    must_call: str = ""
    """The tool that the reply should call. A wish: it is granted only where it costs neither cache nor reasoning."""
    overruns: int = 0
    """How many replies to this prompt have met the token limit. The next gets more room and less reasoning."""


class Usage(_Frozen):
    """Tokens. Cache reads and writes are parts of `input`, and `reasoning` is a part of `output`."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0


class Reply(_Frozen):
    message: Message
    stop: Literal["done", "length", "cut", "refused", "invalid"]
    """Only "done" is whole. "length" met the token limit, "cut" lost its stream, "invalid" broke the schema."""
    usage: Usage = Usage()
    reasoning: str = ""
    raw: str = ""
    """The text as it arrived, where that differs from `message.text`."""
