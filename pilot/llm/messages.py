"""What goes to a model and what comes back, the same for every provider."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class ToolCall(_Frozen):
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be invalid."""


class Image(_Frozen):
    media_type: str
    base64: str


class Native(_Frozen):
    """A reply in its provider's own shape, such as signed reasoning. It goes back only to the model that wrote it."""

    model: str
    items: list[JsonValue]


class Message(_Frozen):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    answers: str | None = None
    """In a tool message, the id of the call that it answers."""
    is_error: bool = False
    native: Native | None = None


class Schema(_Frozen):
    """A named JSON schema: the shape of a decision, or the arguments of a tool."""

    name: str
    description: str = ""
    shape: dict[str, JsonValue]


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
