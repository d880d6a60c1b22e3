"""Brings every endpoint's reply into one form, and notices what an endpoint dropped without saying so."""

import json

from pilot.llm.adapter import Feature
from pilot.llm.fallbacks.emulation import read_calls
from pilot.llm.fallbacks.lessons import Blame
from pilot.llm.fallbacks.thinking import split_thinking
from pilot.llm.jsontext import find_json
from pilot.llm.messages import Message, Reply, Request, Schema, ToolCall, Usage
from pilot.llm.tokens import estimate_request, estimate_tokens, fewest_tokens, message_text, schema_text

# Less than this is a placeholder from a server that does not count, rather than the size of a window.
_SMALLEST_WINDOW = 1024
# More than the end markers of a reply that really is empty.
_SHORTEST_CALL = 8


def tidy(reply: Reply, request: Request) -> Reply:
    """`request` is the caller's own, with its tools even where they were emulated."""
    whole = reply.stop == "done"
    thought, text = split_thinking(reply.message.text, whole=whole)
    reasoning = "\n\n".join(filter(None, (reply.reasoning, thought)))
    calls, native, stop = list(reply.message.tool_calls), reply.message.native, reply.stop
    raw = reply.message.text

    if not whole:
        # Half a call must never run, and half-signed reasoning cannot be sent back.
        raw += "".join(f"\n{call.name} {call.arguments}" for call in calls)
        calls, native = [], None
    elif request.tools and not calls:
        text, calls = read_calls(text)
    if whole and request.decision and not calls:
        if not text.strip():
            text = _decision_in(reasoning, request.decision)
        elif not any(find_json(text)):
            stop = "invalid"

    identified = _identified(calls, request)
    has_new_ids = [call.id for call in identified] != [call.id for call in reply.message.tool_calls]
    if native and native.repeats_reply and has_new_ids:
        native = native.dropped()  # Its copy of the calls would not match their results.
    message = Message(role="assistant", text=text, tool_calls=identified, native=native)
    return Reply(message=message, stop=stop, usage=reply.usage, reasoning=reasoning, raw="" if raw == text else raw)


def with_usage(reply: Reply, sent: Request) -> Reply:
    """Estimate what the endpoint did not count, or had not yet counted when its stream was cut."""
    usage = reply.usage
    output = usage.output
    if not output or reply.stop == "cut":
        output = max(output, estimate_tokens(reply.reasoning + (reply.raw or message_text(reply.message))))
    filled = usage.model_copy(update={"input": usage.input or estimate_request(sent), "output": output})
    return reply.model_copy(update={"usage": filled})


def was_truncated(sent: Request, usage: Usage, *, window_known: bool, most_read: int) -> bool:
    """`most_read` is the longest prompt that the endpoint has taken so far."""
    if usage.input < _SMALLEST_WINDOW:
        return False
    # A small loss shows only in that the count is exactly a usual window, a power of two.
    may_be_window = not window_known and usage.input.bit_count() == 1 and usage.input >= most_read
    fills_a_window = may_be_window and usage.input * 1.25 < estimate_request(sent)
    return fills_a_window or usage.input < _fewest_in_messages(sent)


def silently_dropped(sent: Request, reply: Reply, used: frozenset[Feature], *, schema_stated: bool) -> Blame | None:
    """The feature without which a second attempt would go better."""
    if reply.stop not in ("done", "invalid") or reply.message.tool_calls:
        return None
    if Feature.TOOLS in used:
        messages = _fewest_in_messages(sent)
        if reply.usage.input and messages <= reply.usage.input < messages + fewest_tokens(schema_text(sent.tools)):
            return Blame(Feature.TOOLS)
        # Ollama swallows a call that it cannot parse. Written as text, the call can be read or corrected.
        if reply.usage.output >= _SHORTEST_CALL and not (reply.message.text.strip() or reply.reasoning):
            return Blame(Feature.TOOLS, "call")
    if not sent.decision:
        return None
    if not reply.message.text.strip():
        # The grammar was applied to the reasoning, or kept the model from ever leaving it.
        constraints = used & {Feature.SCHEMA, Feature.JSON_MODE}
        return next(map(Blame, constraints), None) if reply.reasoning else None
    if Feature.SCHEMA in used and not schema_stated and not _decision_in(reply.message.text, sent.decision):
        return Blame(Feature.SCHEMA, "schema")
    return None


def _fewest_in_messages(request: Request) -> int:
    return sum(fewest_tokens(message.text) for message in request.messages)


def _decision_in(text: str, decision: Schema) -> str:
    """The last object in `text` that has the decision's required fields, or nothing."""
    required = decision.shape.get("required")
    names = set(map(str, required)) if isinstance(required, list) else set()
    fitting = [each.value for each in find_json(text) if isinstance(each.value, dict) and names <= each.value.keys()]
    return json.dumps(fitting[-1], ensure_ascii=False) if fitting else ""


def _identified(calls: list[ToolCall], request: Request) -> tuple[ToolCall, ...]:
    """Some servers give no ids, or the same ones in every turn."""
    taken = {call.id for message in request.messages for call in message.tool_calls}
    identified = []
    for call in calls:
        call_id, number = call.id, len(taken)
        while not call_id or call_id in taken:
            number += 1
            call_id = f"call{number:05}"  # Nine letters and digits, as Mistral's templates insist.
        taken.add(call_id)
        identified.append(ToolCall(id=call_id, name=call.name, arguments=call.arguments.strip() or "{}"))
    return tuple(identified)
