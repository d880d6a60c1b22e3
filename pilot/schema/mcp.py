"""MCP servers: how one is defined, what it offers, and what a call returns."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, JsonValue, PositiveFloat, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from pilot.base.data import Data


class Definition(Data):
    """As it was written: `${NAME}` is filled in only when the server starts."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    type: Literal["stdio", "http", "streamable-http", "sse"] | None = None
    tools: tuple[str, ...] = ("*",)
    """Patterns for the tools that agents are offered."""
    allow: tuple[str, ...] = ()
    """Patterns for the tools that are called without a question. Only the user's own settings can give them."""
    start_timeout: PositiveFloat = 30
    timeout: PositiveFloat = 120
    disabled: bool = False

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url) and not self.disabled:
            raise _fault("Give either `command` or `url`")
        if self.url and (self.args or self.env or self.cwd):
            raise _fault("`args`, `env` and `cwd` go with `command`, not with `url`")
        if self.command and self.headers:
            raise _fault("`headers` go with `url`, not with `command`")
        return self


def read_definition(name: str, written: object) -> Definition:
    """Raises a ValueError that quotes no value, since a value may be a secret."""
    if not re.fullmatch(r"[\w.@/ -]{1,64}", name):
        raise _fault(f"The server's name {name[:70]!r} must be of letters, digits and hyphens, and 64 at most")
    if not isinstance(written, dict | Definition):
        raise _fault(f"The server `{name}` must be a table with `command` or `url`")
    try:
        return Definition.model_validate(written)
    except ValidationError as error:
        first = error.errors()[0]
        key = f", `{first['loc'][0]}`" if first["loc"] else ""
        is_unknown = first["type"] == "extra_forbidden"
        why = f"There is no such key. There are: {', '.join(Definition.model_fields)}" if is_unknown else first["msg"]
        raise _fault(f"The server `{name}`{key}: {why}") from None


def _read_all(table: object) -> object:
    return {name: read_definition(name, each) for name, each in table.items()} if isinstance(table, dict) else table


def _fault(text: str) -> PydanticCustomError:
    return PydanticCustomError("mcp", "{text}", {"text": text})


Definitions = Annotated[dict[str, Definition], BeforeValidator(_read_all)]


class ServerTool(Data):
    server: str
    name: str
    description: str = ""
    shape: dict[str, JsonValue]


class Listing(Data):
    server: str
    tools: tuple[ServerTool, ...] = ()
    failure: str = ""
    """Why it did not start."""
    may_recover: bool = False
    """Whether another start might do better, with the set-up as it is."""


class ToolResult(Data):
    text: str
    failed: bool = False
    pictures: tuple[str, ...] = ()
    """The names under which its images are stored."""
