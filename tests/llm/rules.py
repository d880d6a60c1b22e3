"""What each API refuses, after its documentation. Every rule yields its complaint."""

import json
import re
from itertools import pairwise

_NOT_STRICT = {"oneOf", "discriminator", "default", "minimum", "maximum", "minLength", "maxLength", "maxItems", "$ref"}


def strict_schema(node):
    yield from (f"schema keyword {key} is not permitted" for key in node.keys() & _NOT_STRICT)
    if node.get("type") == "object":
        if node.get("additionalProperties") is not False:
            yield "additionalProperties must be false"
        if node.get("required", []) != list(node.get("properties", {})):
            yield "required must list every property"
    for child in (*node.get("properties", {}).values(), *node.get("anyOf", []), *filter(None, [node.get("items")])):
        yield from strict_schema(child)


def tool(name, shape):
    if not re.fullmatch("[A-Za-z0-9_-]{1,64}", name):
        yield "a tool's name does not match its pattern"
    if shape.get("type") != "object" or shape.keys() & {"oneOf", "anyOf", "allOf"}:
        yield "a tool's schema must be an object, with no union at the top level"


def chat(body):
    for declared in body.get("tools", []):
        yield from tool(declared["function"]["name"], declared["function"]["parameters"])
    roles = [message["role"] for message in body["messages"]]
    if "system" in roles[1:] or any(a == b != "tool" for a, b in pairwise(roles)) or roles[-1] == "assistant":
        yield "Conversation roles must alternate user/assistant/user/assistant"
    waiting = []
    for message in (*body["messages"], {"role": "end"}):
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting or not isinstance(message["content"], str):
                yield "a tool message must be text, and answer a call"
            waiting.remove(message["tool_call_id"])
        elif waiting:
            yield "tool_calls must be followed by their results"
        for call in message.get("tool_calls", []):
            waiting.append(call["id"])
            json.loads(call["function"]["arguments"])
    signed = ["extra_content" in each["tool_calls"][0] for each in body["messages"] if "tool_calls" in each]
    if "gemini" in body["model"] and not all(signed):
        yield "Function call is missing a thought_signature in functionCall parts"
    if body.get("response_format", {}).get("type") == "json_object" and "JSON" not in json.dumps(body["messages"]):
        yield "messages must contain the word 'json'"


def messages(body):
    yield from (f"{key} is not supported" for key in body.keys() & {"temperature", "top_p", "tool_choice", "thinking"})
    roles = [turn["role"] for turn in body["messages"]]
    if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
        yield "roles must alternate, beginning and ending with the user"
    waiting = []
    for turn in body["messages"]:
        blocks = turn["content"]
        if [block.get("tool_use_id") for block in blocks[: len(waiting)]] != waiting:
            yield "tool_use ids were found without tool_result blocks immediately after"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if not all(re.fullmatch("[A-Za-z0-9_-]+", each) for each in waiting):
            yield "tool_use.id does not match its pattern"
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield "text content blocks must be non-empty"
        if any(block["type"] == "thinking" and block["signature"] != "signed" for block in blocks):
            yield "Invalid `signature` in `thinking` block"
    if json.dumps(body).count('"cache_control"') > 4:
        yield "A maximum of 4 blocks with cache_control may be provided"
    compiled = [each["input_schema"] for each in body.get("tools", []) if each.get("strict")]
    if len(json.dumps([compiled, body.get("output_config", {}).get("format")], separators=",:")) > 3600:
        yield "The compiled grammar is too large"
    for declared in body.get("tools", []):
        yield from tool(declared["name"], declared["input_schema"])
        yield from strict_schema(declared["input_schema"]) if declared.get("strict") else ()
    if decision := body.get("output_config", {}).get("format"):
        yield from strict_schema(decision["schema"])


def responses(body):
    if body.get("store") is not False:
        yield "this organisation does not allow stored responses"
    if body["max_output_tokens"] < 16:
        yield "max_output_tokens is below the minimum"
    items = body["input"]
    if any(item.get("type") == "reasoning" and not item.get("encrypted_content") for item in items):
        yield "Items are not persisted when store is false"
    calls, outputs = (
        {item["call_id"] for item in items if item.get("type") == kind}
        for kind in ("function_call", "function_call_output")
    )
    if calls != outputs:
        yield "No tool output found for a function call"
    for declared in body.get("tools", []):
        yield from tool(declared["name"], declared["parameters"])
    for declared in (*body.get("tools", []), body.get("text", {}).get("format", {})):
        yield from strict_schema(declared.get("parameters") or declared["schema"]) if declared.get("strict") else ()


RULES = {"/v1/chat/completions": chat, "/v1/messages": messages, "/v1/responses": responses}
