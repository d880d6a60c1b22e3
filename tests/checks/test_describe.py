import json
from typing import get_args

import pytest
from pydantic import TypeAdapter

from pilot.base.templates import render
from pilot.checks.descriptions import describe, describe_step
from pilot.schema.checks import Check
from pilot.schema.examples import (
    Action,
    BrowserAction,
    BrowserExample,
    CommandExample,
    CommandRun,
    Example,
    Exchange,
    Fixture,
    HttpExample,
)
from tests.checks.conftest import check_of

COMMAND = CommandExample(
    files=(Fixture(path="in.txt", text="a\n b\n"),),
    runs=(
        CommandRun(args=("count", "my file"), match="exact", output="2\n"),
        CommandRun(args=(), stdin="x", exit_status=2, stream="stderr", match="contains", output="usage"),
    ),
)
HTTP = HttpExample(
    exchanges=(Exchange(method="POST", path="/items", body='{"a": 1}', status=201, match="json", output='{"id": 1}'),)
)
BROWSER = BrowserExample(
    signed_in=True,
    steps=(
        BrowserAction(action="click", target='button "Delete"', within="Milk"),
        BrowserAction(action="expect_no_text", target="", value="Milk"),
    ),
)


def test_a_command_reads_as_a_transcript():
    assert describe(check_of(COMMAND), "npm start").splitlines() == [
        "Given the file in.txt:",
        "  | a",
        "  |  b",
        "$ npm start -- count 'my file'",
        "stdout is exactly: 2",
        "$ npm start --",
        "stdin: x",
        "stderr contains: usage",
        "exits with status 2",
    ]


def test_exchanges_and_steps():
    assert (
        describe(check_of(HTTP)) == '> POST /items\n> {"a": 1}\n< status 201\n< body is JSON with at least: {"id": 1}'
    )
    assert describe(check_of(BROWSER)).splitlines() == [
        "Signed in:",
        '1. Click button "Delete", within the item that holds "Milk"',
        '2. Do not see the text "Milk"',
    ]


def test_every_action_is_described_and_taught():
    prompt = render("partials/example_kinds")
    assert "`{{id}}`" in prompt
    for action in get_args(Action):
        assert f"`{action}`" in prompt
        assert describe_step(BrowserAction(action=action, target="T", value="V"))


@pytest.mark.parametrize("example", [COMMAND, HTTP, BROWSER])
def test_examples_survive_storage(example):
    assert Check.model_validate_json(check_of(example).model_dump_json()).how == example


def test_the_schema_suits_strict_decoding():
    schema = json.dumps(TypeAdapter(Example).json_schema())
    assert schema.count('"default":') <= 12
    assert "additionalProperties" not in schema
