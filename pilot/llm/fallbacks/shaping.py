"""Rewrites a request so that it uses only what an endpoint has, in an order that every endpoint accepts."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import groupby

from pilot.base.templates import render
from pilot.llm.adapter import Feature, Features
from pilot.llm.fallbacks.emulation import as_text
from pilot.llm.fallbacks.schemas import compact, plain
from pilot.llm.messages import Message, Request, Schema


def shape(request: Request, model_name: str, lacking: Features, *, state_schema: bool) -> Request:
    """The result has at most one system message, at the start, and no two assistant turns in a row."""
    native_tools = bool(request.tools) and Feature.TOOLS not in lacking
    system = [message for message in request.messages if message.role == "system"]
    turns = _since_restart([message for message in request.messages if message.role != "system"])
    turns = [_portable(message, model_name, lacking) for message in turns]
    if request.tools and not native_tools:
        tools = render("model/tools", tools=[(tool, _shown(tool)) for tool in request.tools])
        system.append(Message(role="system", text=tools))
    if request.decision and state_schema:
        shown = _shown(request.decision)
        wanted = render("model/decision", decision=request.decision, shape=shown, has_tools=bool(request.tools))
        if any(message.ends_shared for message in request.messages):
            # In the system text it would make the beginning this request's alone.
            first_reply = next((index for index, turn in enumerate(turns) if turn.role == "assistant"), len(turns))
            turns.insert(first_reply, Message(role="user", text=wanted))
        else:
            system.append(Message(role="system", text=wanted))

    tool_names = {call.id: call.name for message in turns for call in message.tool_calls}
    turns = list(_paired(turns, tool_names)) if native_tools else [as_text(message, tool_names) for message in turns]
    if system:
        role = "user" if Feature.SYSTEM_ROLE in lacking else "system"
        turns.insert(0, reduce(_merged, system).model_copy(update={"role": role}))
    can_force = native_tools and any(tool.name == request.must_call for tool in request.tools)
    return request.model_copy(
        update={
            "messages": _in_order(_without_empty(turns)),
            "tools": request.tools if native_tools else (),
            "must_call": request.must_call if can_force and Feature.FORCED_TOOL not in lacking else "",
            "temperature": None if Feature.TEMPERATURE in lacking else request.temperature,
        }
    )


def alternating(messages: Iterable[Message]) -> Iterator[Message]:
    """With the user's messages in a row made one, for chat templates that insist on it."""
    for is_users, group in groupby(messages, key=lambda message: message.role == "user"):
        turns = list(group)
        yield from [reduce(_merged, turns)] if is_users else turns


def features_used(request: Request, lacking: Features) -> Features:
    """What a shaped request asks of its endpoint."""
    used = {
        Feature.SCHEMA: request.decision,
        Feature.JSON_MODE: request.decision and Feature.SCHEMA in lacking,
        Feature.TOOLS: request.tools,
        Feature.STRICT_TOOLS: request.tools,
        Feature.FORCED_TOOL: request.must_call,
        Feature.IMAGES: any(message.images for message in request.messages),
        Feature.SYSTEM_ROLE: any(message.role == "system" for message in request.messages),
        Feature.TEMPERATURE: request.temperature is not None,
        Feature.EARLIER_REASONING: any(message.native for message in request.messages),
    }
    return frozenset(feature for feature in Feature if used.get(feature, True)) - lacking


def _shown(schema: Schema) -> str:
    return compact(plain(schema))


def _since_restart(turns: list[Message]) -> list[Message]:
    restart = max((index for index, turn in enumerate(turns) if turn.native and turn.native.restarts), default=0)
    return [turn.model_copy(update={"native": None}) for turn in turns[:restart]] + turns[restart:]


def _portable(message: Message, model_name: str, lacking: Features) -> Message:
    native = message.native
    is_usable = native and native.items and native.model == model_name
    if native and (not is_usable or Feature.EARLIER_REASONING in lacking):
        message = message.model_copy(update={"native": None})
    if message.images and Feature.IMAGES in lacking:
        message = message.model_copy(update={"images": (), "text": render("model/no_images", text=message.text)})
    # Undecodable bytes in a command's output arrive as lone surrogates, which no request can carry.
    return message.model_copy(update={"text": message.text.encode("utf-8", "replace").decode()})


def _paired(turns: list[Message], tool_names: dict[str, str]) -> Iterator[Message]:
    """Every API wants each call answered at once and in order, and no result without a call."""
    waiting: list[str] = []
    called: list[str | None] = []
    results: list[Message] = []
    held: list[Message] = []
    for turn in (*turns, Message(role="assistant")):
        if turn.role == "tool" and turn.answers in waiting:
            waiting.remove(turn.answers)
            results.append(turn)
        elif turn.role != "assistant":
            held.append(as_text(turn, tool_names))
        else:
            for call_id in waiting:
                results.append(Message(role="tool", answers=call_id, text=render("model/not_run"), is_error=True))
            yield from sorted(results, key=lambda result: called.index(result.answers))
            yield from held
            yield turn
            waiting, results, held = [call.id for call in turn.tool_calls], [], []
            called = [*waiting]


def _without_empty(turns: Iterable[Message]) -> list[Message]:
    kept: list[Message] = []
    for turn in turns:
        has_content = turn.text.strip() or turn.images or turn.tool_calls
        if has_content or turn.role == "tool":
            kept.append(turn)
        elif turn.ends_shared and kept:
            kept[-1] = kept[-1].model_copy(update={"ends_shared": True})
    return kept


def _in_order(turns: Iterable[Message]) -> tuple[Message, ...]:
    ordered: list[Message] = []
    for turn in turns:
        if turn.role == "assistant" and (not ordered or ordered[-1].role == "system"):
            ordered.append(Message(role="user", text=render("model/go_on")))
        follows_reply = ordered and ordered[-1].role == turn.role == "assistant"
        ordered.append(_merged(ordered.pop(), turn) if follows_reply else turn)
    if not ordered or ordered[-1].role in ("system", "assistant"):
        ordered.append(Message(role="user", text=render("model/go_on")))
    return tuple(ordered)


def _merged(earlier: Message, later: Message) -> Message:
    return Message(
        role=later.role,
        text="\n\n".join(filter(None, (earlier.text, later.text))),
        images=earlier.images + later.images,
        tool_calls=later.tool_calls,
        ends_shared=earlier.ends_shared or later.ends_shared,
    )
