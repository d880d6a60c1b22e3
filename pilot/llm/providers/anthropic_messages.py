"""Anthropic's Messages API."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, cast

from pilot.llm.adapter import Arrival, Feature, Features, Stop
from pilot.llm.fallbacks import schemas
from pilot.llm.fallbacks.emulation import arguments_object
from pilot.llm.messages import Message, Native, Reply, Request, Schema, ToolCall, Usage
from pilot.llm.observer import Observer
from pilot.llm.providers.remote import RemoteAdapter

if TYPE_CHECKING:
    import anthropic

    from pilot.llm.providers.transport import Watchdog

Json = dict[str, Any]

_STOPS: dict[str, Stop] = {
    "end_turn": "done",
    "stop_sequence": "done",
    "tool_use": "done",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "cut",
    "refusal": "refused",
    "schema_enforcement_failed": "invalid",
}
_CACHE = {"type": "ephemeral"}
_MOST_STRICT_TOOLS = 20
_SMALLEST_CLAUDE_WINDOW = 200_000


class MessagesAdapter(RemoteAdapter):
    faithful = True
    lacks = frozenset({Feature.JSON_MODE, Feature.TEMPERATURE, Feature.STREAM_USAGE, Feature.MAX_TOKENS})

    def window(self) -> int | None:
        return self._window

    def lacks_for(self, request: Request) -> Features:
        inexpressible = request.decision and schemas.strict(request.decision) is None
        return self.lacks | {Feature.SCHEMA} if inexpressible else self.lacks

    def stream(self, request: Request, lacking: Features, observer: Observer) -> Reply:
        import anthropic

        from pilot.llm.providers.transport import attempt, require_stream

        arrival = _MessageArrival(observer)
        with attempt(anthropic, self.endpoint, arrival) as watchdog:
            events = self._client.messages.create(stream=True, **self._body(request, lacking))
            with watchdog.watching(events.response):
                require_stream(events.response)
                for event in events:
                    arrival.take(event.to_dict(warnings=False), watchdog)
        return arrival.finish(self.name)

    @cached_property
    def _window(self) -> int | None:
        import anthropic

        try:
            described = self._client.models.retrieve(self.model, timeout=self.endpoint.settings.connect_timeout)
        except (anthropic.APIError, ValueError):
            described = None
        stated = getattr(described, "max_input_tokens", None)
        return stated or (_SMALLEST_CLAUDE_WINDOW if "claude" in self.model else None)

    @cached_property
    def _client(self) -> "anthropic.Anthropic":
        import anthropic

        key = self.endpoint.key or "none"  # Left empty, it would be taken from the environment or a profile.
        headers: Json = {}
        if not self.endpoint.is_home:
            ambient = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
            headers = {line.partition(":")[0].strip(): anthropic.omit for line in ambient}
            headers["Authorization"] = f"Bearer {key}"
        return anthropic.Anthropic(
            api_key=key,
            base_url=self.endpoint.address,
            default_headers=cast("Mapping[str, str]", headers | self.endpoint.headers),
            timeout=self.endpoint.timeout(self.endpoint.settings.first_token_timeout),
            max_retries=0,
            http_client=anthropic.DefaultHttpxClient(**self.endpoint.client_options()),
        )

    def _body(self, request: Request, lacking: Features) -> Json:
        turns = [message for message in request.messages if message.role != "system"]
        body: Json = {"model": self.model, "max_tokens": request.max_output_tokens, "messages": list(_turns(turns))}
        if request.messages[0].role == "system":
            body["system"] = [{"type": "text", "text": request.messages[0].text}]
        if Feature.CACHE_HINTS not in lacking:
            # One mark follows the conversation's end; the other serves the same agent's next conversation.
            body["cache_control"] = _CACHE
            for block in body.get("system", []):
                block["cache_control"] = _CACHE
        if request.tools:
            strict = Feature.STRICT_TOOLS not in lacking and len(request.tools) <= _MOST_STRICT_TOOLS
            body["tools"] = [_tool(tool, strict=strict) for tool in request.tools]
        output: Json = {} if Feature.EFFORT in lacking else {"effort": self.effort}
        if request.decision and Feature.SCHEMA not in lacking:
            described = {"description": request.decision.description} if request.decision.description else {}
            output["format"] = {"type": "json_schema", "schema": described | (schemas.strict(request.decision) or {})}
        return body | ({"output_config": output} if output else {})


def _tool(tool: Schema, *, strict: bool) -> Json:
    shape = schemas.strict(tool) if strict else None
    declared = {"name": tool.name, "description": tool.description, "input_schema": shape or schemas.plain(tool)}
    return declared | ({"strict": True} if shape else {})


def _turns(messages: list[Message]) -> Iterator[Json]:
    """Tool results, and whatever the user says after them, are one user turn."""
    for from_model, group in groupby(messages, key=lambda message: message.role == "assistant"):
        blocks = [block for message in group for block in _blocks(message)]
        yield {"role": "assistant" if from_model else "user", "content": blocks}


def _blocks(message: Message) -> list[Any]:
    if message.native:
        return message.native.items
    blocks: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}}
        for image in message.images
    ]
    if message.text.strip():
        blocks.append({"type": "text", "text": message.text})
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": _call_id(message.answers or ""), "is_error": message.is_error}
        return [result | {"content": blocks or [{"type": "text", "text": "(empty)"}]}]
    return blocks + [
        {"type": "tool_use", "id": _call_id(call.id), "name": call.name or "unnamed", "input": arguments_object(call)}
        for call in message.tool_calls
    ]


def _call_id(call_id: str) -> str:
    """After a switch of models, the history holds another provider's ids."""
    return re.sub("[^A-Za-z0-9_-]", "_", call_id)


@dataclass
class _MessageArrival(Arrival):
    blocks: dict[int, Json] = field(default_factory=dict)
    arguments: dict[int, str] = field(default_factory=dict)
    counts: Json = field(default_factory=dict)

    def take(self, event: Json, watchdog: "Watchdog") -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self.blocks[event["index"]] = event["content_block"]
                self.write(event["content_block"].get("text"))
                watchdog.thinking()
            case "content_block_delta":
                self._extend(event["index"], event["delta"])
                watchdog.heard()
                if event["delta"]["type"] != "text_delta":
                    watchdog.thinking()  # Thinking may be summarised, and a tool's argument is held until complete.
            case "message_delta":
                self._count(event.get("usage"))
                self.stop = _STOPS.get(event["delta"].get("stop_reason"), "cut")

    def finish(self, model_name: str) -> Reply:
        for index, block in self.blocks.items():
            if block["type"] == "tool_use":
                written = self.arguments.get(index) or json.dumps(block.get("input") or {})
                self.calls.append(ToolCall(id=block["id"], name=block["name"], arguments=written))
                block["input"] = arguments_object(self.calls[-1])
        if any(block["type"] in ("thinking", "redacted_thinking") for block in self.blocks.values()):
            kept: list[Any] = [block for block in self.blocks.values() if block.get("text", "-").strip()]
            self.native = Native(model=model_name, items=kept)
        return self.reply()

    def _extend(self, index: int, delta: Json) -> None:
        block = self.blocks.setdefault(index, {"type": "text"})
        for name in ("text", "thinking", "signature"):
            if name in delta:
                block[name] = (block.get(name) or "") + delta[name]
        self.write(delta.get("text"))
        self.reasoning += delta.get("thinking", "")
        self.arguments[index] = self.arguments.get(index, "") + delta.get("partial_json", "")

    def _count(self, usage: Json | None) -> None:
        """Counts are cumulative, and a later event may leave some out."""
        self.counts |= {name: value for name, value in (usage or {}).items() if value}
        read, written = self.counts.get("cache_read_input_tokens", 0), self.counts.get("cache_creation_input_tokens", 0)
        self.usage = Usage(
            input=self.counts.get("input_tokens", 0) + read + written,
            cache_read=read,
            cache_write=written,
            output=self.counts.get("output_tokens", 0),
            reasoning=self.counts.get("output_tokens_details", {}).get("thinking_tokens") or 0,
        )
