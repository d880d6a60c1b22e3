"""When a task's fixes are used up, Pilot looks for the wrong turn behind it."""

import pytest

from tests.history.crashing import kill_at
from tests.support import calculator as calc
from tests.support import replies as say

FLOATS = calc.CALC.replace("int(", "float(")
LESSON = "Floats print 5.0 where 5 is wanted."


def plan(chosen, other):
    return say.plan(say.task("Add numbers", "R1", "C1", "calc.py"), decisions=[say.choice("Numbers", chosen, other)])


def dead_end():
    return [
        say.develops(say.write("calc.py", FLOATS)),
        say.hunks(1),
        say.diagnosis("It is not rounded.", "Round"),
        say.fix("calc.py", "a + b", "round(a + b, 1)"),
    ]


def wrong_start():
    return [*calc.one_task_planned()[:2], plan("floats", "integers"), dead_end()]


def right_way():
    return [plan("integers", "floats"), say.built(say.write("calc.py", calc.CALC))]


@pytest.fixture(autouse=True)
def one_fix_each(monkeypatch):
    monkeypatch.setenv("PILOT_FIX_ATTEMPTS", "1")


def test_a_wrong_early_choice_is_found_left_and_replaced(pilot, model):
    verdict = say.wrong_turn("numbers", "integers", LESSON).during(lambda: pilot.put({"mine.txt": "Mine.\n"}))
    model.say(wrong_start(), say.wrong_turn("no-such-marker", "integers"), verdict, right_way())
    pilot.new("--yes")
    assert (pilot.read("calc.py"), pilot.read("mine.txt"), pilot.subjects()) == (calc.CALC, "Mine.\n", ["Add numbers"])
    _, looking, _, replanning = model.prompts("Architect")
    assert all(words in looking for words in ("numbers", "floats", "integers", "Round"))
    assert LESSON in replanning
    assert "Numbers → integers" in replanning
    assert LESSON in model.prompts("Developer")[-1]
    assert pilot.query("SELECT chosen FROM markers WHERE topic = 'Numbers' ORDER BY step_id") == [
        ("floats",),
        ("integers",),
    ]
    pilot("switch", "main", "--yes")
    assert pilot.read("calc.py") == FLOATS


def test_backtracking_is_bounded(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_BACKTRACKS", "1")
    model.say(wrong_start(), say.wrong_turn("numbers", "integers"), plan("integers", "floats"), dead_end())
    assert "Stuck" in pilot.new("--yes", status=1).event("error")["message"]
    assert pilot.query("SELECT count(*) FROM moves") == [(1,)]


def test_it_never_goes_past_a_plan_that_the_human_approved_without_asking(pilot, model):
    model.say(wrong_start(), say.wrong_turn("numbers", "integers"))
    pilot.new(status=3)
    pilot.answer("approve")
    for words in [("--answer", "approve"), ()]:
        assert "Go back?" in pilot("resume", "--yes", *words, status=1).question["text"]
    assert pilot.read("calc.py") == FLOATS
    model.say(right_way())
    pilot("resume", "--answer", "back", "--yes")
    assert pilot.read("calc.py") == calc.CALC


def test_nor_past_an_option_that_the_human_picked_at_a_marker(pilot, model):
    model.say(calc.one_task_planned()[:2], plan("integers", "floats"))
    kill_at(pilot, ("start_task", "record", "open"), "new", calc.DESCRIPTION, "--dir", pilot.root, "--yes")
    pilot("rewind", "numbers", "--yes")
    pilot("resume", status=3)
    model.say(plan("floats", "integers"), dead_end(), say.wrong_turn("numbers-2", "integers"))
    assert "Go back?" in pilot("resume", "--answer", "floats", "--yes", status=1).question["text"]
    assert pilot.answer("stay", status=1).question["text"].startswith("Stuck")


def test_an_answer_that_pilot_changed_is_asked_again_at_its_marker(pilot, model):
    asked = say.questions(("Which numbers?", "Any", "Whole"))
    model.say(asked, wrong_start()[1:], say.wrong_turn("answer-1", "Whole"), calc.one_task_planned()[1], right_way())
    pilot.new("--yes")
    assert "Which numbers? → Whole" in model.prompts("Developer")[-1]
    pilot("rewind", "answer-1-2", "--yes")
    question = pilot("resume", status=3).question
    assert (question["text"], question["earlier"]) == ("Which numbers?", "Whole")


def test_a_fix_marker_offers_the_fixes_that_were_not_tried(pilot, model):
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.WRONG)), say.hunks(1))
    model.say(say.diagnosis("It subtracts.", "Negate", "Add"))
    model.say(say.fix("calc.py", "a - b", "a - -b"), say.hunks(1), say.review())
    pilot.new("--yes")
    pilot("rewind", "fix", "--yes")
    assert pilot("resume", status=3).question["earlier"] == "Negate"
    model.say(say.fix("calc.py", "a - b", "a + b"), say.hunks(1), say.review())
    pilot("resume", "--answer", "Add", "--yes")
    assert pilot.git("show", "HEAD:calc.py") == calc.CALC
    assert pilot.query("SELECT title, outcome FROM alternatives") == [("Negate", "cured"), ("Add", "cured")]
