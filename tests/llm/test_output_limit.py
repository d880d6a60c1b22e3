"""A model gets room and time to reason, and a cap takes no more of that room than it must."""

import httpx2
import pytest

from pilot.context.budget import Allowance
from pilot.llm.errors import ModelError
from pilot.llm.messages import Usage
from pilot.llm.prices import cost_of
from pilot.llm.profile import FULL
from pilot.llm.tokens import estimate_request
from pilot.schema.settings import Settings
from tests.llm.server import error
from tests.llm.streams import anthropic, call_piece, chat, chunk, responses
from tests.llm.support import READ, ask, model_at

REPLIES = {"anthropic:claude-sonnet-5-5": anthropic, "openai:gpt-6.2-sol": responses, "gemini:gemini-3.8-flash": chat}
SONNET = "anthropic:claude-sonnet-5-5"
every_api = pytest.mark.parametrize("spec", REPLIES)


def sent(server, observer, spec, asked=FULL.output_tokens, overruns=0, **settings):
    """The limit and the effort that reach the endpoint."""
    server.script(REPLIES.get(spec, chat)("Hi"))
    model = model_at(server, spec, **settings)
    model.send(model.with_output_limit(ask(max_output_tokens=asked, overruns=overruns)), observer)
    body = server.bodies[-1]
    effort = body.get("reasoning_effort") or (body.get("reasoning") or body.get("output_config", {})).get("effort")
    return body.get("max_tokens") or body["max_output_tokens"], effort


@every_api
def test_a_reply_that_met_the_limit_gets_more_room_and_less_reasoning(server, observer, spec):
    assert [sent(server, observer, spec, overruns=count) for count in range(3)] == [
        (64_000, None),
        (128_000, "low"),
        (128_000, "low"),
    ]


@every_api
def test_the_setting_is_the_limit_but_lengthens_no_short_reply(server, observer, spec):
    assert sent(server, observer, spec, overruns=1, max_output_tokens=30_000, effort="high") == (30_000, "low")
    assert sent(server, observer, spec, asked=500, max_output_tokens=30_000) == (500, None)


def test_the_limit_is_the_one_that_the_endpoint_states(server, observer):
    server.pages["/v1/models/claude-sonnet-5-5"] = {"max_input_tokens": 1_000_000, "max_tokens": 128_000}
    server.pages["/v1/models"] = {"data": [{"id": "m", "context_window": 131_072, "max_completion_tokens": 8192}]}
    assert [sent(server, observer, spec)[0] for spec in (SONNET, "groq:m")] == [128_000, 8192]


def test_a_known_window_bounds_the_limit_and_a_guessed_one_does_not(server, observer):
    assert sent(server, observer, "compatible:m", max_output_tokens=50_000, window=8192)[0] < 8192
    assert sent(server, observer, "compatible:m", max_output_tokens=50_000)[0] == 50_000
    assert sent(server, observer, "compatible:m-1b", asked=700)[0] == 700


def test_an_endpoint_that_silently_dislikes_the_lower_effort_keeps_its_tools(server, observer):
    server.script(error(400, "Bad request"), chat("Hi"))
    model_at(server).send(ask(tools=(READ,), overruns=1), observer)
    assert [("reasoning_effort" in body, "tools" in body) for body in server.bodies] == [(True, True), (False, True)]


def test_credit_that_covers_a_shorter_reply_is_used(server, observer):
    short = "This request requires more credits, or fewer max_tokens. You requested up to 64000, but can only afford {}"
    server.script(error(402, short.format(20_000)), chat("Hi"), error(402, short.format(90)))
    model, request = model_at(server, "openrouter:m"), ask(max_output_tokens=64_000)
    model.send(request, observer)
    assert server.bodies[1]["max_tokens"] == 20_000
    with pytest.raises(ModelError, match="Add credit"):
        model.send(request, observer)


@every_api
@pytest.mark.parametrize(("settings", "seconds"), [({}, 3200), ({"first_token_timeout": 600}, 600)])
def test_silence_may_last_as_long_as_the_limit_takes_to_write(server, observer, monkeypatch, spec, settings, seconds):
    limits, send = [], httpx2.HTTPTransport.handle_request

    def recording(transport, request):
        limits.append(request.extensions["timeout"]["read"])
        return send(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", recording)
    sent(server, observer, spec, overruns=1, **settings)
    assert limits[-1] == seconds


@pytest.mark.parametrize(
    ("spec", "first"), [("compatible:m", chunk(reasoning="Hm")), ("gemini:gemini-x", chunk(content="Reading."))]
)
def test_a_pause_in_reasoning_or_before_a_held_call_is_not_a_stall(server, observer, spec, first):
    server.script([first, 0.5, call_piece(0, "{}", "Read", "x"), chunk("tool_calls")])
    assert model_at(server, spec, idle_timeout=0.2).send(ask(tools=(READ,)), observer).stop == "done"


@pytest.mark.parametrize("dollars", [0.02, 0.3, 1.2])
def test_a_cap_shortens_a_reply_only_to_what_it_can_pay_for(dollars):
    request = Allowance(Settings(max_cost=dollars)).limited(ask(max_output_tokens=128_000), SONNET)
    prompt, limit = estimate_request(request), request.max_output_tokens
    costs = [cost_of(SONNET, Usage(input=prompt, cache_write=prompt, output=each)) for each in (limit, limit + 1)]
    assert costs[0] <= dollars < costs[1]


def test_a_call_waits_for_another_sooner_than_be_shortened_by_it():
    request = ask(max_output_tokens=128_000)
    for dollars, joins in ((2, False), (3, True)):
        allowance = Allowance(Settings(max_cost=dollars))
        allowance.reserve(request, SONNET)
        assert allowance.can_join(request, SONNET) == joins
