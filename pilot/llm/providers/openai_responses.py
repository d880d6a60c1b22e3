"""OpenAI's Responses API, with nothing stored at the provider."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

from pilot.llm.adapter import Arrival, Feature, Features, Stop
from pilot.llm.fallbacks import schemas
from pilot.llm.messages import Message, Native, Reply, Request, Schema, ToolCall, Usage
from pilot.llm.observer import Observer
from pilot.llm.providers.caching import caches_tail
from pilot.llm.providers.remote import RemoteAdapter

if TYPE_CHECKING:
    import openai

    from pilot.llm.providers.transport import Watchdog

Json = dict[str, Any]

_INCOMPLETE: dict[str, Stop] = {"max_output_tokens": "length", "content_filter": "refused"}
_SMALLEST_OUTPUT_LIMIT = 16
_FIRST_WITH_BREAKPOINTS = (5, 6)


class ResponsesAdapter(RemoteAdapter):
    lacks = frozenset({Feature.STREAM_USAGE, Feature.MAX_TOKENS})

    def prepare(self, observer: Observer) -> None:
        # Local servers offer this API too, and ignore schemas in it.
        self.faithful = self.endpoint.is_home or self.model.startswith("gpt-")
        self.schema_use = "shown" if self.faithful else "unknown"

    def stream(self, request: Request, lacking: Features, observer: Observer) -> Reply:
        import openai

        from pilot.llm.providers.transport import attempt, failure_from, require_stream

        arrival = _ResponseArrival(observer)
        with attempt(openai, self.endpoint, arrival, request.max_output_tokens) as watchdog:
            events = self._client.responses.create(
                stream=True, timeout=watchdog.timeout, **self._body(request, lacking)
            )
            with watchdog.watching(events.response):
                require_stream(events.response)
                for event in events:
                    # The SDK yields these errors instead of raising them.
                    if error := arrival.take(event.to_dict(warnings=False), watchdog):
                        failure = failure_from(error, self.endpoint)
                        failure.usage = arrival.usage
                        raise failure
        return arrival.finish(self.name)

    @cached_property
    def _client(self) -> "openai.OpenAI":
        from pilot.llm.providers.openai_client import open_client

        return open_client(self.endpoint)

    @property
    def _takes_breakpoints(self) -> bool:
        """Earlier models cache by themselves, and charge nothing for it."""
        version = re.match(r"gpt-(\d)(?:\.(\d+))?(?!\d)", self.model)
        return version is not None and (int(version[1]), int(version[2] or 0)) >= _FIRST_WITH_BREAKPOINTS

    def _body(self, request: Request, lacking: Features) -> Json:
        marks = self._takes_breakpoints and Feature.CACHE_HINTS not in lacking
        body: Json = {
            "model": self.model,
            "input": list(_input(request.messages, marks=marks)),
            "max_output_tokens": max(request.max_output_tokens, _SMALLEST_OUTPUT_LIMIT),
            "store": False,
        }
        if Feature.EARLIER_REASONING not in lacking:
            body["include"] = ["reasoning.encrypted_content"]
        if Feature.CACHE_HINTS not in lacking:
            # Requests that begin alike are routed to the same cache.
            body["prompt_cache_key"] = hashlib.sha256(request.messages[0].text.encode()).hexdigest()[:32]
        if marks and not caches_tail(request):
            body["prompt_cache_options"] = {"mode": "explicit"}  # Otherwise the tail is written too.
        if request.must_call:
            body["tool_choice"] = {"type": "function", "name": request.must_call}
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if Feature.EFFORT not in lacking:
            body["reasoning"] = {"effort": self.effort_for(request)}
        if request.tools:
            strict = Feature.STRICT_TOOLS not in lacking
            body["tools"] = [{"type": "function", **_declared(t, "parameters", strict=strict)} for t in request.tools]
        if request.decision and Feature.SCHEMA not in lacking:
            declared = _declared(request.decision, "schema", strict=True)
            body["text"] = {"format": {"type": "json_schema", **declared, "name": schemas.wire_name(request.decision)}}
        elif request.decision and Feature.JSON_MODE not in lacking:
            body["text"] = {"format": {"type": "json_object"}}
        return body


def _declared(schema: Schema, key: str, *, strict: bool) -> Json:
    shape = schemas.strict(schema) if strict else None
    declared = {"name": schema.name, **schemas.described(schema)}
    return {**declared, key: shape or schemas.plain(schema), "strict": shape is not None}


def _input(messages: tuple[Message, ...], *, marks: bool) -> Iterator[Any]:
    """The user's messages in a row are the parts of one item."""
    for role, grouped in groupby(messages, key=lambda message: message.role):
        group = list(grouped)
        has_mark = marks and any(message.ends_shared for message in group)
        if role in ("system", "user") and (has_mark or len(group) > 1):
            yield {"role": role, "content": [part for message in group for part in _parts(message, marks=marks)]}
        else:
            yield from (item for message in group for item in _items(message))


def _items(message: Message) -> Iterator[Any]:
    if message.native:
        yield from message.native.items
    elif message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.answers, "output": _content(message)}
    else:
        if message.text or message.images:
            yield {"role": message.role, "content": _content(message)}
        for call in message.tool_calls:
            yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}


def _content(message: Message) -> str | list[Json]:
    return _parts(message, marks=False) if message.images else message.text


def _parts(message: Message, *, marks: bool) -> list[Json]:
    parts: list[Json] = [{"type": "input_text", "text": message.text}]
    parts += [{"type": "input_image", "detail": "auto", "image_url": image.url} for image in message.images]
    if marks and message.ends_shared:
        parts[-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return parts


@dataclass
class _ResponseArrival(Arrival):
    items: list[Json] = field(default_factory=list)
    tools_begun: list[str] = field(default_factory=list)

    def take(self, event: Json, watchdog: "Watchdog") -> Json | None:
        """Add an event, and return the error that it reports, if any."""
        kind = event.get("type", "")
        if kind.endswith(".delta"):
            watchdog.heard()
        match kind:
            case "response.output_text.delta" | "response.refusal.delta":
                self.write(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.think(event["delta"])
                watchdog.thinking()
            case "response.function_call_arguments.delta" if self.tools_begun:
                self.observer.arguments(len(self.tools_begun) - 1, self.tools_begun[-1], event["delta"])
            case "response.output_item.added":
                if event["item"].get("type") == "function_call":
                    self.tools_begun.append(event["item"].get("name", ""))
                watchdog.thinking()
            case "response.output_item.done":
                self.items.append(event["item"])
                watchdog.thinking()
            case "response.completed" | "response.incomplete":
                self._end(event["response"], completed=kind == "response.completed")
            case "response.failed":
                self._count(event["response"].get("usage") or {})
                return event["response"].get("error") or {"message": "the response failed"}
            case "error":
                return event
        return None

    def finish(self, model_name: str) -> Reply:
        self.calls = [
            ToolCall(id=item.get("call_id") or "", name=item["name"], arguments=item.get("arguments") or "")
            for item in self.items
            if item["type"] == "function_call"
        ]
        messages = [item for item in self.items if item["type"] == "message"]
        final = [item for item in messages if item.get("phase") != "commentary"]
        parts = [part for item in (messages if self.calls else final or messages) for part in item.get("content") or []]
        if self.stop == "done" and parts:
            self.text = "\n\n".join(part.get("text") or part.get("refusal") or "" for part in parts)
        if any(part.get("type") == "refusal" for part in parts):
            self.stop = "refused"
        # Without its encrypted content, a reasoning item refers to something that was never stored.
        reasoning = [item for item in self.items if item["type"] == "reasoning"]
        if (reasoning or any(m.get("phase") for m in messages)) and all(r.get("encrypted_content") for r in reasoning):
            self.native = Native(model=model_name, items=list(self.items))
        return self.reply()

    def _end(self, response: Json, *, completed: bool) -> None:
        self.items = self.items or response.get("output") or []
        self._count(response.get("usage") or {})
        reason = (response.get("incomplete_details") or {}).get("reason", "")
        self.stop = "done" if completed and not reason else _INCOMPLETE.get(reason, "cut")

    def _count(self, usage: Json) -> None:
        cached = usage.get("input_tokens_details") or {}
        self.usage = Usage(
            input=usage.get("input_tokens") or 0,
            cache_read=cached.get("cached_tokens") or 0,
            cache_write=cached.get("cache_write_tokens") or 0,
            output=usage.get("output_tokens") or 0,
            reasoning=(usage.get("output_tokens_details") or {}).get("reasoning_tokens") or 0,
        )
