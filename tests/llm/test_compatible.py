import json

import pytest

from pilot.llm.messages import Message, ToolCall, Usage
from tests.llm.rules import strict_schema
from tests.llm.server import Whole
from tests.llm.streams import call_piece, chat, chunk
from tests.llm.support import PICTURE, PLAN, READ, VERDICT, ask, model_at, result

A, B = '{"path": "a"}', '{"path": "b"}'


@pytest.mark.parametrize(
    "pieces",
    [
        [call_piece(0, A[:5], "Read", "x"), call_piece(1, B, "Read", "y"), call_piece(0, A[5:])],
        [call_piece(0, A, "Read", "x"), call_piece(0, B, "Read", "y")],
        [call_piece(None, A, "Read"), call_piece(None, json.loads(B), "Read")],
        [call_piece(0, A, "Read", "x"), call_piece(1, B, "Read", "x")],
    ],
    ids=["interleaved", "one index", "no index or id", "one id"],
)
def test_calls_are_assembled_however_they_are_numbered(server, observer, pieces):
    server.script([*pieces, chunk("tool_calls")])
    calls = model_at(server).send(ask(tools=(READ,)), observer).message.tool_calls
    assert [(call.name, call.arguments) for call in calls] == [("Read", A), ("Read", B)]
    assert len({call.id for call in calls} - {""}) == 2


def test_half_a_call_is_never_handed_on(server, observer):
    server.script([call_piece(0, '{"path": "a', "Read", "x"), chunk("length")])
    reply = model_at(server).send(ask(tools=(READ,)), observer)
    assert (reply.stop, reply.message.tool_calls) == ("length", ())
    assert '{"path": "a' in reply.raw


@pytest.mark.parametrize(
    ("events", "stop"),
    [(chat("x", "content_filter"), "refused"), (chat(refusal="No"), "refused"), (chat("x", "error"), "cut")],
)
def test_stops(server, observer, events, stop):
    server.script(events)
    assert model_at(server).send(ask(), observer).stop == stop


def test_reasoning_goes_back_only_to_the_model_that_wrote_it(server, observer):
    signature = {"google": {"thought_signature": "signed"}}
    details = [chunk(reasoning_details=[{"type": "reasoning.text", "index": 0, "text": text}]) for text in "ab"]
    events = [chunk(reasoning_content="Hm"), *details, call_piece(0, A, "Read", "x", extra_content=signature)]
    server.script([*events, chunk("tool_calls")], chat("Done"), chat("Done"))
    said = model_at(server).send(ask(tools=(READ,)), observer).message
    for spec in ("compatible:coder", "compatible:other"):
        model_at(server, spec).send(ask("Hello", said, result(said.tool_calls[0], "text"), tools=(READ,)), observer)
    own, foreign = (body["messages"][2] for body in server.bodies[1:])
    assert (own["reasoning_content"], own["tool_calls"][0]["extra_content"]) == ("Hm", signature)
    assert [detail["text"] for detail in own["reasoning_details"]] == ["ab"]
    assert "reasoning" not in json.dumps(foreign)


def test_an_image_in_a_result_follows_in_a_user_turn(server, observer):
    server.script(chat("A cat"))
    call = ToolCall(id="x", name="Read", arguments=A)
    history = ("Hello", Message(role="assistant", tool_calls=(call,)), result(call, "shot", images=(PICTURE,)))
    model_at(server).send(ask(*history, tools=(READ,)), observer)
    assert server.bodies[0]["messages"][-1]["content"][0]["image_url"]["url"] == "data:image/png;base64,aGk="


def test_cached_and_reasoning_tokens_are_counted(server, observer):
    usage = {
        "prompt_tokens": 90,
        "completion_tokens": 9,
        "prompt_tokens_details": {"cached_tokens": 64},
        "completion_tokens_details": {"reasoning_tokens": 4},
    }
    server.script([*chat("Hi"), {"choices": [], "usage": usage}])
    assert model_at(server).send(ask(), observer).usage == Usage(input=90, cache_read=64, output=9, reasoning=4)


def test_a_gateway_that_does_not_stream_is_understood(server, observer):
    message = {"content": "Hi", "tool_calls": [{"id": "x", "function": {"name": "Read", "arguments": A}}]}
    server.script(Whole(200, {"choices": [{"message": message, "finish_reason": "tool_calls"}]}))
    reply = model_at(server).send(ask(tools=(READ,)), observer)
    assert (reply.stop, reply.message.text, reply.message.tool_calls[0].arguments) == ("done", "Hi", A)


def test_hosted_schemas_are_strict_and_local_ones_keep_the_bounds_that_compile(server, observer):
    server.script(*[chat('{"first": {}}')] * 2)
    for spec in ("groq:coder", "lmstudio:coder"):
        model_at(server, spec).send(ask(decision=PLAN), observer)
    hosted, local = (body["response_format"]["json_schema"]["schema"] for body in server.bodies)
    assert not list(strict_schema(hosted))
    assert '"maxItems": 5' in json.dumps(local)
    assert "5000" not in json.dumps(local)
    assert "pattern" not in json.dumps(local)


def test_a_decision_beside_tools_is_not_forced_by_grammar(server, observer):
    server.script(chat('{"keep": true}'))
    model_at(server).send(ask(decision=VERDICT, tools=(READ,)), observer)
    assert "response_format" not in server.bodies[0]
    assert '"keep"' in server.bodies[0]["messages"][0]["content"]


def test_think_tags_are_stripped_once_and_the_raw_text_is_kept(server, observer):
    written = "<think>Plan</think>\nAnswer </think>"
    server.script(chat(written))
    reply = model_at(server).send(ask(), observer)
    assert (reply.reasoning, reply.message.text, reply.raw) == ("Plan", "Answer </think>", written)


@pytest.fixture
def ollama(server):
    server.pages["/api/show"] = {"model_info": {"qwen.context_length": 20_000}, "capabilities": ["completion"]}
    server.pages["/api/ps"] = {"models": [{"name": "coder:latest", "context_length": 4096}]}
    server.script(chat("Hi"))
    return server


def test_ollama_gets_its_window_set(ollama, observer):
    created = []
    ollama.pages["/api/create"] = lambda body: created.append(body) or {"status": "success"}
    model = model_at(ollama, "ollama:coder")
    assert (model.window, created) == (20_000, [])
    model.send(ask(tools=(READ,)), observer)
    [alias] = created
    assert (alias["from"], alias["parameters"]) == ("coder", {"num_ctx": 20_000})
    assert ollama.bodies[0]["model"] == alias["model"]
    assert "tools" not in ollama.bodies[0]


def test_ollama_without_a_name_never_takes_pilots_own_alias_for_a_model(ollama, observer):
    names = ["pilot-window/coder-1b:4096", "coder:1b"]
    ollama.pages["/v1/models"] = {"data": [{"id": name} for name in names]}
    ollama.pages["/api/tags"] = {"models": [{"name": name} for name in names]}
    ollama.pages["/api/create"] = {"status": "success"}
    model = model_at(ollama, "ollama")
    model.send(ask(), observer)
    assert (ollama.bodies[0]["model"], model.profile.name) == ("pilot-window/coder-1b:8192", "small")


def test_an_ollama_with_room_enough_is_left_alone(ollama, observer):
    model_at(ollama, "ollama:coder", window=4096).send(ask(), observer)
    assert (ollama.bodies[0]["model"], observer.notices) == ("coder", [])


def test_an_ollama_that_refuses_is_kept_to_its_real_window(ollama, observer):
    model = model_at(ollama, "ollama:coder", window=16_000)
    model.send(ask(), observer)
    assert model.window == 4096
    assert "OLLAMA_CONTEXT_LENGTH=16000" in observer.notices[0]
