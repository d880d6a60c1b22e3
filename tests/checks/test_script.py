import random
import re
from typing import get_args

import pytest

from pilot.base.errors import Refused
from pilot.base.templates import render
from pilot.checks.descriptions import describe
from pilot.checks.script import (
    expand,
    expects_refusal,
    has_upgrade,
    parse_script,
    script_of,
    setups_used,
    stated_values,
)
from pilot.checks.script.browser_lines import FORMS
from pilot.checks.script.steps import example_of
from pilot.schema import examples as schema
from pilot.schema.checks import Check
from tests.checks.conftest import check_of

PIECES = [
    *("a", "Ann", "чай", "7", " ", "  ", "\n", "\n\n", "\t", "\r", "\0", "\u2028", '"', '"', "'", "\\", "$", "$'", "#"),
    *("|", "<", ">", " -> 200 ", "->", "@", "=@", "&", "{", "[", '{"a": 1}', "[1]", "{{id}}", "```", "TEXT", "5 bytes"),
    *("and ", "contains ", "exit 1", "stderr", "empty", "file ", "base64 ", " within ", "nothing", "same as "),
]


def random_example(rng):
    def text(least=0):
        return "".join(rng.choices(PIECES, k=rng.randint(least, 4)))

    def expected():
        # Line breaks at the end of an expected text make no difference, and are not written.
        return rng.choice(
            [
                {"match": rng.choice(["exact", "contains"]), "output": text().rstrip("\n")},
                {"match": "lacks", "output": text() + "x"},
                {"match": "pattern", "output": rng.choice([r"^\d+\b", '"a"', " a ", "a\nb"])},
                {"match": "json", "output": rng.choice(['{"a": "-> 200"}', "5", '"a"', "[\n 1\n]", '{"id": {{id}}}'])},
                {"match": "same_as", "output": "a b.png"},
            ]
        )

    def further(*parts):
        chosen = rng.choices([("output", ""), ("file", text(1)), *parts], k=rng.randint(0, 2))
        return [schema.Expectation(part=part, name=name, **expected()) for part, name in chosen]

    def in_browser():
        action = rng.choice(get_args(schema.Action))
        target = rng.choice(["", text(), f'button "{text()}"', 'listitem ""']) if "TARGET" in FORMS[action] else ""
        value = "3" if action == "expect_count" else text(1) if re.search("TEXT|WORD|PATH", FORMS[action]) else ""
        value = {"width": "phone", "drag": rng.choice([text(1), 'list ""'])}.get(action, value)
        style = "background-color" if action == "expect_style" else ""
        return schema.BrowserAction(action=action, target=target, value=value, within=text(), style=style)

    request, headers = {"method": "POST", "path": "/" + text()}, rng.choice([(), ("A-B: c: d",)])
    body = rng.choice(
        [{"body": text()}, {"body": "a.png", "body_form": "file"}, {"body": "a=@b", "body_form": "multipart"}]
    )
    header = schema.Expectation(part="header", name="ETag", **expected())
    trying = [
        schema.CommandRun(
            args=[text() for _ in range(rng.randint(0, 3))],
            stdin=text(),
            exit_status=rng.choice([0, 2]),
            stream=rng.choice(["stdout", "stderr"]),
            also=further(("stderr", ""), ("stdout", "")),
            **expected(),
        ),
        schema.Exchange(**request, **body, headers=headers, status=201, also=[*further(), header], **expected()),
        in_browser(),
        schema.FailedStart(exit_status=rng.choice([None, 3]), **expected()),
        schema.Received(variable="SMS", **request, headers=headers, **expected()),
        schema.Received(variable="SMS"),
    ]
    preparing = [
        schema.Fixture(path=text(1), text=text()),
        schema.Fixture(path="a", text="1234", form=rng.choice(["size", "base64"])),
        schema.Use(name=rng.choice(["sign-in", "two.boats"])),
        schema.ActAs(user="bob"),
        schema.StandingHeader(header="A: b"),
        schema.Variable(name="A", value=rng.choice([None, text(), "a B=1"])),
        schema.Remember(name="n", source=rng.choice(["field", "header", "pattern"]), key="a.b"),
        schema.Restart(kind="restart"),
        schema.Seed(number=rng.randrange(100)),
        schema.Clock(moment=rng.choice(["2026-03-02", "2026-03-02 09:00", "2026-03-02 09:00:30"])),
        schema.ServiceReply(
            variable="SMS", **request, once=rng.random() < 0.5, status=200, headers=headers, body=text()
        ),
    ]
    steps = [*rng.sample(trying, rng.randint(1, 3)), *rng.sample(preparing, rng.randint(0, 3))]
    return example_of(rng.sample(steps, len(steps)))


def test_any_example_comes_back_from_its_text_and_from_storage():
    rng = random.Random(1)
    for _ in range(1000):
        example = random_example(rng)
        assert parse_script(script_of(example)) == example, script_of(example)
        assert Check.model_validate_json(check_of(example).model_dump_json()).how == example


def test_a_damaged_script_is_read_or_refused():
    rng = random.Random(2)
    for _ in range(1000):
        text = script_of(random_example(rng))
        cut = rng.randrange(len(text))
        try:
            parse_script(text[:cut] + rng.choice(PIECES) + text[cut + rng.randint(0, 3) :])
        except Refused as refusal:
            assert re.match(r"Line \d+, `|The example tries nothing", str(refusal))


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (
            '{"kind": "command", "files": [{"path": "in.txt", "text": "a\\n b\\n"}], "runs": ['
            '{"args": ["count", "my file"], "match": "exact", "output": "2\\n"}, {"args": [], "stdin": "x\\n", '
            '"exit_status": 2, "stream": "stderr", "match": "contains", "output": "usage"}]}',
            "file in.txt\n  | a\n  |  b\n$ count 'my file' -> 2\n$ -> exit 2 stderr contains usage\n  < x",
        ),
        (
            '{"kind": "http", "exchanges": [{"method": "POST", "path": "/a", "body": "[1]", "status": 201, '
            '"match": "json", "output": "{}"}]}',
            "POST /a [1] -> 201 {}",
        ),
        (
            '{"kind": "browser", "signed_in": true, "steps": [{"action": "click", "target": "Go", "within": "Milk"}, '
            '{"action": "expect_no_text", "target": "Milk"}]}',
            'use sign-in\nclick "Go" within "Milk"\nsee no "Milk"',
        ),
    ],
)
def test_examples_stored_by_earlier_releases_are_shown_as_scripts(stored, text):
    check = Check.model_validate_json(f'{{"id": "C1", "title": "", "owner": "user", "how": {stored}}}')
    assert describe(check) == text
    assert parse_script(text).kind == check.how.kind


def test_all_that_models_are_taught_can_be_read():
    lesson = render("partials/example_kinds")
    scripts = [re.sub(r"   \(.*", "", block) for block in re.findall(r"```\n(.*?)```", lesson, re.DOTALL)]
    assert [parse_script(script).kind for script in scripts] == ["command", "http", "browser", "http"]
    assert all(word in lesson for form in FORMS.values() for word in re.findall("[a-z]+", form))
    assert len(lesson) < 3250


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("$ add 2 3\n5", "Line 2, `5`: No step starts like this"),
        ("\nGET /a", "Line 2, `GET /a`: Write it as `GET /path BODY -> 200"),
        ('POST /a {\n"a": 1} -> 200', "status on the same line"),
        ('GET /a -> 200 {"id": ...}', "not valid JSON"),
        ("GET /a -> 200\n  and matches (", "Line 2, `and matches (`: The regex is not valid"),
        ("GET /a -> 200\n  > {}", "Line 2, `> {}`: Write a header as"),
        ("$ a | b", "No shell"),
        ("$ a 'b", "not closed"),
        ("$ a -> 2 stderr oops", "`exit 2`"),
        ("$ a -> b\n| c", "not both"),
        ("fill Name with Ann", '`fill "label" with "text"`'),
        ("reload\n| a", "takes no `|` lines"),
        ("env A=1 B=2\n$ a", "one variable on each line"),
        ("env PORT=80\n$ a", "sets PORT itself"),
        ("file a base64 ?\n$ a", "not valid base64"),
        ("clock 2026-02-30 09:00\n$ a", "no such date"),
        ("seed x\n$ a", "`seed 7`"),
        ("width tablet", "`width desktop|phone`"),
        ("use a", "tries nothing"),
        ("$ a\nupgrade", "after it the steps"),
    ],
)
def test_a_refusal_names_the_line_and_the_remedy(script, told):
    with pytest.raises(Refused, match=re.escape(told)):
        parse_script(script)


@pytest.mark.parametrize(
    ("script", "told"), [("use b", "no set-up named b"), ("use a", "includes itself"), ("x", "set-up a: Line 1")]
)
def test_a_faulty_setup_is_refused(script, told):
    with pytest.raises(Refused, match=told):
        expand(parse_script("use a\n$ x"), [schema.Setup(name="a", script=script)])


def test_what_can_be_told_from_an_example():
    plain = parse_script("service S GET /a -> 404\n$ add 2 -> 5")
    assert (expects_refusal(plain), has_upgrade(plain), setups_used(plain)) == (False, False, ())
    assert stated_values(plain) == ["/a", "add", "2", "5"]
    assert all(expects_refusal(parse_script(each)) for each in ("GET / -> 422", "$ -> exit 1", "start fails"))
    assert not expects_refusal(parse_script("GET /a -> 401\nGET /b -> 403\nGET /c -> 404"))
    rich = parse_script("use a\nuse b\nupgrade\nuse a\nGET / -> 500")
    assert (expects_refusal(rich), has_upgrade(rich), setups_used(rich)) == (False, True, ("a", "b"))
