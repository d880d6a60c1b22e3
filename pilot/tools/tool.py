"""A tool is a value: a schema for the model, and a function that carries a call out."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import create_model

from pilot.base.data import Data
from pilot.context.context import Context
from pilot.llm.decisions import parse_decision, schema_of
from pilot.llm.messages import Schema
from pilot.schema.state import State
from pilot.tools.draft import Draft


@dataclass
class ToolContext:
    """An agent at work. Its tools read and change this."""

    context: Context
    state: State
    draft: Draft
    done: bool = False
    """Set by a tool that ends the agent's work."""
    refused_in_turn: bool = False
    is_last_turn: bool = False
    failed_on: list[str] = field(default_factory=list)
    """The versions of the draft on which the model has seen checks fail."""
    pictures: list[str] = field(default_factory=list)
    """Stored screenshots that go with the result of the call at hand."""
    scripts: dict[str, str] = field(default_factory=dict)
    """What it has done in the app, by name, for a later script to `use`."""
    landmarks: set[str] = field(default_factory=set)
    """The headers, menus and footers that it has been shown. Most pages repeat them."""
    is_outsider: bool = False
    """Whether it may see only what a user of the app would."""

    def settle(self, change: Callable[[State], State]) -> None:
        """Keep a decision of the user's, also for a role that hands on no state. `change` must bear repeating."""
        self.state = change(self.state)
        self.context.settled.append(change)


@dataclass(frozen=True)
class Tool:
    schema: Schema = field(hash=False)
    read: Callable[[str], dict[str, Any]]
    """From a call's JSON to its arguments. Like `use`, it raises Refused in words that the model can act on."""
    use: Callable[..., str]
    """Takes a `ToolContext` and the arguments, and returns the result for the model."""

    @property
    def name(self) -> str:
        return self.schema.name


def tool(function: Callable[..., str]) -> Tool:
    """The model sees the function's name, its docstring, and its parameters after the first."""
    _, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters}
    shape = create_model(function.__name__.title().replace("_", ""), __base__=Data, __doc__=function.__doc__, **fields)

    def read(text: str) -> dict[str, Any]:
        return {name: value for name, value in parse_decision(text or "{}", shape) if value != fields[name][1]}

    return Tool(schema_of(shape).model_copy(update={"name": function.__name__}), read, function)
