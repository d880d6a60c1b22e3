"""Limits and caps, through the command line and the providers' own APIs."""

import pytest

from tests.llm.server import Server
from tests.llm.streams import anthropic, responses
from tests.support import shop

SONNET = "anthropic:claude-sonnet-5-5"


@pytest.fixture
def server():
    with Server() as running:
        yield running
    assert not running.unscripted


@pytest.fixture
def ask(pilot, server):
    pilot.existing(shop.FILES)

    def asking(model, *flags, status=0):
        return pilot("ask", "Well?", "--model", model, "--base-url", f"{server.url}/v1", *flags, status=status)

    return asking


def having_read(tokens, events):
    events[0]["message"]["usage"]["cache_read_input_tokens"] = tokens
    return events


def test_a_reply_that_met_the_limit_is_asked_for_with_more_room_and_less_reasoning(ask, server):
    read = {"type": "function_call", "call_id": "c", "name": "read_file", "arguments": '{"path": "prices.py"}'}
    server.script(responses(incomplete="max_output_tokens"), responses(read), responses("Yes."))
    assert ask("openai:gpt-6.2-sol").event("message")["text"] == "Yes."
    sent = [(body["max_output_tokens"], body.get("reasoning")) for body in server.bodies]
    assert sent == [(64_000, None), (128_000, {"effort": "low"}), (64_000, None)]


def test_the_output_limit_can_be_set(ask, server, monkeypatch):
    monkeypatch.setenv("PILOT_MAX_OUTPUT_TOKENS", "90000")
    server.script(anthropic("Yes."))
    ask(SONNET)
    assert server.bodies[0]["max_tokens"] == 90_000
    monkeypatch.setenv("PILOT_MAX_OUTPUT_TOKENS", "0")
    assert "max_output_tokens" in ask(SONNET, status=2).err


def test_a_large_limit_does_not_keep_a_small_cap_from_paying_for_a_retry(ask, server, monkeypatch):
    monkeypatch.setattr("pilot.llm.fallbacks.retries.sleep", lambda _: None)
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    server.script([*anthropic("Half")[:3], overloaded], anthropic("Yes."))
    ask(SONNET, "--max-cost", "0.2")
    first, second = (body["max_tokens"] for body in server.bodies)
    assert 18_000 < second < first < 20_000


def test_a_model_newer_than_the_price_list_is_held_by_the_cap_on_money(ask, server):
    assert "--max-cost N" in ask("anthropic:claude-opus-99", "--max-cost", "0.001", status=1).err
    server.script(anthropic("Yes."))
    ran = ask("anthropic:claude-opus-99")
    assert ran.notes.count("prices it as anthropic:claude-opus-") == 1
    assert ran.event("call")["total"]["cost"] > 0


def test_where_the_price_is_known_tokens_are_capped_only_on_request(ask, pilot, server):
    read = ({"type": "tool_use", "id": "c", "name": "read_file", "input": {"path": "prices.py"}},)
    server.script(having_read(6_000_000, anthropic(read, stop="tool_use")), anthropic("Yes."))
    assert ask(SONNET).event("call")["total"]["cached_tokens"] > 6_000_000
    assert "5,000,000" not in pilot.text("status").out
    server.script(having_read(6_000_000, anthropic(read, stop="tool_use")))
    assert "--max-tokens N" in ask(SONNET, "--max-tokens", "5000000", status=1).err
