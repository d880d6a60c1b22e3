"""The contract between `Model` and the code that speaks one API."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

from pilot.llm.messages import Message, Native, Reply, Request, ToolCall, Usage
from pilot.llm.observer import Observer

Stop = Literal["done", "length", "cut", "refused", "invalid"]


class Feature(Enum):
    """A part of a request that an endpoint may lack. The values read well in a notice."""

    SCHEMA = "JSON schemas"
    JSON_MODE = "JSON mode"
    TOOLS = "native tools"
    STRICT_TOOLS = "strict tool schemas"
    FORCED_TOOL = "a forced tool call"
    IMAGES = "images"
    SYSTEM_ROLE = "system messages"
    TEMPERATURE = "a temperature"
    EFFORT = "a reasoning effort"
    EARLIER_REASONING = "its earlier reasoning"
    CACHE_HINTS = "cache hints"
    STREAM_USAGE = "stream_options"
    MAX_TOKENS = "max_tokens"


Features = frozenset[Feature]


@dataclass(eq=False)
class Failure(Exception):
    """One attempt failed. Adapters only report it; `Model` decides what follows."""

    message: str
    """In the endpoint's words, already scrubbed of keys."""
    kind: Literal["answered", "unreachable", "dropped", "silent"] = "answered"
    status: int | None = None
    """None for an error in mid-stream that names no status."""
    code: str = ""
    retry_after: float | None = None
    window: int | None = None
    usage: Usage = field(default_factory=Usage)

    def __str__(self) -> str:
        return f"{self.status}: {self.message}" if self.status else self.message


class Adapter(ABC):
    place: str
    """Where the model runs, in words for an error message."""
    key_remedy = ""
    model_remedy = "Check the name after the colon in --model."
    concurrent = True
    in_process = False
    faithful = False
    """The endpoint never drops or truncates anything without an error."""
    schema_use: Literal["shown", "grammar", "unknown"] = "unknown"
    """Whether a decision's schema is shown to the model, or only constrains it. `prepare` may find out."""
    lacks: Features = frozenset()
    """What is known to be missing without trying. `prepare` may add to it."""

    def window(self) -> int | None:
        """The context window as the endpoint states it."""
        return None

    def output_limit(self) -> int | None:
        """The longest reply as the endpoint states it."""
        return None

    def chosen_model(self) -> str | None:
        """The name of the model that a server runs when none is named."""
        return None

    def prepare(self, observer: Observer) -> None:  # noqa: B027
        """Do whatever must precede a call. It is run before each one, under a lock."""

    def lacks_for(self, request: Request) -> Features:
        return self.lacks

    @abstractmethod
    def stream(self, request: Request, lacking: Features, observer: Observer) -> Reply:
        """Make one attempt, or raise `Failure`."""


@dataclass
class Arrival:
    """A reply while it streams. It counts as cut until the endpoint says otherwise."""

    observer: Observer
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    native: Native | None = None
    usage: Usage = field(default_factory=Usage)
    stop: Stop = "cut"

    def write(self, delta: str | None) -> None:
        if delta:
            self.text += delta
            self.observer.text(delta)

    def think(self, delta: str | None) -> None:
        if delta:
            self.reasoning += delta
            self.observer.reasoning(delta)

    def reply(self) -> Reply:
        message = Message(role="assistant", text=self.text, tool_calls=tuple(self.calls), native=self.native)
        return Reply(message=message, stop=self.stop, usage=self.usage, reasoning=self.reasoning)
