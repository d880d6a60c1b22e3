"""What a prompt costs: what is marked for the cache, and how often a schema is sent."""

import json
import re

import pytest
from pydantic import BaseModel

from pilot.base.data import to_json
from pilot.llm.decisions import schema_of
from pilot.llm.fallbacks.schemas import plain
from pilot.llm.messages import Message, Native, Request, ToolCall
from tests.llm.server import error
from tests.llm.streams import anthropic, chat, responses
from tests.llm.support import PLAN, READ, VERDICT, ask, model_at, result, user

CLAUDE, GPT, ROUTED = "anthropic:claude-sonnet-5-5", "openai:gpt-6.2-sol", "openrouter:anthropic/claude-sonnet-5.5"
every_cache = pytest.mark.parametrize("spec", [CLAUDE, GPT, ROUTED])
SHARED = (user("Spec", ends_shared=True), user("Notes"), user("Files", ends_shared=True))


def body_of(server, observer, spec, request):
    server.script({"anthropic": anthropic, "openai": responses}.get(spec.partition(":")[0], chat)('{"keep": true}'))
    model_at(server, spec).send(request, observer)
    return server.bodies[-1]


def cached(body):
    """The texts that end a cached stretch, and whether the tail is cached."""
    marked = re.findall(r'"text": "([^"]*)", "(?:cache_control|prompt_cache_breakpoint)"', json.dumps(body))
    is_implicit = "input" in body and body.get("prompt_cache_options") != {"mode": "explicit"}
    return marked, is_implicit or "cache_control" in body


@every_cache
def test_a_one_shot_prompt_is_cached_only_as_far_as_it_is_shared(server, observer, spec):
    assert cached(body_of(server, observer, spec, ask("Job", tools=(READ,)))) == ([], False)
    assert cached(body_of(server, observer, spec, ask(*SHARED, "Job", tools=(READ,)))) == (["Spec", "Files"], False)


@every_cache
def test_the_tail_of_a_tool_conversation_is_cached(server, observer, spec):
    call = ToolCall(id="x", name="Read", arguments="{}")
    later = ask(*SHARED, "Job", Message(role="assistant", tool_calls=(call,)), result(call, "text"), tools=(READ,))
    for request in (ask(*SHARED, "Job", tools=(READ,), goes_on=True), later):
        assert cached(body_of(server, observer, spec, request)) == (["Spec", "Files"], True)


@every_cache
def test_the_system_text_can_be_marked_and_an_empty_block_hands_its_mark_back(server, observer, spec):
    system = Message(role="system", text="Rules", ends_shared=True)
    request = Request(messages=(system, user("Spec"), user("", ends_shared=True), user("Job")))
    assert sorted(cached(body_of(server, observer, spec, request))[0]) == ["Rules", "Spec"]


@pytest.mark.parametrize(("goes_on", "kept"), [(False, "adef"), (True, "aef")])
def test_claude_gets_the_first_mark_and_the_last_ones(server, observer, goes_on, kept):
    request = ask(*(user(letter, ends_shared=True) for letter in "abcdef"), "Job", goes_on=goes_on)
    assert cached(body_of(server, observer, CLAUDE, request)) == (list(kept), goes_on)


@pytest.mark.parametrize("spec", ["openai:gpt-5.5", "openai:gpt-4o", "compatible:m"])
def test_other_models_get_the_blocks_as_one_turn_without_marks(server, observer, spec):
    body = body_of(server, observer, spec, ask(*SHARED, "Job"))
    _, turn = body.get("input") or body["messages"]
    assert re.search("Spec.*Notes.*Files.*Job", json.dumps(turn))
    assert not re.search("cache_control|breakpoint|cache_options", json.dumps(body))


@every_cache
def test_marks_that_a_gateway_rejects_are_left_out(server, observer, spec):
    server.script(error(400, "Unknown field: cache_control or prompt_cache_breakpoint"))
    assert "cache" not in json.dumps(body_of(server, observer, spec, ask(*SHARED, "Job", goes_on=True)))


def test_a_stated_schema_comes_after_the_shared_beginning(server, observer):
    body = body_of(server, observer, "compatible:m", ask(*SHARED, "Job", decision=VERDICT))
    assert body["messages"][0]["content"] == "You build apps."
    assert re.search("(?s)Job.*keep", body["messages"][1]["content"])


@pytest.mark.parametrize(("spec", "forced"), [(GPT, True), (CLAUDE, False), ("deepseek:m", False)])
def test_a_tool_is_forced_only_where_that_costs_nothing(server, observer, spec, forced):
    body = body_of(server, observer, spec, ask(tools=(READ, VERDICT), must_call="Verdict"))
    assert body.get("tool_choice") == ({"type": "function", "name": "Verdict"} if forced else None)


def test_a_forced_tool_is_only_a_wish(server, observer):
    server.script(error(400, "Unsupported parameter", param="tool_choice"))
    body = body_of(server, observer, GPT, ask(tools=(READ,), must_call="Read"))
    assert ("tool_choice" in body, "tools" in body) == (False, True)


@pytest.mark.parametrize(
    "spec", [CLAUDE, GPT, ROUTED, "gemini:gemini-x", "groq:m", "deepseek:m", "openrouter:open/m", "compatible:m"]
)
def test_a_schema_is_sent_once(server, observer, spec):
    written = json.dumps(body_of(server, observer, spec, ask(decision=VERDICT)))
    assert written.count("Whether to keep a change.") == written.count("boolean") == 1


class Node(BaseModel):
    title: str = ""
    is_open: bool = False
    status: int = 0
    below: list["Node"] = []


def test_a_schema_holds_nothing_that_tells_the_model_nothing():
    fields = plain(schema_of(Node))["$defs"]["Node"]["properties"]
    assert [fields[name] for name in ("title", "is_open", "status")] == [
        {"type": "string"},
        {"type": "boolean"},
        {"type": "integer", "default": 0},
    ]
    command = plain(PLAN)["properties"]["first"]
    assert (command["properties"]["kind"], command["required"][0]) == ({"type": "string", "enum": ["command"]}, "kind")


def test_a_request_without_the_later_fields_is_hashed_as_it_was_released():
    reply = Message(role="assistant", native=Native(model="m", items=[]))
    assert to_json(Request(messages=(reply,))) == (
        '{"messages":[{"role":"assistant","text":"","images":[],"tool_calls":[],"answers":null,"is_error":false,'
        '"native":{"model":"m","items":[]}}],"decision":null,"tools":[],"max_output_tokens":4096,"temperature":null,'
        '"opening":"","stop":[]}'
    )
    assert to_json(ask(goes_on=True)) != to_json(ask())
