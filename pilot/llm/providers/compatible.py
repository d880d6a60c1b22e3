"""Chat Completions, as nearly every server speaks it."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

from pilot.llm.adapter import Arrival, Failure, Feature, Features, Stop
from pilot.llm.fallbacks import schemas
from pilot.llm.fallbacks.emulation import arguments_object
from pilot.llm.fallbacks.failures import is_malformed
from pilot.llm.fallbacks.shaping import alternating
from pilot.llm.messages import Message, Native, Reply, Request, Schema, ToolCall, Usage
from pilot.llm.observer import Observer
from pilot.llm.presets import PRESETS
from pilot.llm.providers.caching import EPHEMERAL, caches_tail, with_claude_marks
from pilot.llm.providers.remote import RemoteAdapter
from pilot.llm.providers.servers import ServerFacts, facts_about

if TYPE_CHECKING:
    import httpx2
    import openai
    from openai.types.chat import ChatCompletionChunk

Json = dict[str, Any]

_STOPS: dict[str, Stop] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refused",
    "error": "cut",
    "abort": "cut",
    "insufficient_system_resource": "cut",
}
# Their makers show them a response schema, whichever gateway it came through.
_CLOSED_MODELS = re.compile(r"\b(gpt-\d|claude-|gemini-)")
# Gemini rejects a call without a signature, and documents this one for calls that have lost theirs.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


class ChatAdapter(RemoteAdapter):
    # Servers force a call by a grammar or a prefix, which leaves the model no room to reason.
    lacks = frozenset({Feature.STRICT_TOOLS, Feature.FORCED_TOOL})

    def window(self) -> int | None:
        return self._facts.window

    def output_limit(self) -> int | None:
        return self._facts.output_limit

    def chosen_model(self) -> str | None:
        return self._facts.first_model

    def prepare(self, observer: Observer) -> None:
        self.lacks |= self._facts.lacks
        if PRESETS[self.endpoint.provider].free or self._facts.compiles_grammars:
            self.schema_use = "grammar"
        elif self.endpoint.provider in ("gemini", "groq") or _CLOSED_MODELS.search(self.model):
            self.schema_use = "shown"

    def lacks_for(self, request: Request) -> Features:
        lacks = super().lacks_for(request)
        if request.tools:
            # A grammar for the decision would leave the model no way to call a tool.
            return lacks | {Feature.SCHEMA, Feature.JSON_MODE}
        if request.decision and "claude-" in self.model and not schemas.enforced_by_claude([request.decision]):
            return lacks | {Feature.SCHEMA}
        return lacks

    def stream(self, request: Request, lacking: Features, observer: Observer) -> Reply:
        import openai

        from pilot.llm.providers.transport import attempt

        arrival = _ChatArrival(observer)
        with attempt(openai, self.endpoint, arrival, request.max_output_tokens) as watchdog:
            body = self._body(request, lacking)
            chunks = self._client.chat.completions.create(stream=True, timeout=watchdog.timeout, **body)
            with watchdog.watching(chunks.response):
                for chunk in self._unstreamed(chunks.response) or chunks:
                    if arrival.take(chunk):
                        watchdog.heard()
                        if arrival.is_reasoning or (request.tools and self._holds_back_calls):
                            watchdog.thinking()
        return arrival.finish(self.name if request.tools else None)

    @property
    def served_as(self) -> str:
        """The model's name in a request."""
        return self.model if self.model != "default" else self.chosen_model() or self.model

    @property
    def _holds_back_calls(self) -> bool:
        """The server is silent while the model writes a tool call."""
        return self.endpoint.provider in ("ollama", "gemini", "groq")

    @cached_property
    def _facts(self) -> ServerFacts:
        return facts_about(self.endpoint, self.model)

    @cached_property
    def _client(self) -> "openai.OpenAI":
        from pilot.llm.providers.openai_client import open_client

        return open_client(self.endpoint)

    def _unstreamed(self, response: "httpx2.Response") -> "list[ChatCompletionChunk]":
        """Some gateways ignore `stream`, and answer all at once."""
        from openai.types.chat import ChatCompletionChunk

        from pilot.llm.providers.transport import failure_from, require_stream

        if not response.headers.get("content-type", "").startswith("application/json"):
            require_stream(response)
            return []
        if not response.read().lstrip().startswith(b"{"):
            return []
        whole = response.json()
        if not whole.get("choices"):
            raise failure_from(whole, self.endpoint, None if whole.get("error") else 406)
        choices = [{**choice, "delta": choice.get("message")} for choice in whole["choices"]]
        return [ChatCompletionChunk.construct(**whole | {"choices": choices})]

    def _body(self, request: Request, lacking: Features) -> Json:
        # Ollama ignores the newer name, whereas a server that wants it says so.
        limit = "max_completion_tokens" if Feature.MAX_TOKENS in lacking else "max_tokens"
        marks = Feature.CACHE_HINTS not in lacking and self.name.startswith("openrouter:anthropic/")
        turns = with_claude_marks(request, wanted=True).messages if marks else alternating(request.messages)
        messages = list(_messages(turns, marks=marks))
        self._fill_in_lost_reasoning(messages)
        body: Json = {"model": self.served_as, "messages": messages, limit: request.max_output_tokens}
        if Feature.STREAM_USAGE not in lacking:
            body["stream_options"] = {"include_usage": True}
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if Feature.EFFORT not in lacking:
            body["reasoning_effort"] = self.effort_for(request)
        if marks and caches_tail(request):
            body["extra_body"] = {"cache_control": EPHEMERAL}
        if request.tools:
            body["tools"] = [_tool(tool) for tool in request.tools]
        if request.decision and Feature.SCHEMA not in lacking:
            body["response_format"] = {"type": "json_schema", "json_schema": self._format(request.decision)}
        elif request.decision and Feature.JSON_MODE not in lacking:
            body["response_format"] = {"type": "json_object"}
        return body

    def _fill_in_lost_reasoning(self, messages: list[Json]) -> None:
        """Some APIs insist on it for each turn with calls, even one that was redacted, or is another model's."""
        provider = self.endpoint.provider
        for turn in (message for message in messages if "tool_calls" in message):
            if provider == "gemini" or (provider == "compatible" and "gemini" in self.model):
                turn["tool_calls"][0] = _UNSIGNED | turn["tool_calls"][0]
            elif provider == "deepseek":
                turn.setdefault("reasoning_content", "")

    def _format(self, decision: Schema) -> Json:
        strict = schemas.strict(decision)
        shape = schemas.for_grammar(decision) if self.schema_use == "grammar" else strict or schemas.plain(decision)
        if self.schema_use == "shown":
            shape = schemas.described(decision) | shape
        return {"name": schemas.wire_name(decision), "schema": shape, "strict": strict is not None}


def _tool(tool: Schema) -> Json:
    function = {"name": tool.name, **schemas.described(tool), "parameters": schemas.plain(tool)}
    return {"type": "function", "function": function}


def _messages(messages: Iterable[Message], *, marks: bool) -> Iterator[Json]:
    """A tool result cannot hold an image here, so its images go into the user turn after the results."""
    held: list[Message] = []
    for role, group in groupby(messages, key=lambda message: message.role):
        if role == "tool":
            for result in group:
                held += [Message(role="user", images=result.images)] if result.images else []
                yield {"role": "tool", "tool_call_id": result.answers, "content": result.text}
            continue
        if role == "assistant":
            yield from [_turn(held, marks=marks)] if held else []
            yield from map(_assistant, group)
        else:
            yield _turn([*held, *group], marks=marks)
        held = []
    if held:
        yield _turn(held, marks=marks)


def _turn(messages: list[Message], *, marks: bool) -> Json:
    parts: list[Json] = []
    for message in messages:
        parts += [{"type": "text", "text": message.text}] if message.text else []
        parts += [{"type": "image_url", "image_url": {"url": image.url}} for image in message.images]
        if marks and message.ends_shared:
            parts[-1]["cache_control"] = EPHEMERAL
    is_plain = len(parts) == 1 and parts[0].keys() == {"type", "text"}
    return {"role": messages[0].role, "content": parts[0]["text"] if is_plain else parts}


def _assistant(message: Message) -> Json:
    native: Any = message.native.items[0] if message.native and message.native.items else {}
    turn: Json = {"role": "assistant", "content": message.text, **native.get("message", {})}
    if message.tool_calls:
        extras = dict(enumerate(native.get("calls", [])))
        turn["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(arguments_object(call), ensure_ascii=False)},
                **extras.get(position, {}),
            }
            for position, call in enumerate(message.tool_calls)
        ]
    return turn


@dataclass(eq=False)
class _PartialCall:
    index: int | None
    id: str
    name: str = ""
    arguments: str = ""
    extras: Json = field(default_factory=dict)


@dataclass
class _ChatArrival(Arrival):
    partial_calls: list[_PartialCall] = field(default_factory=list)
    returned: Json = field(default_factory=dict)
    """Reasoning that must be sent back while tools are in use: DeepSeek's text, OpenRouter's details."""
    refused: bool = False
    finish_reason: str = ""
    is_reasoning: bool = False
    """The last token was reasoning. It may be a summary, with long silences between its parts."""

    def take(self, chunk: "ChatCompletionChunk") -> bool:
        """Add a chunk, and say whether it held a token."""
        from pilot.llm.providers.transport import count

        if usage := chunk.usage:
            self.usage = Usage(
                input=count(usage, "prompt_tokens"),
                cache_read=count(usage, "prompt_tokens_details", "cached_tokens")
                or count(usage, "prompt_cache_hit_tokens"),
                cache_write=count(usage, "prompt_tokens_details", "cache_write_tokens"),
                # Gemini counts its reasoning in the total only.
                output=max(
                    count(usage, "completion_tokens"), count(usage, "total_tokens") - count(usage, "prompt_tokens")
                ),
                reasoning=count(usage, "completion_tokens_details", "reasoning_tokens"),
            )
        if not chunk.choices:
            return False
        choice = chunk.choices[0]
        delta: Json = choice.delta.model_dump(exclude_none=True, warnings=False) if choice.delta else {}
        self._take_delta(delta)
        if choice.finish_reason:
            # OpenRouter passes the provider's own reason on beside its translation.
            self.finish_reason = getattr(choice, "native_finish_reason", None) or choice.finish_reason
            self.stop = "refused" if self.refused else _STOPS.get(choice.finish_reason, "done")
        return any(value for key, value in delta.items() if key != "role")

    def finish(self, model_name: str | None) -> Reply:
        """With a `model_name`, keep the reasoning for that model's next turn."""
        if is_malformed(failure := Failure(f"its reply ended with {self.finish_reason}", usage=self.usage)):
            raise failure
        self.calls = [ToolCall(id=call.id, name=call.name, arguments=call.arguments) for call in self.partial_calls]
        extras: list[Any] = [call.extras for call in self.partial_calls]
        if model_name and (self.returned or any(extras)):
            self.native = Native(model=model_name, items=[{"message": self.returned, "calls": extras}])
        return self.reply()

    def _take_delta(self, delta: Json) -> None:
        content = delta.get("content") or ""
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content if isinstance(part, dict))
        if not isinstance(content, str):
            raise Failure("its stream is not in the Chat Completions format", status=406)
        self.write(content)
        self.write(delta.get("refusal"))
        self.refused |= bool(delta.get("refusal"))
        thought = str(delta.get("reasoning_content") or delta.get("reasoning") or "")
        self.think(thought)
        self.is_reasoning = not content and bool(thought or delta.get("reasoning_details"))
        if delta.get("reasoning_content"):
            self.returned["reasoning_content"] = self.reasoning
        for detail in delta.get("reasoning_details", []):
            self._take_detail(detail)
        for piece in delta.get("tool_calls", []):
            self._take_call(piece)

    def _take_detail(self, detail: Json) -> None:
        details = self.returned.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        if detail.get("type") == last.get("type") == "reasoning.text" and detail.get("index") == last.get("index"):
            text = (last.get("text") or "") + (detail.get("text") or "")
            last.update({key: value for key, value in detail.items() if value}, text=text)
        else:
            details.append(detail)

    def _take_call(self, piece: Json) -> None:
        """Servers number their calls, or give them all one number and tell them apart by id, or give no number."""
        index, call_id, function = piece.get("index"), piece.get("id", ""), piece.get("function", {})
        same = [call for call in self.partial_calls if call.index == index and call_id in ("", call.id)]
        if not same or (index is None and not call_id and function.get("name")):
            same = [_PartialCall(index, call_id)]
            self.partial_calls += same
        call, arguments = same[-1], function.get("arguments", "")
        call.name = call.name or function.get("name", "")
        if written := arguments if isinstance(arguments, str) else json.dumps(arguments):
            call.arguments += written
            self.observer.arguments(self.partial_calls.index(call), call.name, written)
        if "extra_content" in piece:  # Gemini's thought signature.
            call.extras["extra_content"] = piece["extra_content"]
