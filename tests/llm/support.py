from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from pilot.llm.decisions import schema_of
from pilot.llm.messages import Image, Message, Request
from pilot.llm.observer import Observer
from pilot.llm.providers.registry import open_model
from pilot.schema.settings import Settings


class Verdict(BaseModel):
    """Whether to keep a change."""

    keep: bool
    reason: str = ""


class Command(BaseModel):
    kind: Literal["command"] = "command"
    arguments: list[str] = Field(min_length=2, max_length=5)


class Page(BaseModel):
    kind: Literal["page"] = "page"
    title: str = Field(max_length=5000, pattern=r"^\w+$")
    status: int | None = Field(default=None, ge=100)


class Plan(BaseModel):
    """Holds what strict schemas reject: references, a tagged union, bounds and defaults."""

    first: Command = Field(description="What comes first.")
    checks: list[Annotated[Command | Page, Field(discriminator="kind")]] = []


class Environment(BaseModel):
    variables: dict[str, str]


class Read(BaseModel):
    """Read a file of the project, and return its text with the number of each line in front of it."""

    path: str


VERDICT, PLAN, ENVIRONMENT, READ = map(schema_of, (Verdict, Plan, Environment, Read))
PICTURE = Image(media_type="image/png", base64="aGk=")


@dataclass
class Recorder(Observer):
    deltas: list = field(default_factory=list)
    thoughts: list = field(default_factory=list)
    pieces: list = field(default_factory=list)
    notices: list = field(default_factory=list)
    downloads: list = field(default_factory=list)
    failures: list = field(default_factory=list)

    def text(self, delta):
        self.deltas.append(delta)

    def reasoning(self, delta):
        self.thoughts.append(delta)

    def arguments(self, call, tool, delta):
        self.pieces.append((call, tool, delta))

    def notice(self, message):
        self.notices.append(message)

    def progress(self, label, done, total):
        self.downloads.append((done, total))

    def failed(self, error, usage):
        self.failures.append((error, usage))


def model_at(server, spec="compatible:coder", **settings):
    return open_model(spec, Settings(base_url=f"{server.url}/v1", **settings))


def user(text, **fields):
    return Message(role="user", text=text, **fields)


def result(call, text, **fields):
    return Message(role="tool", answers=call.id, text=text, **fields)


def ask(*turns, **fields):
    messages = [user(turn) if isinstance(turn, str) else turn for turn in turns or ["Hello"]]
    return Request(messages=(Message(role="system", text="You build apps."), *messages), **fields)
