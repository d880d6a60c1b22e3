"""Failures on the way, for every API."""

import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from pilot.llm.errors import KeyRejected, ModelError
from pilot.llm.messages import Usage
from pilot.llm.providers.registry import open_model
from pilot.schema.settings import Settings
from tests.llm import streams
from tests.llm.server import DROP, STALL, Whole, error
from tests.llm.support import ask, model_at

REPLIES = {"compatible:coder": streams.chat, "anthropic:claude-x": streams.anthropic, "openai:gpt-x": streams.responses}
UP_TO_FIRST_TOKEN = {"compatible:coder": 1, "anthropic:claude-x": 3, "openai:gpt-x": 3}
every_api = pytest.mark.parametrize("spec", REPLIES)


@every_api
def test_a_rate_limit_is_waited_out_visibly(server, observer, waits, spec):
    server.script(error(429, "Slow down", {"retry-after": "20"}), REPLIES[spec]("Hello there"))
    reply = model_at(server, spec).send(ask(), observer)
    assert (reply.stop, reply.message.text, "".join(observer.deltas)) == ("done", "Hello there", "Hello there")
    assert waits == [20]
    assert "20 s" in observer.notices[0]
    assert observer.failures == [("429: Slow down", Usage())]


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (error(429, "Busy", {"retry-after-ms": "1500", "retry-after": "2"}), 1.5),
        (error(503, "Busy", {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (error(429, "Limit 30000, Used 25000, Requested 9000. Please try again in 8.2s."), 8.2),
        (Whole(429, [{"error": {"message": "You exceeded your current quota. Please retry in 31s."}}]), 31),
        (error(429, "This would exceed your rate limit of 30,000 input tokens per minute", {"retry-after": "9"}), 9),
    ],
)
def test_a_wait_is_read_wherever_it_is_stated(server, observer, waits, answer, wait):
    server.script(answer, streams.chat("Hello"))
    model_at(server).send(ask(), observer)
    assert waits == [wait]


@pytest.mark.parametrize(
    ("spec", "answer", "says"),
    [
        ("openai:gpt-x", error(429, "Check your plan", code="insufficient_quota"), "quota"),
        ("anthropic:claude-x", error(429, "Stop", error_code="enforced_spend_limit_reached"), "quota"),
        ("anthropic:claude-x", error(400, "Your credit balance is too low"), "quota"),
        ("compatible:coder", error(402, "Pay up"), "quota"),
        ("anthropic:claude-x", error(429, "Slow down", {"retry-after": "86400"}), "Resume in 86400 s"),
        ("anthropic:claude-x", error(404, "model: claude-x", type="not_found_error"), "does not know the model"),
        ("openai:gpt-x", error(404, "No", code="model_not_found"), "does not know the model"),
        ("compatible:coder", Whole(404, "<h1>Not\nFound</h1>"), "--base-url"),
        ("compatible:coder", Whole(200, "<h1>Sign in</h1>"), "--base-url"),
        ("compatible:coder", Whole(200, {"status": "up"}), "--base-url"),
        ("compatible:coder", Whole(307, "", {"location": "/v1/chat/completions"}), "--base-url"),
        ("compatible:coder", error(400, "Nobody knows why"), "Nobody knows why"),
    ],
)
def test_what_waiting_cannot_mend_stops_at_once(server, observer, waits, spec, answer, says):
    server.script(answer)
    with pytest.raises(ModelError, match=says) as raised:
        model_at(server, spec).send(ask(), observer)
    assert "\n" not in str(raised.value)
    assert (len(server.bodies), waits) == (1, [])


@every_api
def test_retries_back_off_and_end(server, observer, waits, spec):
    server.script(*[error(529, "Overloaded")] * 7)
    with pytest.raises(ModelError, match="keeps failing"):
        model_at(server, spec).send(ask(), observer)
    assert len(server.bodies) == 7
    assert waits == sorted(waits)


@every_api
@pytest.mark.parametrize("status", [401, 403, 400])
def test_an_echoed_key_is_in_no_error(server, observer, monkeypatch, spec, status):
    monkeypatch.setenv("GATEWAY_KEY", "sk-very-secret")
    server.script(error(status, "Not for sk-very-secret or tenant-secret"))
    with pytest.raises(ModelError) as raised:
        model_at(server, spec, key_variable="GATEWAY_KEY", headers={"api-key": "tenant-secret"}).send(ask(), observer)
    assert "secret" not in str(raised.value)
    assert isinstance(raised.value, KeyRejected) == ("GATEWAY_KEY" in str(raised.value)) == (status != 400)


@every_api
def test_an_unreachable_endpoint_is_named(observer, spec):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"Cannot reach {address} .*Start the server"):
            open_model(spec, Settings(base_url=address)).send(ask(), observer)


@every_api
@pytest.mark.parametrize("ending", [[], [DROP], [STALL]], ids=["closed", "dropped", "stalled"])
def test_a_stream_that_ends_early_is_cut(server, observer, spec, ending):
    server.script(REPLIES[spec]("def")[: UP_TO_FIRST_TOKEN[spec]] + ending)
    reply = model_at(server, spec, idle_timeout=0.1 if STALL in ending else 60).send(ask(), observer)
    assert (reply.stop, reply.message.text) == ("cut", "def")
    assert reply.usage.input > 0
    assert reply.usage.output > 0


@every_api
def test_a_connection_lost_before_any_token_is_retried(server, observer, spec):
    server.script([DROP], REPLIES[spec]("Hello"))
    assert model_at(server, spec).send(ask(), observer).message.text == "Hello"


def test_the_idle_timeout_does_not_apply_to_the_first_token(server, observer):
    server.script([streams.chunk(role="assistant"), 0.1, streams.chunk("stop", content="Hello")])
    reply = model_at(server, idle_timeout=0.01).send(ask(), observer)
    assert (reply.stop, reply.message.text) == ("done", "Hello")


@every_api
def test_keep_alives_do_not_count_as_a_first_token(server, observer, spec):
    server.script([STALL], [STALL])
    with pytest.raises(ModelError, match="first_token_timeout"):
        model_at(server, spec, first_token_timeout=0.1).send(ask(), observer)


@every_api
def test_the_connect_timeout_bounds_only_the_connection(server, observer, monkeypatch, spec):
    limits, send = [], httpx2.HTTPTransport.handle_request

    def recording(transport, request):
        limits.append(dict(request.extensions["timeout"]))
        return send(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", recording)
    server.script(REPLIES[spec]("Hello"))
    model_at(server, spec, connect_timeout=33, first_token_timeout=900).send(ask(), observer)
    assert (limits[-1]["connect"], limits[-1]["read"]) == (33, 900)


@pytest.mark.parametrize(
    ("spec", "event"),
    [
        ("compatible:coder", {"error": {"message": "Broke", "code": 502}}),
        ("anthropic:claude-x", {"type": "error", "error": {"type": "overloaded_error", "message": "Broke"}}),
        ("openai:gpt-x", {"type": "error", "code": "server_error", "message": "Broke"}),
        ("openai:gpt-x", {"type": "response.failed", "response": {"error": {"code": "x", "message": "Broke"}}}),
    ],
)
def test_an_error_in_mid_stream_is_recorded_and_retried(server, observer, spec, event):
    server.script([*REPLIES[spec]("Half")[: UP_TO_FIRST_TOKEN[spec]], event], REPLIES[spec]("Whole"))
    assert model_at(server, spec).send(ask(), observer).message.text == "Whole"
    [(cause, usage)] = observer.failures
    assert "Broke" in cause
    assert usage.input == (240 if spec.startswith("anthropic") else 0)


def test_threads_share_a_model(server, observer):
    server.script(*(streams.chat(f"reply {number}") for number in range(6)))
    model = model_at(server)
    with ThreadPoolExecutor(6) as pool:
        texts = pool.map(lambda _: model.send(ask(), observer).message.text, range(6))
    assert sorted(texts) == [f"reply {number}" for number in range(6)]
