"""Tool calls as plain text, for endpoints that have none of their own."""

import json
import re

from pydantic import JsonValue

from pilot.base.templates import render
from pilot.llm.fallbacks.thinking import FENCED_BLOCK
from pilot.llm.jsontext import read_json
from pilot.llm.messages import Message, ToolCall

_CALL = r"(?:^```(?:xml|json)\s*|^|(?<=[.:>]))[ \t]*<tool_call>\s*(?:```\w*\s*)?(?=\{)"
_CALL_OR_BLOCK = re.compile(f"(?P<call>{_CALL})|{FENCED_BLOCK}", re.MULTILINE | re.DOTALL)
_CLOSERS = re.compile(r"(?:\s*(?:```(?!\w)|</tool_call>))*")
_NAME = re.compile(r"""["']name["']\s*:\s*["']([^"']+)""")
_BEFORE_ARGUMENTS = re.compile(r"""^.*?["']arguments["']\s*:\s*""", re.DOTALL)


def as_text(message: Message, tool_names: dict[str, str]) -> Message:
    """Rewrite a call or a result as an ordinary turn. `tool_names` maps the ids of calls to their tools."""
    if message.role == "tool":
        name = tool_names.get(message.answers or "", "")
        text = render("model/tool_result", name=name, text=message.text, is_error=message.is_error)
        return Message(role="user", text=text, images=message.images)
    if message.tool_calls:
        return Message(role="assistant", text=render("model/tool_calls", text=message.text, calls=message.tool_calls))
    return message


def read_calls(text: str) -> tuple[str, list[ToolCall]]:
    """Return the prose before the first call, and the calls, still without ids."""
    first = opening = _next_call(text, 0)
    calls = []
    while opening:
        found = read_json(text, opening.end())
        if found.error:
            written = text[opening.end() :].partition("</tool_call>")[0]
            calls.append(_unreadable_call(written))
            end = opening.end() + len(written)
        else:
            calls.append(_call(found.value))
            end = found.end
        opening = _next_call(text, closers.end() if (closers := _CLOSERS.match(text, end)) else end)
        # A model that goes on to imagine a result bases its next call on nothing.
        if opening and "<tool_result" in text[end : opening.start()]:
            break
    return (text[: first.start()].rstrip() if first else text), calls


def arguments_object(call: ToolCall) -> dict[str, JsonValue]:
    """Servers parse the calls in a conversation's history, and reject it if one is not a JSON object."""
    value = read_json(call.arguments, 0).value if call.arguments.lstrip().startswith("{") else None
    return value if isinstance(value, dict) else {}


def _next_call(text: str, start: int) -> re.Match[str] | None:
    """A call that is quoted in a code block is not made."""
    return next((match for match in _CALL_OR_BLOCK.finditer(text, start) if match["call"]), None)


def _call(value: JsonValue) -> ToolCall:
    fields = dict(value) if isinstance(value, dict) else {}
    name = str(fields.pop("name", ""))
    arguments = fields.get("arguments", fields.get("parameters", fields))
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return ToolCall(id="", name=name, arguments=written)


def _unreadable_call(written: str) -> ToolCall:
    """Hand broken arguments on, so that the model is told what is wrong with them."""
    name = _NAME.search(written)
    arguments = _BEFORE_ARGUMENTS.sub("", written).strip().removesuffix("}")
    return ToolCall(id="", name=name[1] if name else "", arguments=arguments)
