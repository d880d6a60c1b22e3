import pytest

from pilot.llm.errors import PromptTooLong
from pilot.llm.messages import ToolCall, Usage
from tests.llm.server import error
from tests.llm.streams import message_item, responses
from tests.llm.support import ENVIRONMENT, PICTURE, PLAN, READ, VERDICT, ask, model_at, result

REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
COMMENT = message_item("Reading.", phase="commentary")
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "Read", "arguments": '{"path": "a"}'}


@pytest.fixture
def model(server):
    return model_at(server, "openai:gpt-x", effort="low")


def test_reasoning_and_phases_go_back(server, model, observer):
    server.script(responses(REASONING, COMMENT, CALL), responses("Done"))
    reply = model.send(ask(tools=(READ,)), observer)
    [call] = reply.message.tool_calls
    assert call == ToolCall(id="call_1", name="Read", arguments='{"path": "a"}')
    assert reply.usage == Usage(input=240, cache_read=200, cache_write=30, output=50, reasoning=20)

    model.send(ask("Hello", reply.message, result(call, "shot", images=(PICTURE,)), tools=(READ,)), observer)
    first, second = server.bodies
    assert second["input"][:5] == [*first["input"], REASONING, COMMENT, CALL]
    assert [part["type"] for part in second["input"][5]["output"]] == ["input_text", "input_image"]
    assert second["prompt_cache_key"] == first["prompt_cache_key"]
    assert (first["include"], first["reasoning"]) == (["reasoning.encrypted_content"], {"effort": "low"})


def test_reasoning_that_was_not_handed_over_is_not_referred_to(server, model, observer):
    server.script(responses({**REASONING, "encrypted_content": None}, CALL), responses("Done"))
    said = model.send(ask(tools=(READ,)), observer).message
    model.send(ask("Hello", said, result(said.tool_calls[0], "text"), tools=(READ,)), observer)
    assert [item.get("type") for item in server.bodies[1]["input"][2:]] == ["function_call", "function_call_output"]


def test_schemas_are_strict_where_they_can_be(server, model, observer):
    server.script(responses("{}"))
    model.send(ask(decision=PLAN, tools=(PLAN, ENVIRONMENT), max_output_tokens=5), observer)
    [body] = server.bodies
    assert [each["strict"] for each in (body["text"]["format"], *body["tools"])] == [True, True, False]
    assert body["input"][0]["content"] == "You build apps."


def test_commentary_is_no_part_of_the_answer(server, model, observer):
    server.script(responses(COMMENT, message_item('{"keep": true}', phase="final_answer")))
    assert model.send(ask(decision=VERDICT), observer).message.text == '{"keep": true}'


@pytest.mark.parametrize(
    ("events", "stop"),
    [
        (responses("Half", incomplete="max_output_tokens"), "length"),
        (responses("Half", incomplete="content_filter"), "refused"),
        (responses(REASONING, incomplete="reasoning_deadline_exceeded"), "cut"),
        (responses({**COMMENT, "phase": None, "content": [{"type": "refusal", "refusal": "No"}]}), "refused"),
    ],
)
def test_stops(server, model, observer, events, stop):
    server.script(events)
    assert model.send(ask(), observer).stop == stop


def test_a_temperature_is_only_a_wish(server, model, observer):
    server.script(error(400, "Unsupported parameter", param="temperature"), responses("Hi"))
    model.send(ask(temperature=0.2), observer)
    assert ["temperature" in body for body in server.bodies] == [True, False]


def test_an_overflow_in_mid_stream_is_not_retried(server, model, observer):
    server.script([{"type": "error", "code": "context_length_exceeded", "message": "Too long"}])
    with pytest.raises(PromptTooLong):
        model.send(ask(), observer)
