"""Quotas, policies and slips, in the shapes that providers send them."""

import json

import pytest
from pydantic import Field, create_model

from pilot.llm.decisions import schema_of
from pilot.llm.errors import ModelError
from tests.llm.server import Whole, error
from tests.llm.streams import anthropic, call_piece, chat, chunk, responses
from tests.llm.support import ENVIRONMENT, PLAN, READ, VERDICT, ask, model_at

KEEP = '{"keep": true}'
CALL = [call_piece(0, '{"path": "a"}', "Read", "x"), chunk("tool_calls")]
REPLIES = {"anthropic:claude-x": anthropic, "openai:gpt-x": responses, "gemini:gemini-x": chat}
LARGE = schema_of(create_model("Large", **{f"field{n}": (str, Field(description="Words. " * 20)) for n in range(30)}))


def gemini_quota(quota, said="", delay=None):
    details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]}]
    details += [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}] if delay else []
    message = "You exceeded your current quota, please check your plan and billing details." + " Read more." * 40 + said
    return Whole(
        429, [{"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}]
    )


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (gemini_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", delay="38s"), 38),
        (gemini_quota("GenerateContentInputTokensPerModelPerMinute", "Please retry in 38.5s.", "38s"), 38.5),
        (gemini_quota("GenerateRequestsPerMinutePerProjectPerModel"), pytest.approx(1, abs=0.3)),
        (error(429, "Rate limit reached. Please try again in 1m2.5s."), 62.5),
        (error(429, "Rate limit reached. Please try again in 250ms."), 0.25),
        ([{"error": {"code": "rate_limit_exceeded", "message": "Please try again in 7s."}}], 7),
    ],
)
def test_a_brief_limit_is_waited_out(server, observer, waits, answer, wait):
    server.script(answer, chat("Hello"))
    model_at(server, "gemini:gemini-x").send(ask(), observer)
    assert waits == [wait]


def test_a_daily_quota_stops_although_it_names_a_wait(server, observer, waits):
    server.script(gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "Please retry in 20s.", "20s"))
    with pytest.raises(ModelError, match=r"daily quota.*Resume tomorrow"):
        model_at(server, "gemini:gemini-x").send(ask(), observer)
    assert waits == []


def failed(code):
    response = {"error": {"code": code, "message": "Not allowed"}, "usage": {"input_tokens": 90, "output_tokens": 9}}
    return [*responses("Half")[:3], {"type": "response.failed", "response": response}]


@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        *(("openai:gpt-x", failed(code)) for code in ("bio_policy", "cyber_policy", "misalignment_policy_violation")),
        ("openai:gpt-x", [{"type": "error", "error": {"code": "cyber_policy", "message": "Not allowed"}}]),
        ("openai:gpt-x", error(400, "Not allowed: it may violate our usage policy", code="invalid_prompt")),
        ("openai:gpt-x", error(400, "Not allowed", code="content_filter")),
        ("compatible:m", [{"error": {"code": "500", "message": "Not allowed: your request was flagged"}}]),
        ("openrouter:m", error(403, "Not allowed: your input was flagged by moderation")),
    ],
)
def test_a_policy_error_stops_at_once_and_says_why(server, observer, waits, spec, answer):
    server.script(answer)
    with pytest.raises(ModelError, match=r"usage policy \(.*Not allowed.*Reword"):
        model_at(server, spec).send(ask(tools=(READ,)), observer)
    assert (len(server.bodies), waits) == (1, [])


def test_what_a_refused_stream_cost_is_reported(server, observer):
    server.script(failed("data_residency_mismatch"), failed("bio_policy"))
    for _ in range(2):
        with pytest.raises(ModelError, match="Not allowed"):
            model_at(server, "openai:gpt-x").send(ask(), observer)
    assert [usage.input for _, usage in observer.failures] == [90, 90]


GROQ_SLIP = {"message": "Failed to call a function.", "type": "invalid_request_error", "code": "tool_use_failed"}
every_slip = pytest.mark.parametrize(
    "slip",
    [
        Whole(400, {"error": GROQ_SLIP}),
        [{"error": GROQ_SLIP}],
        [chunk("function_call_filter: MALFORMED_FUNCTION_CALL", role="assistant")],
        [{"choices": [{"delta": {}, "finish_reason": "error", "native_finish_reason": "MALFORMED_FUNCTION_CALL"}]}],
        error(500, "error parsing tool call: invalid character"),
    ],
)


@every_slip
def test_a_malformed_call_is_asked_for_again_and_tools_stay_on(server, observer, waits, slip):
    server.script(slip, CALL, slip, slip, CALL)
    model = model_at(server)
    replies = [model.send(ask(tools=(READ,)), observer) for _ in range(3)]
    assert [(reply.stop, len(reply.message.tool_calls)) for reply in replies] == [
        ("done", 1),
        ("invalid", 0),
        ("done", 1),
    ]
    assert all("tools" in body for body in server.bodies)
    assert (waits, observer.notices) == ([], [])


def test_a_swallowed_call_turns_tools_off_for_that_call_only(server, observer):
    server.script([*chat(""), {"choices": [], "usage": {"completion_tokens": 30}}], chat("Done"), CALL)
    model = model_at(server)
    for _ in range(2):
        model.send(ask(tools=(READ,)), observer)
    assert ["tools" in body for body in server.bodies] == [True, False, True]


def test_json_that_failed_the_endpoints_own_check_does_not_cost_the_schema(server, observer):
    server.script(error(400, "Generated JSON does not match the schema", code="json_validate_failed"), chat(KEEP))
    model_at(server, "groq:m").send(ask(decision=VERDICT), observer)
    assert server.bodies[0] == server.bodies[1]


def is_enforced(body):
    return '"json_schema"' in json.dumps(body)


@pytest.mark.parametrize("spec", REPLIES)
@pytest.mark.parametrize(
    "complaint", ["The compiled grammar is too large", "Invalid schema: 'if' is not supported", "Bad request"]
)
def test_a_refused_schema_is_stated_and_others_are_still_enforced(server, observer, spec, complaint):
    server.script(error(400, complaint), *[REPLIES[spec](KEEP)] * 3)
    model = model_at(server, spec)
    for decision in (PLAN, VERDICT, PLAN):
        model.send(ask(decision=decision), observer)
    assert list(map(is_enforced, server.bodies)) == [True, False, True, False]
    assert "What comes first." in json.dumps(server.bodies[-1])
    assert len(observer.notices) == 1


def test_an_endpoint_without_schemas_is_not_offered_another(server, observer):
    server.script(error(400, "This model does not support response format json_schema"), chat(KEEP), chat(KEEP))
    model = model_at(server, "groq:m")
    for decision in (PLAN, VERDICT):
        model.send(ask(decision=decision), observer)
    assert list(map(is_enforced, server.bodies)) == [True, False, False]


def test_tools_refused_as_strict_leave_other_tools_strict(server, observer):
    server.script(error(400, "The compiled grammar is too large"), *[anthropic("Hi")] * 3)
    model = model_at(server, "anthropic:claude-x")
    for tool in (PLAN, READ, PLAN):
        model.send(ask(tools=(tool,)), observer)
    assert [body["tools"][0].get("strict") for body in server.bodies] == [True, None, True, None]


@pytest.mark.parametrize(
    ("spec", "reply"), [("anthropic:claude-x", anthropic), ("openrouter:anthropic/claude-x", chat)]
)
def test_a_schema_over_claudes_limit_is_stated_without_a_refusal(server, observer, spec, reply):
    server.script(reply("{}"))
    model_at(server, spec).send(ask(decision=LARGE), observer)
    assert not is_enforced(server.bodies[0])
    assert "field29" in json.dumps(server.bodies[0])


def test_claude_gets_as_many_strict_tools_as_it_can_compile(server, observer):
    server.script(anthropic("Hi"))
    plans = [PLAN.model_copy(update={"name": f"plan{n}"}) for n in range(6)]
    model_at(server, "anthropic:claude-x").send(ask(tools=(LARGE, ENVIRONMENT, READ, *plans)), observer)
    strict = [tool["name"] for tool in server.bodies[0]["tools"] if tool.get("strict")]
    assert strict[:2] == ["Read", "plan0"]
    assert "plan5" not in strict
