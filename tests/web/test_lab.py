"""`pilot lab`. The page runs experiments through the same code."""

import json
import re
import threading
from datetime import datetime
from functools import partial

import pytest

from pilot.lab.notebook import Notebook
from pilot.lab.validity import judge
from pilot.llm import messages
from tests.cli import growing as team
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.scripted import Reply
from tests.web.pages import words

POET = [{"role": "system", "content": "You are a poet."}, {"role": "user", "content": "A line, please."}]


@pytest.fixture
def poet(tmp_path):
    file = tmp_path / "poet.json"
    file.write_text(json.dumps(POET))
    return file


def test_a_stored_call_runs_concurrently_and_equal_replies_are_grouped(pilot, model, first):
    calls_before, together = pilot.query("SELECT * FROM calls"), threading.Barrier(4, timeout=60)
    recorded = team.assesses()
    assessing = partial(team.calls, recorded.role, "assess_task")
    reordered = assessing(objections=[], assessment="It does the task.")
    replies = [recorded, reordered, assessing(assessment="Fine."), Reply(recorded.role, "{", stop="length")]
    model.say([reply.during(together.wait) for reply in replies])
    found = pilot("lab", first("Task Reviewer"), "-n", 2, "--against", "compatible:other").event("experiment")
    assert [(len(group["runs"]), group["as_recorded"]) for group in found["groups"]] == [
        (2, True),
        (1, False),
        (1, False),
    ]
    assert sorted(run["problem"] for run in found["runs"]) == [
        "",
        "",
        "It met the token limit.",
        "assess_task: $: 'objections' is a required property",
    ]
    assert found["spent"]["calls"] == 4 and found["spent"]["input_tokens"] > 0
    assert pilot.query("SELECT * FROM calls") == calls_before
    assert pilot.git("status", "--porcelain", "--", ".pilot") == ""
    assert "2 runs, valid, as recorded" in pilot.text("lab", "--show", 1).out
    assert "Task Reviewer, call" in pilot.text("lab", "--list").out


def test_messages_are_printed_replaced_and_edited_and_the_tools_stay(pilot, model, first, tmp_path, monkeypatch):
    printed = json.loads(pilot.text("lab", first("Developer"), "--print").out)
    printed[1:] = [printed[-1] | {"text": "Write one file."}]
    (tmp_path / "edited.json").write_text(json.dumps(printed))
    monkeypatch.setenv("VISUAL", "echo You are the Developer. Be brief. >")
    model.say(say.developer(say.write("a.py", "")), say.developer(say.call("write_file", path="a.py")))
    [good] = pilot("lab", first("Developer"), "--from", "edited.json", "--edit", 1).event("experiment")["runs"]
    [bad] = pilot("lab", "--again", 1, "--say", "Once more.").event("experiment")["runs"]
    assert model.prompts()[0] == "You are the Developer. Be brief.\n\nWrite one file."
    assert model.prompts()[1].startswith(model.prompts()[0]) and model.prompts()[1].endswith("Once more.")
    assert (good["valid"], bad["problem"]) == (True, "write_file: $: 'text' is a required property")


def test_each_of_sixty_experiments_is_found_by_its_date_and_its_edit(pilot, model, client, first, monkeypatch):
    model.say([say.review()] * 2)
    pilot("lab", first("Task Reviewer"), "--say", "Be strict today.")
    monkeypatch.setenv("VISUAL", "sed -i s/strict/kind/")
    notebook = Notebook.of(pilot.root)
    last = len(notebook.get(1).request.messages)
    pilot("lab", "--again", 1, "--edit", last, "--temperature", 1)
    notebook.save(notebook.get(1).but(at=datetime(2020, 3, 9, 12)))
    for _ in range(58):
        notebook.add(notebook.get(2))

    def found(text):
        listed = re.findall("data-row>(.*?)</a>", client.get("lab/saved", params={"with": text}).text, re.DOTALL)
        return [*map(words, listed)]

    assert ">All 60<" in client.get("lab").text and len(found("")) == 60
    assert found("")[0].endswith(f"from experiment 1, message {last}: “strict” → “kind”; temperature 1.0")
    [oldest] = found("9 mar 2020")
    assert oldest.startswith("1. Task Reviewer") and oldest.endswith(f"message {last} added: “Be strict today.”")
    assert found("2020-03-09") == found("STRICT today") == [oldest]
    assert re.search("1 +2020-03-09 12:00 Task Reviewer.*\n.*Be strict today", pilot.text("lab", "--list").out)


def test_secrets_reach_neither_the_model_nor_the_saved_experiment(pilot, model, poet, monkeypatch):
    password, key = "hunter2-Zq81-xk", "a1B2c3D4e5F6g7H8"
    pilot.put({"deploy/.env.production": f"DB_PASSWORD={password}\n"})
    monkeypatch.setenv("GROQ_API_KEY", key)
    call = {"id": "1", "function": {"name": "run", "arguments": f'{{"as": "\\u0068{password[1:]}"}}'}}
    used = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "1", "content": key}]
    poet.write_text(json.dumps([*POET, *used]))
    model.say(Reply("poet", f"It is {password}."))
    ran = pilot("lab", "--from", poet, "--say", f"Rhyme with {password}")
    for text in (json.dumps(model.requests), pilot.read(".pilot/lab/1.json"), ran.out):
        assert password[1:] not in text and key not in text and "[[REDACTED:DB_PASSWORD]]" in text


@pytest.mark.parametrize(
    ("flag", "cap", "sent"), [("--max-calls", 3, 3), ("--max-cost", 2.5, 2), ("--max-tokens", 1100, 1)]
)
def test_concurrent_runs_stay_within_each_cap(pilot, model, poet, monkeypatch, flag, cap, sent):
    monkeypatch.setattr("pilot.context.budget.cost_of", lambda *_: 1.0)
    model.say([Reply("poet", "Roses are red. " * 30)] * sent)
    runs = pilot("lab", "--from", poet, "-n", 6, flag, cap, status=1).event("experiment")["runs"]
    assert len(model.requests) == sent
    assert sum(f"`{flag} N`" in run["error"] for run in runs) == 6 - sent


def test_a_record_cannot_choose_the_model(pilot, model, first):
    pilot.query("UPDATE calls SET model = 'compatible:theirs'")
    model.say(say.review())
    assert pilot("lab", first("Task Reviewer")).event("experiment")["models"] == ["compatible:scripted"]
    assert model.requests[0]["model"] == "scripted"


@pytest.mark.parametrize(("text", "problem"), [("Here: ```json\n{}\n```", ""), ("Fine.", "It holds no JSON object.")])
def test_a_decision_that_is_asked_for_as_text_may_stand_in_prose(text, problem):
    request = messages.Request(messages=(), decision=messages.Schema(name="Any", shape={"type": "object"}))
    reply = messages.Reply(message=messages.Message(role="assistant", text=text), stop="done")
    assert judge(request, reply) == (not problem, problem)


def test_a_schema_cannot_make_pilot_fetch_anything(model):
    schema = messages.Schema(name="Far", shape={"$ref": f"{model.url}/schema.json"})
    reply = messages.Reply(message=messages.Message(role="assistant", text="{}"), stop="done")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("urllib.request.urlopen", lambda *_: model.faults.append("It was fetched."))
        assert judge(messages.Request(messages=(), decision=schema), reply)[0] is False


def test_bad_input_is_explained_before_anything_is_sent(pilot, poet):
    for text, cause in (
        ("[", "not valid JSON"),
        ("{}", "no messages"),
        ("[1]", "needs a role"),
        ('[{"role": "x"}]', "role:"),
    ):
        poet.write_text(text)
        assert cause in pilot("lab", "--from", poet, status=2).err
    assert "Name a stored call" in pilot("lab", status=2).err
    assert "no message 9" in pilot("lab", 1, "--edit", 9, status=2).err
    assert pilot("lab", "--list").event("experiments")["experiments"] == []


def test_a_template_in_the_settings_folder_replaces_pilots_own(pilot, model, private_settings):
    template = private_settings / "config" / "pilot" / "prompts" / "developer" / "system.jinja"
    template.parent.mkdir(parents=True)
    template.write_text("You are the Developer. {{ misspelt }}")
    assert "developer/system.jinja does not render" in pilot("resume", status=2).err
    template.write_text("You are the Developer. Comment in verse.")
    model.say(say.built(calc.MULTIPLY))
    pilot("resume", "--yes")
    assert (
        model.prompts("Developer")[0]
        .partition("# Your role\n")[2]
        .startswith("You are the Developer. Comment in verse.\n")
    )
