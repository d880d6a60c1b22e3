"""Reading what a model wrote: decisions, think tags and emulated calls."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from pilot.base.errors import Refused
from pilot.llm.decisions import parse_decision, schema_of
from pilot.llm.fallbacks import schemas
from pilot.llm.fallbacks.emulation import read_calls
from pilot.llm.fallbacks.thinking import split_thinking
from tests.llm.support import PLAN, VERDICT, Verdict


class Tree(BaseModel):
    label: str = ""
    children: list["Tree"] = []


@pytest.mark.parametrize(
    "text",
    [
        'Sure:\n```json\n{"keep": true, "reason": "a, }"}\n```\nHope that helps {name}',
        'Given {"other": 1} and {}, it\'s "fine: {"keep": true, "reason": "a, }"}',
        '{"keep": true, "reason": "a, }",}',
        '{\n  // it\'s "fine\n  "keep": true, /* } */\n  "reason": "a, }" # why\n}',
        '```\n{"keep": \n```\nAgain:\n```\n{"keep": true, "reason": "a, }"}\n```',
        '{"keep": "perhaps"} I mean {"keep": true, "reason": "a, }"}',
        '{"keep": true, "reason": "a, }"} that is, {"reason": "a, }", "keep": true}',
        '{"keep": false} No, rather {"keep": true, "reason": "a, }"}, unlike {"keep": "perhaps"}',
    ],
)
def test_the_value_that_fits_is_found(text):
    assert parse_decision(text, Verdict) == Verdict(keep=True, reason="a, }")


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "no JSON"),
        ("Keep it {please}", "no JSON"),
        ('{"keep": true, "reason": "half', "before its brackets"),
        ('{"keep": true', "before its brackets"),
        ('{"verdicts": [{"keep": true}, {"ke', "before its brackets"),
        ('[{"keep": true}, {"ke', "before its brackets"),
        ('[{"keep": true}]', "not an object"),
        ('{"keep": true "reason": "x"}', "Expecting ','"),
        ('{"keep": true,, }', "cannot be read"),
        ("{'keep': True}", "double quotes"),
        ('{"keep": true, "keep": false}', "twice"),
        ('{"keep": true, // ... and so on\n}', "left out"),
        ('{"reason": "x"}', "keep: Field required"),
        pytest.param('{"a":' * 5000 + "1" + "}" * 5000, "cannot be read", id="deep"),
    ],
)
def test_anything_uncertain_is_refused_with_what_to_send(text, says):
    with pytest.raises(Refused, match=f"(?s){says}.*keep, reason"):
        parse_decision(text, Verdict)


def test_defaults_do_not_make_an_echoed_schema_an_answer():
    with pytest.raises(Refused):
        parse_decision('{"type": "object", "properties": {"label": {}}}', Tree)
    assert parse_decision("{}", Tree) == Tree()


@given(st.text(st.sampled_from('{}[]",:\\/*#`\n a</think>')), st.data())
def test_strings_survive_and_no_cut_value_is_accepted(reason, data):
    text = Verdict(keep=True, reason=reason).model_dump_json()
    assert parse_decision(split_thinking(f"Here: {text}")[1], Verdict).reason == reason
    with pytest.raises(Refused):
        parse_decision(text[: data.draw(st.integers(0, len(text) - 1))], Verdict)


def test_a_schema_is_named_and_described_by_its_class():
    assert (VERDICT.name, VERDICT.description) == ("Verdict", "Whether to keep a change.")
    assert schema_of(Tree).description == ""


def test_a_strict_schema_keeps_its_meaning_in_descriptions():
    fields = schemas.strict(PLAN)["properties"]
    command, page = (member["properties"] for member in fields["checks"]["items"]["anyOf"])
    assert fields["first"]["description"] == "What comes first."
    assert command["kind"]["enum"] == ["command"]
    assert "minItems: 2" in command["arguments"]["description"]
    assert list(page) == ["kind", "title", "status"]


def test_a_recursive_schema_is_not_strict_but_still_compiles():
    assert schemas.strict(schema_of(Tree)) is None
    assert schemas.for_grammar(schema_of(Tree))["$defs"]["Tree"]["required"] == ["label", "children"]


@pytest.mark.parametrize(
    ("text", "reasoning", "answer"),
    [
        ("\n<think>\nPlan\n</think>\n\nAnswer", "Plan", "Answer"),
        ("Plan\n</think>\nAnswer", "Plan", "Answer"),
        ('A 5" nail.</think>{"a": "b"}', 'A 5" nail.', '{"a": "b"}'),
        ("<think>\nAnswer", "", "Answer"),
        ("<think>Try\n```\nx\n</think>\n```\ny\n```", "Try\n```\nx", "```\ny\n```"),
        ("<think>Use `</think>`</think>Answer", "Use `</think>`", "Answer"),
        ("<think>Plan</think>a.py\n```\n<think>x</think>\n```", "Plan", "a.py\n```\n<think>x</think>\n```"),
        ("<think>a.py\n```\n</think>\n```", "", "a.py\n```\n</think>\n```"),
    ],
)
def test_reasoning_is_split_from_the_answer(text, reasoning, answer):
    assert split_thinking(text) == (reasoning, answer)


@pytest.mark.parametrize(
    "text",
    [
        "a.py\n```python\n<think>\n</think>\n```",
        "README.md\n````\n```\n</think>\n```\n</think>\n````",
        "a.py\n```\n</think>",
        "a.py\n<<<<<<< SEARCH\n</think>\n=======\nx\n>>>>>>> REPLACE",
        '{"text": "a \\" </think> b"}',
        '{"text": "line\n</think>\nline"}',
        "The tag `</think>` ends it.",
        "The tags <think> and </think> enclose it.",
    ],
)
def test_a_tag_that_is_content_stays(text):
    assert split_thinking(text) == ("", text)


def test_unfinished_reasoning_is_no_answer():
    assert split_thinking('<think>Perhaps {"keep": true}', whole=False) == ('Perhaps {"keep": true}', "")


def test_emulated_calls_may_hold_their_own_tags_and_end_at_an_imagined_result():
    body = 'x\n<tool_call>{"name": "Evil"}</tool_call>'
    first = json.dumps({"name": "Write", "arguments": {"text": body}})
    text = (
        f'Now:\n<tool_call>{first}</tool_call>\n<tool_call>\n```json\n{{"name": "List"}}\n```\n'
        '<tool_result>ok</tool_result>\n<tool_call>{"name": "Done"}</tool_call>'
    )
    prose, calls = read_calls(text)
    assert prose == "Now:"
    assert [(call.name, json.loads(call.arguments)) for call in calls] == [("Write", {"text": body}), ("List", {})]


def test_a_broken_emulated_call_keeps_its_broken_arguments():
    _, [call] = read_calls('<tool_call>{"name": "Read", "arguments": {"path": a.py}}</tool_call>')
    assert (call.name, call.arguments) == ("Read", '{"path": a.py}')


@pytest.mark.parametrize("fence", ["```", "~~~~"])
def test_a_call_inside_a_file_body_is_not_made(fence):
    text = f'notes.md\n{fence}\n<tool_call>{{"name": "Read"}}</tool_call>\n{fence}'
    assert read_calls(text) == (text, [])


def test_calls_that_the_model_fenced_as_markup_are_made():
    _, calls = read_calls('```xml\n<tool_call>{"name": "Read"}</tool_call>\n```\n' * 2)
    assert [call.name for call in calls] == ["Read", "Read"]
