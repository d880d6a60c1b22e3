"""Another process answers a running build, says something to it, and stops it."""

import json
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import pytest

from pilot.schema.questions import Answer, Question
from tests.history.crashing import kill_at
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.driver import BUILDING, COMMAND
from tests.support.screen import Screen
from tests.support.scripted import Reply

WRITE = say.write("calc.py", calc.CALC)
WISH = "Call the file's constant OPERATIONS."


@contextmanager
def running(*words):
    with subprocess.Popen([*BUILDING, *map(str, words), "--json"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def until(process, kind):
    return next(event for event in map(json.loads, process.stdout) if event["type"] == kind)


def elsewhere(pilot, *words):
    return lambda: subprocess.run([*COMMAND, *words, "-C", pilot.root], check=True, capture_output=True)


def test_a_second_process_answers_speaks_to_and_stops_a_running_build(pilot, model):
    streaming, released = threading.Event(), threading.Event()
    hanging = Reply("Developer", "Let me think", midway=lambda: (streaming.set(), released.wait(120)))
    model.say(calc.one_task_planned(), say.developer(WRITE).during(elsewhere(pilot, "say", WISH)), hanging)
    with running("new", calc.DESCRIPTION, "--dir", pilot.root, "--wait") as build:
        asked = until(build, "question")
        assert "is for q0.0" in pilot("answer", "approve", "--question", "q0.0", status=2).err
        assert "Answer with one of" in pilot("answer", "", status=2).err
        assert pilot("answer", "approve", "--question", asked["id"]).event("sent")["running"]
        assert until(build, "answer")["text"] == "Approve the spec"
        until(build, "question")
        pilot("answer", "approve")
        assert streaming.wait(120)
        assert WISH in model.prompts("Developer")[-1]
        pilot("stop")
        assert build.wait(120) == 3
    released.set()
    assert pilot.query("SELECT kind, status FROM inbox") == [
        (k, "taken") for k in ("answer", "answer", "message", "stop")
    ]

    model.say(say.develops(), say.hunks(1), say.requests(f"change: {WISH}"), say.review())
    pilot("resume", "--yes")
    assert model.prompts("Developer")[-1].count(WISH) == 1
    assert WISH in model.prompts("Task Reviewer")[0]
    assert pilot.subjects() == ["Add numbers"]


def test_a_stop_ends_a_command_and_one_for_an_earlier_run_does_not_count(pilot, model, tmp_path):
    model.say(calc.one_task_planned(), say.developer(WRITE, say.call("run_command", command="sleep 600")))
    with running("new", calc.DESCRIPTION, "--dir", pilot.root, "--yes") as build:
        until(build, "task")
        while not pilot.query("SELECT 1 FROM effects WHERE kind = 'command'"):
            time.sleep(0.05)
        pilot("stop")
        assert build.wait(120) == 3
    assert not pilot("stop").event("sent")["running"]
    pilot.query("INSERT INTO inbox (kind, body, status, at) VALUES ('stop', '{}', 'waiting', '2026-01-01')")
    model.say(say.develops(), say.hunks(1), say.review())
    pilot("resume", "--yes")
    assert "interrupted" in model.prompts("Developer")[-1]


def test_the_first_answer_wins_and_waits_for_the_next_run(pilot, model):
    model.say(calc.one_task_planned())
    pilot.new(status=3)
    assert "No build is running" in pilot.text("answer", "approve").out
    assert "just been answered" in pilot("answer", "change", status=2).err
    assert pilot("resume", status=3).question["text"].startswith("Build it this way")


def test_a_question_in_a_terminal_can_be_answered_from_elsewhere(pilot, model):
    model.say(calc.one_task_planned())
    screen = Screen("new", calc.DESCRIPTION, "--dir", pilot.root)
    screen.see("» Approve the spec")
    assert "pilot answer" in pilot.text("status").out
    pilot("answer", "approve")
    screen.see("» Approve the plan")
    assert "answered elsewhere" in screen.text
    pilot("stop")
    assert screen.end() == 3


@pytest.mark.parametrize(
    "forgery", ["UPDATE inbox SET body = replace(body, 'stop', 'approve')", "UPDATE inbox SET seal = NULL"]
)
def test_a_letter_that_the_user_did_not_send_counts_for_nothing(pilot, model, forgery):
    model.say(calc.one_task_planned()[:2])
    asked = pilot.new(status=3).question
    pilot("answer", "stop")
    pilot("say", "Please stop adding.")
    pilot.query(forgery)
    assert pilot("resume", status=3).question == asked


def test_a_secret_sent_as_an_answer_goes_to_its_file_and_not_into_the_record(pilot, model):
    model.say(calc.one_task(secrets=["API_KEY"]))
    pilot.new(status=3)
    assert pilot.answer("approve", "approve").question["kind"] == "secret"
    pilot("answer", "hunter2-hunter2")
    pilot("resume", "--yes")
    assert "hunter2-hunter2" in pilot.read(".env")
    assert not any(b"hunter2" in file.read_bytes() for file in pilot.root.glob(".pilot/pilot.db*"))


def test_a_message_that_no_agent_has_heard_is_feedback_at_the_review(pilot, model):
    model.say(calc.one_task_planned(), say.develops(WRITE), say.hunks(1))
    model.say(say.review().during(elsewhere(pilot, "say", "Subtract too.")), say.requests("change: Subtract too."))
    model.say(say.built(calc.SUBTRACT))
    pilot.new("--yes")
    assert '"sub"' in pilot.git("show", "HEAD:calc.py")
    assert "Nothing is under way" in pilot("say", "And more.", status=2).err


def test_a_message_is_heard_once_though_its_step_is_killed_and_run_afresh(pilot, model):
    model.say(calc.one_task_planned(), say.developer(WRITE).during(elsewhere(pilot, "say", WISH)))
    kill_at(pilot, ("develop", "record", "message"), "new", calc.DESCRIPTION, "--dir", pilot.root, "--yes")
    pilot.git("commit", "--allow-empty", "-qm", "Theirs")
    model.say(say.develops(), say.hunks(1), say.requests(f"change: {WISH}"), say.review())
    pilot("resume", "--yes")
    assert pilot.query("SELECT name FROM steps WHERE status = 'abandoned'") == [("develop",)]
    assert [prompt.count(WISH) for prompt in model.prompts("Developer")] == [0, 1]


def test_a_second_secret_is_refused_and_leaves_the_first_in_its_file(pilot, model):
    model.say(calc.one_task_planned(secrets=["API_KEY"]))
    pilot.new(status=3)
    pilot.answer("approve", "approve")
    pilot("answer", "first-first-first")
    pilot("answer", "second-second", status=2)
    assert pilot.read(".env") == "API_KEY=first-first-first\n"


def test_an_answer_that_is_kept_may_be_repeated_and_another_is_told_the_way_on(pilot, model):
    model.say(calc.one_task_planned())
    pilot.new(status=3)
    pilot("answer", "approve")
    assert "pilot resume" in pilot("resume", "--answer", "change", status=2).err
    assert pilot.answer("approve").question["text"].startswith("Build it this way")


def test_nobody_else_can_answer_between_the_reading_of_a_question_and_the_letter(pilot, model, monkeypatch):
    def read_while_the_build_takes_an_answer(question, typed):
        build = sqlite3.connect(pilot.root / ".pilot" / "pilot.db", timeout=0)
        with closing(build), pytest.raises(sqlite3.OperationalError, match="locked"):
            build.execute("UPDATE effects SET finished = 1")
        return Answer(choices=(typed,))

    model.say(calc.one_task_planned()[:2])
    pilot.new(status=3)
    monkeypatch.setattr(Question, "read", read_while_the_build_takes_an_answer)
    pilot("answer", "approve")


def test_a_chat_on_the_side_leaves_the_builds_message_to_the_build(pilot, model):
    model.say(calc.one_task_planned())
    pilot.new(status=3)
    pilot.answer("approve")
    pilot("say", WISH)
    assert pilot("chat", status=3).question["text"] == "you>"
    pilot.answer("/exit", status=0)
    assert pilot.query("SELECT status FROM inbox WHERE kind = 'message'") == [("waiting",)]


def test_an_answer_is_not_lost_when_a_commit_has_the_checks_run_again_first(pilot, model):
    model.say(calc.one_task())
    pilot.new(status=3)
    pilot.answer("approve", "approve")
    pilot.put({"notes.txt": "Mine\n"})
    pilot.git("add", "notes.txt")
    pilot.git("commit", "-qm", "Theirs")
    assert "check" in pilot.answer("approve", status=0).steps
    assert pilot.subjects() == ["Theirs", "Add numbers"]
