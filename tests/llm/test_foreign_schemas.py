"""Other programs' schemas reach every API, and the emulated tools, in a form that they take."""

import json

import pytest
from jsonschema import Draft202012Validator

from pilot.llm.fallbacks.foreign import portable
from pilot.llm.messages import Schema
from tests.llm import streams
from tests.llm.server import error
from tests.llm.support import READ, ask, model_at

TEXT = {"type": "string"}
DOUBLING = {f"d{n}": {"properties": {name: {"$ref": f"#/$defs/d{n + 1}"} for name in "ab"}} for n in range(40)}
SCHEMAS = {
    "optional": {"type": "object", "properties": {"path": TEXT, "head": {"type": "number"}}, "required": ["path"]},
    "empty": {"type": "object"},
    "draft7": {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"who": {"$ref": "#/definitions/who"}, "also": {"$ref": "#/properties/who"}},
        "definitions": {"who": {"allOf": [{"properties": {"name": TEXT}}, {"required": ["name"]}]}},
    },
    "recursive": {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}}},
    "union": {"oneOf": [{"properties": {"id": TEXT}, "required": ["id"]}, {"properties": {"url": TEXT}}]},
    "booleans": {"properties": {"any": True, "none": False, "pair": {"type": "array", "items": [TEXT, True]}}},
    "keywords": {"properties": {"title": TEXT, "properties": {"type": ["array", "null"]}, "const": {"const": 3}}},
    "broken": {
        "properties": {"a": {"type": "int", "required": True, "anyOf": 3, "enum": "x"}, "b": {"$ref": "other.json"}},
        "required": ["gone", {}],
    },
    "vast": {"properties": {"top": {"$ref": "#/$defs/d0"}}, "$defs": DOUBLING},
}
TOOLS = tuple(Schema(name=name, shape=portable(shape), is_foreign=True) for name, shape in SCHEMAS.items())


@pytest.mark.parametrize(
    ("spec", "reply"), [("anthropic", streams.anthropic), ("openai", streams.responses), ("compatible:m", streams.chat)]
)
def test_every_api_takes_them_and_optional_fields_stay_optional(server, observer, spec, reply):
    server.script(reply("Hello."))
    model_at(server, spec).send(ask(tools=(READ, *TOOLS)), observer)
    own, *foreign = (each.get("function", each) for each in server.bodies[0]["tools"])
    assert bool(own.get("strict")) == (spec != "compatible:m")
    assert not any(each.get("strict") for each in foreign)
    assert (foreign[0].get("parameters") or foreign[0]["input_schema"])["required"] == ["path"]


def test_emulated_tools_show_them(server, observer):
    written = '<tool_call>\n{"name": "draft7", "arguments": {"who": {"name": "Ada"}}}\n</tool_call>'
    server.script(error(400, "This model does not support tools"), streams.chat(written))
    reply = model_at(server).send(ask(tools=TOOLS), observer)
    assert [(call.name, call.arguments) for call in reply.message.tool_calls] == [
        ("draft7", '{"who": {"name": "Ada"}}')
    ]
    assert '"also":{"type":"object","properties":{"name":' in server.bodies[-1]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("name", "fitting", "unfitting"),
    [
        ("draft7", {"also": {"name": "Ada"}}, {"also": {}}),
        ("recursive", {"children": [{"children": []}]}, {"children": [3]}),
        ("union", {"url": "x"}, {"id": 3}),
        ("booleans", {"any": 3, "pair": ["a", 1]}, {"pair": 3}),
        ("keywords", {"title": "a", "properties": None, "const": 3}, {"const": 4}),
        ("broken", {"a": 3, "b": []}, []),
        ("vast", {"top": {"a": {"b": {}}}}, {"top": {"a": 3}}),
    ],
)
def test_the_meaning_is_kept_within_bounds(name, fitting, unfitting):
    shape = portable(SCHEMAS[name])
    Draft202012Validator.check_schema(shape)
    assert [Draft202012Validator(shape).is_valid(each) for each in (fitting, unfitting)] == [True, False]
    assert len(json.dumps(shape)) < 20_000
