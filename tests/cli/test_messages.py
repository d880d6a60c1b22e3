"""What becomes of the user's words: how they are split, when they are confirmed, and when questions are answered."""

import threading

import pytest

from pilot.api import Pilot
from pilot.cli.jsonl import JsonLines
from pilot.engine.user import User
from tests.cli.test_inbox import running, until
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.screen import Screen
from tests.support.scripted import Reply

WRITE = say.write("calc.py", calc.CALC)
TIDY = say.edit("prices.py", "amount * 2", "2 * amount")


def saying(pilot, text):
    return lambda: Pilot(pilot.root, User(JsonLines())).say(text)


@pytest.fixture
def project(pilot):
    pilot.existing(shop.FILES)
    pilot("init")
    return pilot


def test_one_plain_sentence_is_read_back_only_to_a_program(project, model):
    model.say(say.requests("change: Swap the factors"), say.requests("change: Swap the factors"), say.built(TIDY))
    assert project("change", "Swap the factors", status=3).question["text"] == "Is that what you meant?"
    project.answer("cancel", status=0)
    screen = Screen("change", "Swap the factors", "-C", project.root)
    screen.choose("Approve and commit")
    assert screen.end() == 0
    assert "what you meant" not in screen.text


def test_a_question_is_answered_before_any_task_begins(project, model):
    model.say(say.requests("change: Swap the factors.", "question: Where is tax added?"))
    assert project("change", "Swap the factors. Where is tax added?", status=3).question["text"].startswith("Is that")
    model.say(Reply("answer a question", "In prices.py:10."), say.built(TIDY))
    kinds = [event["type"] for event in project("resume", "--yes").events()]
    assert kinds.index("message") < kinds.index("task")


def test_what_the_developer_hears_is_split_and_a_feature_gets_its_own_task(pilot, model):
    words = "Why a dict? Keep it short. Subtract too."
    model.say(calc.one_task_planned(), say.developer(WRITE).during(saying(pilot, words)))
    model.say(Reply("Developer", "It is easy to extend.", say.develops().calls), say.hunks(1))
    model.say(say.requests("question: Why a dict?", "change: Keep it short.", "feature: Subtract too."))
    model.say(say.spec(["It subtracts."], say.example("R2", "sub 7 4", "3"), first=2))
    model.say(say.plan(say.task("Subtract numbers", "R2", "C2")), say.review(), say.built(calc.SUBTRACT))
    ran = pilot.new("--yes")
    assert [each["text"] for each in ran.events("message")] == [words, "It is easy to extend."]
    review = model.prompts("Task Reviewer")[0]
    assert "The user added: Keep it short.\n" in review
    assert "Left for later tasks: Subtract numbers" in review
    assert pilot.subjects() == ["Add numbers", "Subtract numbers"]


def test_the_spec_follows_a_correction_and_no_idle_task_is_planned(pilot, model):
    renamed = say.edit("calc.py", '"add"', '"plus"')
    model.say(calc.one_task_planned(), say.developer(WRITE).during(saying(pilot, "Call it plus.")))
    model.say(say.develops(renamed), say.hunks(1), say.requests("change!: Call it plus."))
    model.say(say.spec(["It adds with plus."], say.example("R1", "plus 2 3", "5"), obsolete=["C1"]))
    pilot.new(status=3)
    assert pilot.answer("approve", "approve").question["text"] == "Amend the spec like this?"
    assert "The spec only has to follow" in model.prompts("Spec Writer")[-1]
    model.say(say.review())
    pilot.answer("approve", "withdraw", "approve", status=0)
    state = pilot.state()
    assert [(task.requirements, task.status) for task in state.tasks] == [(("R1",), "done")]
    assert state.passed == ("C2",)


def test_a_message_during_the_hunk_review_is_acted_on_before_the_task_review(pilot, model):
    model.say(calc.one_task_planned(), say.develops(WRITE), say.hunks(1).during(saying(pilot, "Subtract too.")))
    model.say(say.requests("change: Subtract too."), say.built(calc.SUBTRACT))
    pilot.new("--yes")
    assert '"sub"' in model.prompts("Task Reviewer")[0]


def test_ask_works_while_another_process_builds_and_leaves_the_build_alone(pilot, model):
    thinking, released = threading.Event(), threading.Event()
    slow = say.develops(WRITE).during(lambda: (thinking.set(), released.wait(120)))
    model.say(calc.one_task_planned(), slow, Reply("answer a question", "See SPEC.md:1."), say.hunks(1), say.review())
    with running("new", calc.DESCRIPTION, "--dir", pilot.root, "--yes") as build:
        assert thinking.wait(120)
        asked = pilot("ask", "What is planned?")
        released.set()
        assert until(build, "done")["ok"]
        assert build.wait(120) == 0
    assert asked.event("message")["text"] == "See SPEC.md:1."
    assert "See SPEC.md:1." in pilot.text("show", asked.event("step")["step"]).out
    assert [(job["kind"], job["spent"]["calls"]) for job in pilot("status").event("status")["jobs"]] == [
        ("new", 6),
        ("ask", 1),
    ]
    pilot("undo", "--yes")
    assert "calc.py" not in pilot.files()


def test_a_chat_takes_back_turns_and_goes_on(project, model):
    turn = [say.developer(TIDY), Reply("Developer", "Swapped."), say.hunks(1)]
    model.say(Reply("Developer", "Hello."), turn, Reply("Developer", "Anew."))
    assert "no turn to take back" in project("chat", "/undo", status=3).notes
    project.answer("Hi", "Swap the factors", "always", "commit")
    assert project.answer("/undo").question["recall"] == ["Hi"]
    assert project.read("prices.py") == shop.PRICES
    assert project.answer("/undo").question["text"] == "you>"
    project.answer("Once more")
    assert "Hello." not in model.prompts()[-1]


def test_a_chat_switches_its_model_and_runs_the_users_commands_once(project, model, monkeypatch):
    project("chat", status=3)
    assert "The model is compatible:other." in project.answer("/model compatible:other").notes
    monkeypatch.delenv("PILOT_MODEL")
    assert "nonsense" in project.answer("/model nonsense:x").notes
    assert project.answer("!echo run >> log.txt; cat log.txt").event("command")["output"] == "run\n"
    assert project.answer("!rm -rf ~").question["recommended"] == "decline"
    assert "was not run" in project.answer("decline").notes
    model.say(Reply("Developer", "Seen."))
    project.answer("/api/items is slow")
    assert model.requests[-1]["model"] == "other"
    assert "which exited with 0.\n```\nrun\n```" in model.prompts()[-1]
    assert project.read("log.txt") == "run\n"


def test_a_command_in_a_chats_first_words_needs_consent(project):
    assert project("chat", "!touch mine", status=3).question["detail"] == "touch mine"
