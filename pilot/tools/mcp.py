"""The tools of MCP servers, as an agent gets them. Those that would crowd out the work are looked up on demand."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pilot.base.data import digest, to_json
from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.base.text import one_line
from pilot.context.context import Context
from pilot.llm.jsontext import read_json
from pilot.llm.messages import Schema
from pilot.llm.tokens import estimate_tokens, schema_text
from pilot.schema.mcp import Listing, ServerTool
from pilot.tools.tool import Tool, ToolContext, tool

_MOST_TOKENS, _SHARE_OF_WINDOW, _MOST_DECLARED = 6000, 16, 40
_MOST_FOUND, _FOUND_CHARACTERS, _NAMES_CHARACTERS = 5, 12_000, 900
_LONGEST_NAME = 64
_PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")  # Anthropic's rule.


def mcp_tools(context: Context) -> tuple[Tool, ...]:
    """The same for every role with the same model, so that the team's list stays cached."""
    if context.profile.name == "small" or not (listings := context.mcp.listings):
        return ()
    declared = _declared(listings, min(_MOST_TOKENS, context.models.window // _SHARE_OF_WINDOW))
    tools = tuple(Tool(_schema(each, name), _read, partial(_use, each)) for name, each in declared.items())
    shown = {(each.server, each.name) for each in declared.values()}
    rest = [each.but(tools=[one for one in each.tools if (one.server, one.name) not in shown]) for each in listings]
    if not (rest := [each for each in rest if each.tools or each.may_recover]):
        return tools
    names = partial(one_line, characters=max(_NAMES_CHARACTERS // len(rest), 2))
    servers = [(each, names(", ".join(one.name for one in each.tools))) for each in rest]
    schema = find_mcp_tools.schema.model_copy(update={"description": render("mcp/find_tools", servers=servers)})
    return (*tools, replace(find_mcp_tools, schema=schema), replace(call_mcp_tool, read=_read_call))


def _declared(listings: Sequence[Listing], room: int) -> dict[str, ServerTool]:
    """Whole servers, the smallest first, for as long as they fit."""
    declared: dict[str, ServerTool] = {}
    for tools in sorted((list(filter(_can_be_declared, each.tools)) for each in listings), key=_size):
        if _size(tools) <= room and len(declared) + len(tools) <= _MOST_DECLARED:
            room -= _size(tools)
            for each in tools:
                declared[_name(each, taken=declared)] = each
    return declared


def _can_be_declared(each: ServerTool) -> bool:
    properties = each.shape.get("properties")
    return isinstance(properties, dict) and all(map(_PARAMETER_NAME.fullmatch, properties))


def _size(tools: Sequence[ServerTool]) -> int:
    return estimate_tokens(schema_text(_schema(each, _name(each, taken={})) for each in tools))


def _name(each: ServerTool, taken: dict[str, ServerTool]) -> str:
    """None of Pilot's own tools has this prefix."""
    name = re.sub("[^A-Za-z0-9_-]", "_", f"mcp_{each.server}_{each.name}")
    if len(name) <= _LONGEST_NAME and name not in taken:
        return name
    return f"{name[: _LONGEST_NAME - 9]}_{digest(to_json([each.server, each.name]))[:8]}"


def _schema(each: ServerTool, name: str) -> Schema:
    return Schema(name=name, description=each.description, shape=each.shape, is_foreign=True)


def _read(text: str) -> dict[str, Any]:
    """The arguments stay one text, since their names may be anything."""
    return {"arguments": text}


def _use(each: ServerTool, agent: ToolContext, arguments: str) -> str:
    result = agent.context.mcp.call(each, _parsed(arguments, each))
    agent.pictures, text = list(result.pictures), result.text
    if result.pictures:
        is_seen = agent.context.models.sees_images
        text = (text or "See the image.") if is_seen else f"{text}\n[Left out: an image, which you cannot be shown]"
    if result.failed:
        raise Refused(text.strip() or "The tool failed, and gave no reason.")
    return text.strip() or "It returned nothing."


def _parsed(arguments: str, each: ServerTool) -> dict[str, Any]:
    """Only what would waste a question is checked here. The server checks the rest."""
    found = read_json(arguments.strip() or "{}", 0)
    if not isinstance(found.value, dict):
        raise Refused(f"The arguments must be one JSON object{f', but {found.error}' if found.error else ''}.")
    required = each.shape.get("required")
    if isinstance(required, list) and (missing := [str(name) for name in required if name not in found.value]):
        raise Refused(f"Give {', '.join(missing)}. The arguments are: {to_json(each.shape)[:_FOUND_CHARACTERS]}")
    return found.value


@tool
def find_mcp_tools(agent: ToolContext, server: str, query: str) -> str:
    """Its description names the servers, and so is rendered."""
    tools, words = _tools_of(server, agent.context), set(re.findall(r"[^\W_]+", query.lower()))

    def score(each: ServerTool) -> int:
        name, description = each.name.lower(), each.description.lower()
        return 100 * (name in query.lower().split()) + sum(3 * (word in name) + (word in description) for word in words)

    best = sorted(filter(score, tools), key=score, reverse=True)[:_MOST_FOUND]
    share = _FOUND_CHARACTERS // max(len(best), 1)
    found = [(each, one_line(to_json(each.shape), share if n else _FOUND_CHARACTERS)) for n, each in enumerate(best)]
    names = "" if best else one_line(", ".join(each.name for each in tools), _FOUND_CHARACTERS)
    return render("mcp/found", found=found, names=names)


@tool
def call_mcp_tool(agent: ToolContext, tool: str, server: str, arguments: str) -> str:
    """Call a tool that find_mcp_tools showed. `arguments` is a JSON object."""
    found = next((each for each in _tools_of(server, agent.context) if each.name == tool), None)
    if found is None:
        raise Refused(f"The server {server} has no tool {tool}. Use find_mcp_tools.")
    return _use(found, agent, arguments)


def _read_call(text: str) -> dict[str, Any]:
    """Some endpoints take no open object, so the schema asks for a string. A model may write the object even so."""
    given = read_json(text, 0).value
    if isinstance(given, dict) and isinstance(inner := given.get("arguments", {}), dict):
        text = to_json(given | {"arguments": to_json(inner)})
    return call_mcp_tool.read(text)


def _tools_of(server: str, context: Context) -> tuple[ServerTool, ...]:
    listings = {each.server: each for each in context.mcp.listings}
    if server not in listings:
        raise Refused(f"There is no server {server}. There are: {', '.join(listings)}.")
    listing = context.mcp.list_again(server) if listings[server].failure else listings[server]
    if listing.failure:
        raise Refused(f"The server {server} did not start. {listing.failure}")
    return listing.tools
