"""Rewrites a request so that it uses only what an endpoint has, in an order that every endpoint accepts."""

import json
from collections.abc import Iterable, Iterator

from pilot.base.templates import render
from pilot.llm.adapter import Feature, Features
from pilot.llm.fallbacks.emulation import as_text
from pilot.llm.fallbacks.schemas import plain
from pilot.llm.messages import Message, Request, Schema


def shape(request: Request, model_name: str, lacking: Features, *, state_schema: bool) -> Request:
    """The result has at most one system message, at the start, and no two user or assistant turns in a row."""
    native_tools = bool(request.tools) and Feature.TOOLS not in lacking
    system = [message.text for message in request.messages if message.role == "system" and message.text]
    if request.tools and not native_tools:
        system.append(render("model/tools", tools=[(tool, _shown(tool)) for tool in request.tools]))
    if request.decision and state_schema:
        shown = _shown(request.decision)
        system.append(render("model/decision", decision=request.decision, shape=shown, has_tools=bool(request.tools)))

    turns = [_portable(message, model_name, lacking) for message in request.messages if message.role != "system"]
    tool_names = {call.id: call.name for message in turns for call in message.tool_calls}
    turns = list(_paired(turns, tool_names)) if native_tools else [as_text(message, tool_names) for message in turns]
    turns = [turn for turn in turns if turn.text.strip() or turn.images or turn.tool_calls or turn.role == "tool"]
    if system:
        turns.insert(0, Message(role="user" if Feature.SYSTEM_ROLE in lacking else "system", text="\n\n".join(system)))
    return request.model_copy(
        update={
            "messages": _alternating(turns),
            "tools": request.tools if native_tools else (),
            "temperature": None if Feature.TEMPERATURE in lacking else request.temperature,
        }
    )


def features_used(request: Request, lacking: Features) -> Features:
    """What a shaped request asks of its endpoint."""
    used = {
        Feature.SCHEMA: request.decision,
        Feature.JSON_MODE: request.decision and Feature.SCHEMA in lacking,
        Feature.TOOLS: request.tools,
        Feature.STRICT_TOOLS: request.tools,
        Feature.IMAGES: any(message.images for message in request.messages),
        Feature.SYSTEM_ROLE: any(message.role == "system" for message in request.messages),
        Feature.TEMPERATURE: request.temperature is not None,
        Feature.EARLIER_REASONING: any(message.native for message in request.messages),
    }
    return frozenset(feature for feature in Feature if used.get(feature, True)) - lacking


def _shown(schema: Schema) -> str:
    return json.dumps(plain(schema), ensure_ascii=False)


def _portable(message: Message, model_name: str, lacking: Features) -> Message:
    if message.native and (message.native.model != model_name or Feature.EARLIER_REASONING in lacking):
        message = message.model_copy(update={"native": None})
    if message.images and Feature.IMAGES in lacking:
        message = message.model_copy(update={"images": (), "text": render("model/no_images", text=message.text)})
    # Undecodable bytes in a command's output arrive as lone surrogates, which no request can carry.
    return message.model_copy(update={"text": message.text.encode("utf-8", "replace").decode()})


def _paired(turns: list[Message], tool_names: dict[str, str]) -> Iterator[Message]:
    """Every API wants each call answered at once, and no result without a call."""
    waiting: list[str] = []
    held: list[Message] = []
    for turn in (*turns, Message(role="assistant")):
        if turn.role == "tool" and turn.answers in waiting:
            waiting.remove(turn.answers)
            yield turn
        elif turn.role != "assistant":
            held.append(as_text(turn, tool_names))
        else:
            for call_id in waiting:
                yield Message(role="tool", answers=call_id, text=render("model/not_run"), is_error=True)
            yield from held
            yield turn
            waiting, held = [call.id for call in turn.tool_calls], []


def _alternating(turns: Iterable[Message]) -> tuple[Message, ...]:
    merged: list[Message] = []
    for turn in turns:
        if turn.role == "assistant" and (not merged or merged[-1].role == "system"):
            merged.append(Message(role="user", text=render("model/go_on")))
        if merged and merged[-1].role == turn.role != "tool":
            earlier = merged.pop()
            text = "\n\n".join(filter(None, (earlier.text, turn.text)))
            turn = Message(role=turn.role, text=text, images=earlier.images + turn.images, tool_calls=turn.tool_calls)
        merged.append(turn)
    if not merged or merged[-1].role in ("system", "assistant"):
        merged.append(Message(role="user", text=render("model/go_on")))
    return tuple(merged)
