"""The lab through the real SDKs, against a server that refuses what the providers refuse."""

import json
import time

import pytest

from pilot.lab.notebook import Notebook
from tests.llm import streams
from tests.llm.conftest import server
from tests.llm.server import STALL, error
from tests.web.pages import words

__all__ = ["server"]
APIS = {
    "anthropic:claude-sonnet-5-5": streams.anthropic,
    "openai:gpt-6.2-sol": streams.responses,
    "compatible:coder": streams.chat,
}
HELLO = [{"role": "user", "text": "Hello"}]


def overloaded(wait=0):
    return error(500, "Overloaded", {"retry-after": str(wait)})


@pytest.fixture(params=APIS)
def says(request, server, model, monkeypatch):
    """Makes one API the lab's model, and gives the stream for a reply in it. It must come before `client`."""
    monkeypatch.setenv("PILOT_MODEL", request.param)
    monkeypatch.setenv("PILOT_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("PILOT_MAX_CALLS", "4")
    return APIS[request.param]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(client, times):
    return client.post("lab/runs", json={"messages": HELLO, "options": "", "models": "", "times": times})


def runs_once_ended(client, pilot):
    until(lambda: 'id="stop"' not in client.get("lab/1").text)
    return Notebook.of(pilot.root).get(1).runs


def test_edited_tool_conversations_are_accepted(says, server, pilot, first, tmp_path):
    call = first("Developer") + 1
    stored = json.loads(pilot.text("lab", call, "--print").out)
    at = next(index for index, each in enumerate(stored) if each.get("tool_calls"))
    before, calling, (result, *results) = stored[:at], stored[at], stored[at + 1 :]
    writing, *other_calls = calling["tool_calls"]

    def with_arguments(text):
        return [calling | {"tool_calls": [writing | {"arguments": text}, *other_calls]}, result, *results]

    edits = {
        "edited.py": with_arguments('{"path": "edited.py", "text": ""}'),
        "": with_arguments('{"path": "unclosed'),
        "A new result.": [calling, result | {"text": "A new result."}, *results],
        "Wait.": [calling, {"role": "user", "text": "Wait."}, *results],
        "Its call is gone.": [result | {"text": "Its call is gone."}, *results],
        "Now mine.": [calling | {"role": "user", "text": "Now mine."}, result, *results],
        "Now an order.": [calling | {"role": "system", "text": "Now an order."}, result, *results],
        "Now its own.": [calling, result | {"role": "assistant", "text": "Now its own."}, *results],
        "No results.": [calling | {"text": "No results."}],
    }
    for mark, ending in edits.items():
        (tmp_path / "edited.json").write_text(json.dumps([*before, *ending]))
        server.script(says("Fine."))
        [run] = pilot("lab", call, "--from", "edited.json").event("experiment")["runs"]
        assert (run["reply"]["text"], run["spent"]["calls"], server.unscripted) == ("Fine.", 1, []), mark
        assert mark in json.dumps(server.bodies[-1]) and server.bodies[-1]["tools"]


def test_a_retry_is_counted_and_its_reply_kept(says, server, pilot):
    server.script(overloaded(), overloaded(), says("At last."))
    [run] = pilot("lab", "--say", "Hello").event("experiment")["runs"]
    assert (run["reply"]["text"], run["spent"]["calls"], len(server.bodies)) == ("At last.", 3, 3)


def test_retries_count_against_the_cap_on_calls(says, server, client, pilot):
    server.script(*[overloaded()] * 28)
    start(client, times=4)
    runs = runs_once_ended(client, pilot)
    assert len(server.bodies) == sum(run.spent.calls for run in runs) == 4
    assert all("`--max-calls N`" in run.error for run in runs) and any("500: Overloaded" in run.error for run in runs)
    assert "made 4 of its 4 calls" in words(client.get("lab").text)
    assert "its cap" in start(client, times=1).text


@pytest.mark.parametrize(("flag", "cap"), [("--max-cost", 2.5), ("--max-tokens", 1300)])
def test_attempts_that_were_paid_for_count_against_the_other_caps(says, server, pilot, monkeypatch, flag, cap):
    monkeypatch.setattr("pilot.context.budget.cost_of", lambda *_: 1.0)
    server.script(overloaded(), *[says("Roses. " * 120)] * 4)
    found = pilot("lab", "--say", "Hello", "-n", 4, flag, cap, "--max-calls", 9, status=1).event("experiment")
    assert found["spent"]["calls"] == len(server.bodies) < 5
    assert found["spent"]["cost"] <= cap and found["spent"]["input_tokens"] + found["spent"]["output_tokens"] <= 1300
    assert all(run["reply"] or f"`{flag} N`" in run["error"] for run in found["runs"])


def test_stop_ends_a_wait_and_a_stream_and_keeps_what_has_arrived(says, server, client, pilot):
    server.script(says("Roses."), overloaded(wait=290), [*says("Violets are")[:2], STALL])
    start(client, times=3)
    until(lambda: all(each in client.get("lab/1").text for each in ("Trying again", "Roses.")) and not server.answers)
    client.post("lab/1/stop")
    runs = runs_once_ended(client, pilot)
    assert [run.reply.text if run.reply else run.error for run in runs] == ["Roses.", "Stopped.", "Stopped."]
    assert len(server.bodies) == sum(run.spent.calls for run in runs) == 3


@pytest.fixture
def only_a_key(server, model, monkeypatch):
    monkeypatch.delenv("PILOT_MODEL")
    monkeypatch.delenv("PILOT_BASE_URL")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a1B2c3D4e5F6g7H8")


def test_a_model_that_was_found_by_its_key_is_named_with_its_address_first(only_a_key, server, client, pilot):
    destination = f"anthropic:claude-sonnet-5-5 → {server.url}"
    assert f"{destination} Run" in words(client.get("lab").text)
    assert words(client.get("lab/destinations?models=").text) == destination
    assert "no key for openai" in client.get("lab/destinations?models=openai").text
    assert server.headers == []
    server.script(streams.anthropic("Hi."))
    assert pilot("lab", "--say", "Hello").events()[0]["text"] == f"Model: {destination}"
