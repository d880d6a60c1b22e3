"""What an endpoint lacks is made up for."""

import json

import pytest

from pilot.llm.errors import ModelError
from pilot.llm.messages import Message, ToolCall
from pilot.llm.probe import probe
from tests.llm.server import error
from tests.llm.streams import call_piece, chat, chunk
from tests.llm.support import PICTURE, READ, VERDICT, ask, model_at, result, user

KEEP = '{"keep": true}'
TEXT_CALL = 'I will look.\n<tool_call>\n{"name": "Read", "arguments": {"path": "a.py"}}\n</tool_call>'


def formats(server):
    return [body.get("response_format", {}).get("type") for body in server.bodies]


def system_prompt(body):
    return body["messages"][0]["content"]


@pytest.mark.parametrize("complaint", ["response_format is unavailable", "Bad request"])
def test_a_schema_gives_way_to_json_mode_and_then_to_the_prompt(server, observer, complaint):
    server.script(error(400, complaint), error(400, complaint), chat(KEEP), chat(KEEP))
    model = model_at(server, "lmstudio:coder")
    assert [model.send(ask(decision=VERDICT), observer).message.text for _ in range(2)] == [KEEP, KEEP]
    assert formats(server) == ["json_schema", "json_object", None, None]
    assert '"keep"' in system_prompt(server.bodies[-1])
    assert len(observer.notices) == 1


def test_a_fallback_that_did_not_help_is_forgotten(server, observer):
    server.script(*[error(400, "Bad request")] * 3, chat(KEEP))
    model = model_at(server, "lmstudio:coder")
    with pytest.raises(ModelError, match="Bad request"):
        model.send(ask(decision=VERDICT), observer)
    model.send(ask(decision=VERDICT), observer)
    assert formats(server)[-1] == "json_schema"


def test_a_grammar_that_fails_with_500_is_not_waited_for(server, observer, waits):
    server.script(error(500, "Failed to parse grammar"), chat(KEEP))
    model_at(server, "lmstudio:coder").send(ask(decision=VERDICT), observer)
    assert (formats(server), waits) == (["json_schema", "json_object"], [])


@pytest.mark.parametrize(("profile", "stated"), [("full", True), ("small", False)])
def test_a_schema_enforced_by_grammar_is_also_stated_except_to_small_models(server, observer, profile, stated):
    server.script(chat(KEEP))
    model_at(server, "lmstudio:coder", profile=profile).send(ask(decision=VERDICT), observer)
    assert ("Whether to keep a change." in system_prompt(server.bodies[0])) == stated


def test_a_schema_that_is_silently_ignored_moves_into_the_prompt(server, observer):
    server.script(chat("Yes, keep it."), chat(KEEP))
    assert model_at(server, profile="small").send(ask(decision=VERDICT), observer).message.text == KEEP
    assert '"keep"' in system_prompt(server.bodies[1])
    assert observer.failures[0][1].output > 0


def test_prose_from_a_model_that_saw_the_schema_is_returned_as_invalid(server, observer):
    server.script(chat("Yes, keep it."))
    assert model_at(server).send(ask(decision=VERDICT), observer).stop == "invalid"


def test_a_decision_is_accepted_from_the_reasoning(server, observer):
    server.script(chat(reasoning_content=f'Maybe {{"keep": false}}? No: {KEEP}, unlike {{"x": 1}}'))
    assert model_at(server).send(ask(decision=VERDICT), observer).message.text == KEEP


def test_reasoning_without_a_decision_is_retried_without_the_schema(server, observer):
    server.script(chat(reasoning_content="Let me think"), chat(KEEP))
    assert model_at(server, "lmstudio:coder").send(ask(decision=VERDICT), observer).message.text == KEEP
    assert formats(server) == ["json_schema", "json_object"]


@pytest.mark.parametrize("decision", [None, VERDICT])
def test_an_empty_reply_is_returned(server, observer, decision):
    server.script(chat(""))
    reply = model_at(server).send(ask(decision=decision), observer)
    assert (reply.stop, reply.message.text) == ("done", "")


def test_rejected_tools_are_emulated_through_a_whole_conversation(server, observer):
    server.script(error(400, "coder does not support tools"), chat(TEXT_CALL), chat(TEXT_CALL))
    model = model_at(server)
    first = model.send(ask(tools=(READ,)), observer).message
    [call] = first.tool_calls
    assert (first.text, call.name, json.loads(call.arguments)) == ("I will look.", "Read", {"path": "a.py"})

    second = model.send(ask("Hello", first, result(call, "x = 1"), "Go ahead", tools=(READ,)), observer).message
    earlier, later = server.bodies[1:]
    assert "tools" not in later
    assert READ.description in system_prompt(later)
    assert later["messages"][:2] == earlier["messages"]
    assert later["messages"][2]["content"] == TEXT_CALL
    assert later["messages"][3]["content"] == '<tool_result name="Read">\nx = 1\n</tool_result>\n\nGo ahead'
    assert second.tool_calls[0].id != call.id


def test_tools_that_were_never_read_are_emulated(server, observer):
    server.script(chat("I cannot read files.", read=19), chat(TEXT_CALL, read=200))
    assert model_at(server).send(ask(tools=(READ,)), observer).message.tool_calls
    assert ["tools" in body for body in server.bodies] == [True, False]


@pytest.mark.parametrize(("written", "native"), [(27, [True, False]), (1, [True])])
def test_a_call_that_the_server_swallowed_is_asked_for_as_text(server, observer, written, native):
    usage = {"choices": [], "usage": {"prompt_tokens": 150, "completion_tokens": written}}
    server.script([*chat(""), usage], chat(TEXT_CALL))
    reply = model_at(server).send(ask(tools=(READ,)), observer)
    assert ["tools" in body for body in server.bodies] == native
    assert len(reply.message.tool_calls) == native.count(False)


def test_tools_that_were_read_but_not_needed_stay_native(server, observer):
    server.script(chat("Nothing to do.", read=150))
    assert model_at(server).send(ask(tools=(READ,)), observer).message.text == "Nothing to do."


def test_llama_server_is_asked_what_its_template_supports(server, observer):
    server.pages["/v1/models"] = {"data": [{"id": "m.gguf", "owned_by": "llamacpp", "meta": {"n_ctx": 4096}}]}
    server.pages["/props"] = {"chat_template_caps": {"supports_tools": False}, "modalities": {"vision": False}}
    server.script(chat(TEXT_CALL))
    model = model_at(server, "llamacpp")
    assert model.send(ask(tools=(READ,)), observer).message.tool_calls
    assert (server.bodies[0]["model"], "tools" in server.bodies[0]) == ("m.gguf", False)
    assert (model.window, model.sees_images) == (4096, False)


@pytest.mark.parametrize(("served", "profile"), [("SmolLM2-135M-Q8_0.gguf", "small"), ("coder-32B.gguf", "full")])
def test_a_model_that_is_not_named_gets_the_profile_of_the_one_served(server, served, profile):
    server.pages["/v1/models"] = {"data": [{"id": served, "owned_by": "llamacpp"}]}
    assert model_at(server, "llamacpp").profile.name == profile
    assert model_at(server, "llamacpp", profile="full").profile.name == "full"


@pytest.mark.parametrize(
    ("complaint", "gone"),
    [
        ("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", '"max_tokens"'),
        ("Extra inputs are not permitted: stream_options", "stream_options"),
        ("'temperature' does not support 0.5 with this model", "temperature"),
        ("Unrecognized request argument: reasoning_effort", "reasoning_effort"),
        ("unknown variant `image_url`, expected `text`", "image_url"),
        ("System role not supported", '"system"'),
    ],
)
def test_a_rejected_parameter_is_left_out(server, observer, complaint, gone):
    server.script(error(400, complaint), chat("Hi"))
    model_at(server, effort="low").send(ask(user("Look", images=(PICTURE,)), temperature=0.5), observer)
    assert [gone in json.dumps(body) for body in server.bodies] == [True, False]
    assert "You build apps." in json.dumps(server.bodies[1])


def test_roles_always_alternate(server, observer):
    server.script(chat("Hi"))
    said = [Message(role="assistant", text=text) for text in ("", "a", "b")]
    model_at(server).send(ask("one", said[0], "two", Message(role="system", text="Late."), *said[1:]), observer)
    assert [turn["content"] for turn in server.bodies[0]["messages"]] == [
        "You build apps.\n\nLate.",
        "one\n\ntwo",
        "a\n\nb",
        "Go on.",
    ]


def test_calls_and_results_are_always_paired(server, observer):
    server.script(chat("Hi"))
    calls = [ToolCall(id=name, name="Read", arguments='{"path": ') for name in "abc"]
    asked = Message(role="assistant", tool_calls=tuple(calls[:2]))
    history = ("Hello", asked, "Wait", result(calls[1], "bad \udcff byte"), result(calls[2], "stray"))
    model_at(server).send(ask(*history, tools=(READ,)), observer)
    assert [turn["role"] for turn in server.bodies[0]["messages"][2:]] == ["assistant", "tool", "tool", "user"]


def test_the_probe_reports_what_really_works(server, observer):
    called = [call_piece(0, '{"city": "Oslo"}', "LookUp", "c1"), chunk("tool_calls")]
    server.script(chat("OK"), error(400, "no json_schema"), chat('{"sky": "clear"}'), called)
    findings = {finding.subject: finding for finding in probe(model_at(server, "groq:coder", window=4096), observer)}
    assert [subject for subject, finding in findings.items() if not finding.ok] == ["window"]
    assert "emulated" in findings["schemas"].detail
    assert "natively" in findings["tools"].detail


def test_the_probe_stops_at_a_wrong_key(server, observer):
    server.script(error(401, "No"))
    endpoint, key = probe(model_at(server), observer)
    assert (endpoint.ok, key.ok) == (True, False)
    assert "key_variable" in key.remedy
