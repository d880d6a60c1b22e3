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
from pilot.llm.providers.caching import EPHEMERAL, caches_tail, with_claude_marks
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
_SMALLEST_CLAUDE_WINDOW = 200_000


class MessagesAdapter(RemoteAdapter):
    faithful = True
    schema_use = "shown"
    # Forcing a tool is refused by models that think, and voids the cached messages of the others.
    lacks = frozenset(
        {Feature.JSON_MODE, Feature.TEMPERATURE, Feature.STREAM_USAGE, Feature.MAX_TOKENS, Feature.FORCED_TOOL}
    )

    def window(self) -> int | None:
        stated = getattr(self._description, "max_input_tokens", None)
        return stated or (_SMALLEST_CLAUDE_WINDOW if "claude" in self.model else None)

    def output_limit(self) -> int | None:
        return getattr(self._description, "max_tokens", None)

    def lacks_for(self, request: Request) -> Features:
        lacks = super().lacks_for(request)
        is_beyond = request.decision and not schemas.enforced_by_claude([request.decision])
        return lacks | {Feature.SCHEMA} if is_beyond else lacks

    def stream(self, request: Request, lacking: Features, observer: Observer) -> Reply:
        import anthropic

        from pilot.llm.providers.transport import attempt, require_stream

        arrival = _MessageArrival(observer)
        with attempt(anthropic, self.endpoint, arrival, request.max_output_tokens) as watchdog:
            events = self._client.messages.create(stream=True, timeout=watchdog.timeout, **self._body(request, lacking))
            with watchdog.watching(events.response):
                require_stream(events.response)
                for event in events:
                    arrival.take(event.to_dict(warnings=False), watchdog)
        return arrival.finish(self.name)

    @cached_property
    def _description(self) -> "anthropic.types.ModelInfo | None":
        import anthropic

        try:
            return self._client.models.retrieve(self.model, timeout=self.endpoint.settings.connect_timeout)
        except (anthropic.APIError, ValueError):
            return None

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
            max_retries=0,
            http_client=anthropic.DefaultHttpxClient(**self.endpoint.client_options()),
        )

    def _body(self, request: Request, lacking: Features) -> Json:
        request = with_claude_marks(request, wanted=Feature.CACHE_HINTS not in lacking)
        turns = [message for message in request.messages if message.role != "system"]
        body: Json = {"model": self.model, "max_tokens": request.max_output_tokens, "messages": list(_turns(turns))}
        if request.messages[0].role == "system":
            body["system"] = _marked_blocks(request.messages[0])
        if Feature.CACHE_HINTS not in lacking and caches_tail(request):
            body["cache_control"] = EPHEMERAL
        decisions = [request.decision] if request.decision and Feature.SCHEMA not in lacking else []
        if request.tools:
            enforced = schemas.enforced_by_claude([*decisions, *request.tools])
            can_be_strict = Feature.STRICT_TOOLS not in lacking
            body["tools"] = [_tool(tool, strict=can_be_strict and tool in enforced) for tool in request.tools]
        output: Json = {} if Feature.EFFORT in lacking else {"effort": self.effort_for(request)}
        for decision in decisions:
            shape = schemas.described(decision) | (schemas.strict(decision) or {})
            output["format"] = {"type": "json_schema", "schema": shape}
        return body | ({"output_config": output} if output else {})


def _tool(tool: Schema, *, strict: bool) -> Json:
    shape = schemas.strict(tool) if strict else None
    declared = {"name": tool.name, **schemas.described(tool), "input_schema": shape or schemas.plain(tool)}
    return declared | ({"strict": True} if shape else {})


def _turns(messages: list[Message]) -> Iterator[Json]:
    """Tool results, and whatever the user says after them, are one user turn."""
    for from_model, group in groupby(messages, key=lambda message: message.role == "assistant"):
        blocks = [block for message in group for block in _marked_blocks(message)]
        yield {"role": "assistant" if from_model else "user", "content": blocks}


def _marked_blocks(message: Message) -> list[Any]:
    blocks = _blocks(message)
    if message.ends_shared and message.role != "assistant":
        blocks[-1]["cache_control"] = EPHEMERAL
    return blocks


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
        self.think(delta.get("thinking"))
        if piece := delta.get("partial_json"):
            self.arguments[index] = self.arguments.get(index, "") + piece
            earlier_calls = sum(each["type"] == "tool_use" for at, each in self.blocks.items() if at < index)
            self.observer.arguments(earlier_calls, block.get("name", ""), piece)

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
