import pytest

from pilot.llm.messages import Message, ToolCall, Usage
from tests.llm.server import error
from tests.llm.streams import anthropic
from tests.llm.support import ENVIRONMENT, PICTURE, PLAN, READ, ask, model_at, result

THINKING = (
    {"type": "thinking", "thinking": "", "signature": ""},
    {"type": "thinking_delta", "thinking": "Look first."},
    {"type": "signature_delta", "signature": "signed"},
)
REDACTED = ({"type": "redacted_thinking", "data": "opaque"},)
CALL = (
    {"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {}},
    {"type": "input_json_delta", "partial_json": '{"path":'},
    {"type": "input_json_delta", "partial_json": ' "a"}'},
)


@pytest.fixture
def model(server):
    return model_at(server, "anthropic:claude-x", effort="high")


def test_thinking_goes_back_unchanged_and_in_order(server, model, observer):
    server.script(anthropic(THINKING, REDACTED, "Reading.", CALL, stop="tool_use"), anthropic("Done"))
    reply = model.send(ask(tools=(READ,), temperature=0.7), observer)
    assert reply.message.tool_calls == (ToolCall(id="toolu_1", name="Read", arguments='{"path": "a"}'),)
    assert reply.reasoning == "Look first."
    assert reply.usage == Usage(input=240, cache_read=200, cache_write=30, output=50, reasoning=20)

    stored = Message.model_validate_json(reply.message.model_dump_json())
    answer = result(stored.tool_calls[0], "", images=(PICTURE,), is_error=True)
    model.send(ask("Hello", stored, answer, "Carry on", tools=(READ,)), observer)
    _, said, answered = server.bodies[1]["messages"]
    assert said["content"] == [
        {"type": "thinking", "thinking": "Look first.", "signature": "signed"},
        REDACTED[0],
        {"type": "text", "text": "Reading."},
        {**CALL[0], "input": {"path": "a"}},
    ]
    assert [block["type"] for block in answered["content"]] == ["tool_result", "text"]
    assert answered["content"][0]["is_error"]
    assert answered["content"][0]["content"][0]["source"]["data"] == "aGk="


def test_schemas_are_strict_where_they_can_be(server, model, observer):
    server.script(anthropic("{}"))
    model.send(ask(decision=PLAN, tools=(PLAN, ENVIRONMENT)), observer)
    [body] = server.bodies
    assert body["system"] == [{"type": "text", "text": "You build apps."}]
    assert (body["output_config"]["effort"], body["output_config"]["format"]["type"]) == ("high", "json_schema")
    assert [tool.get("strict") for tool in body["tools"]] == [True, None]


def test_a_schema_that_cannot_be_strict_is_stated_instead(server, model, observer):
    server.script(anthropic('{"variables": {"A": "1"}}'))
    model.send(ask(decision=ENVIRONMENT), observer)
    assert "format" not in server.bodies[0]["output_config"]
    assert "variables" in server.bodies[0]["system"][0]["text"]


def test_tools_too_complex_to_be_strict_stay_native(server, model, observer):
    server.script(error(400, "Schema is too complex for compilation"), anthropic(CALL, stop="tool_use"))
    model.send(ask(tools=(READ,)), observer)
    assert [body["tools"][0].get("strict") for body in server.bodies] == [True, None]


@pytest.mark.parametrize(
    ("reason", "stop"),
    [
        ("max_tokens", "length"),
        ("model_context_window_exceeded", "length"),
        ("pause_turn", "cut"),
        ("refusal", "refused"),
        ("schema_enforcement_failed", "invalid"),
        ("something_new", "cut"),
    ],
)
def test_no_tool_runs_from_an_unfinished_reply(server, model, observer, reason, stop):
    server.script(anthropic(THINKING, CALL, stop=reason))
    reply = model.send(ask(tools=(READ,)), observer)
    assert (reply.stop, reply.message.tool_calls, reply.message.native) == (stop, (), None)


def test_another_providers_history_is_accepted(server, model, observer):
    server.script(anthropic("Done"))
    call = ToolCall(id="functions.Read:0", name="Read", arguments="not JSON")
    model.send(ask("Hello", Message(role="assistant", tool_calls=(call,)), result(call, ""), tools=(READ,)), observer)
    assert server.bodies[0]["messages"][1]["content"][0]["input"] == {}


def test_the_window_is_asked_for(server, model):
    server.pages["/v1/models/claude-x"] = {"id": "claude-x", "max_input_tokens": 500_000}
    assert model.window == 500_000
