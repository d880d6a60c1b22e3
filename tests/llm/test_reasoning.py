"""Reasoning is streamed, and goes back valid or not at all."""

import json
import re
from itertools import count
from pathlib import Path

import pytest

from pilot.context.redaction import Redactor
from pilot.files.secrets.redactor import Secrets
from pilot.llm.messages import Message, ToolCall
from tests.llm.server import error
from tests.llm.streams import anthropic, call_piece, chat, chunk, responses
from tests.llm.support import READ, VERDICT, ask, model_at, result

NUMBERS = count()
SECRET = "hunter2-very-secret"
CLAUDE, GPT, GEMINI = "anthropic:claude-x", "openai:gpt-x", "gemini:gemini-x"


def reply_of(spec, thought, *paths):
    """Reasoning, and a call for each path."""
    calls = [(f"c{next(NUMBERS)}", json.dumps({"path": path})) for path in paths]
    if spec == CLAUDE:
        thinking = ({"type": "thinking", "signature": "signed"}, {"type": "thinking_delta", "thinking": thought})
        uses = [
            ({"type": "tool_use", "id": name, "name": "Read"}, {"type": "input_json_delta", "partial_json": given})
            for name, given in calls
        ]
        return anthropic(thinking, "Reading.", *uses)
    if spec == GPT:
        reasoning = {"type": "reasoning", "summary": [{"text": thought}], "encrypted_content": "sealed"}
        uses = [{"type": "function_call", "call_id": name, "name": "Read", "arguments": given} for name, given in calls]
        return responses(reasoning, "Reading.", *uses)
    signed = {"google": {"thought_signature": "signed"}}
    pieces = [call_piece(n, given, "Read", name, extra_content=signed) for n, (name, given) in enumerate(calls)]
    return [chunk(reasoning_content=thought), chunk(content="Reading."), *pieces, chunk("stop")]


def converse(server, observer, spec, turns, tools=(READ,)):
    """One more turn, by a model that has just been opened, from a history that has been stored."""
    said = model_at(server, spec).send(ask("Hello", *turns, tools=tools), observer).message
    safe = Redactor(Secrets.gather(Path(), (), [SECRET])).message(said)
    stored = Message.model_validate_json(safe.model_dump_json(exclude_defaults=True))
    turns += [stored, *([result(call, "text") for call in stored.tool_calls] or ["More"])]


def thoughts_sent(server):
    return ["".join(re.findall(r"thought (\d)", json.dumps(body))) for body in server.bodies]


@pytest.mark.parametrize("spec", [CLAUDE, GPT, GEMINI])
def test_reasoning_and_arguments_are_streamed_apart_from_the_text(server, observer, spec):
    server.script(reply_of(spec, "Look first.", "a", "b"))
    model_at(server, spec).send(ask(tools=(READ,)), observer)
    assert (observer.thoughts, observer.deltas) == (["Look first."], ["Reading."])
    assert observer.pieces == [(0, "Read", '{"path": "a"}'), (1, "Read", '{"path": "b"}')]


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        (CLAUDE, "Invalid `signature` in `thinking` block"),
        (GPT, "The encrypted content could not be verified"),
        (GEMINI, "Corrupted thought signature"),
    ],
)
def test_reasoning_that_was_rejected_is_dropped_once_and_for_good(server, observer, spec, complaint):
    first, *later = (reply_of(spec, f"thought {n}", "a") for n in range(1, 5))
    server.script(first, error(400, complaint), *later)
    turns = []
    for tools in [(READ,), *[(READ, VERDICT)] * 3]:
        converse(server, observer, spec, turns, tools)
    assert thoughts_sent(server) == ["", "1", "", "2", "23"]


@pytest.mark.parametrize("spec", [CLAUDE, GPT])
def test_a_gateway_that_repeats_its_call_ids_still_gets_each_call_answered(server, observer, spec):
    server.script(*[reply_of(spec, "thought 1", "a")] * 3)
    turns = []
    for _ in range(3):
        converse(server, observer, spec, turns)
    assert thoughts_sent(server) == ["", "1", ""]


def test_the_drop_holds_although_the_next_reply_had_no_reasoning(server, observer):
    stale = error(400, "Invalid `signature` in `thinking` block")
    server.script(reply_of(CLAUDE, "thought 1"), stale, anthropic("Two"), anthropic("Three"))
    turns = []
    for _ in range(3):
        converse(server, observer, CLAUDE, turns)
    assert thoughts_sent(server) == ["", "1", "", ""]


@pytest.mark.parametrize("spec", [CLAUDE, GPT])
@pytest.mark.parametrize(("thought", "path"), [("thought 2", SECRET), (f"thought 2 {SECRET}", "a")])
def test_redaction_leaves_no_gap_in_signed_reasoning(server, observer, spec, thought, path):
    server.script(reply_of(spec, "thought 1", "a"), reply_of(spec, thought, path))
    server.script(reply_of(spec, "thought 3", "a"), reply_of(spec, "thought 4"))
    turns = []
    for _ in range(4):
        converse(server, observer, spec, turns)
    assert thoughts_sent(server) == ["", "1", "", "3"]
    assert SECRET not in json.dumps(server.bodies) + repr(turns)


@pytest.mark.parametrize(("thought", "signature"), [("Hm", "signed"), (SECRET, "skip_thought_signature_validator")])
def test_a_redacted_call_goes_back_to_gemini_signed(server, observer, thought, signature):
    server.script(reply_of(GEMINI, thought, SECRET), chat("Done"))
    turns = []
    for _ in range(2):
        converse(server, observer, GEMINI, turns)
    [call] = server.bodies[1]["messages"][2]["tool_calls"]
    assert call["extra_content"]["google"]["thought_signature"] == signature
    assert SECRET not in json.dumps(server.bodies)


@pytest.mark.parametrize(("spec", "needed"), [(GEMINI, "thought_signature"), ("deepseek:m", "reasoning_content")])
def test_another_models_calls_get_what_the_endpoint_insists_on(server, observer, spec, needed):
    server.script(chat("Done"))
    call = ToolCall(id="x", name="Read", arguments="{}")
    converse(server, observer, spec, [Message(role="assistant", tool_calls=(call,)), result(call, "text")])
    assert needed in json.dumps(server.bodies[0])
