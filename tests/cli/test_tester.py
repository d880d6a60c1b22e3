"""The Tester, on command-line apps. `test_pages.py` has it in a browser."""

import pytest

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.scripted import Reply

WORDS = ("Words are refused", "$ add two 3 -> exit 2 stderr contains number")
GUARD = say.edit(
    "calc.py",
    "print(",
    'if not a.isdigit():\n    print("Give a number.", file=sys.stderr)\n    sys.exit(2)\nprint(',
)


@pytest.fixture(autouse=True)
def tester_is_on(private_settings, monkeypatch):
    monkeypatch.delenv("PILOT_TESTER")


def written():
    return [calc.one_task_planned(), say.develops(say.write("calc.py", calc.CALC)), say.hunks(1)]


def test_only_a_finding_that_fails_at_its_last_step_reaches_the_developer_and_it_stays_a_check(pilot, model):
    untrue, astray = ("Sums are right", "$ add 1 1 -> 2"), ("Astray", "$ plus 1 1\n$ add 1 1 -> 3")
    model.say(written(), say.tester(say.uses("$ add two 3\n$ add 1 1")))
    model.say(say.reports(untrue, WORDS, astray, ("Unreadable", "frobnicate")), say.reports(WORDS))
    model.say(say.develops(GUARD), say.hunks(1), say.review())
    ran = pilot.new("--yes")
    seen, refusals = model.prompts("Tester")[1:]
    assert "$ add two 3\n  stderr: Traceback" in seen
    assert "$ add 1 1\n  2" in seen
    for refusal in (
        "“Sums are right” is not kept. It passes.",
        "Only its last step may fail. Run 1 of 2",
        "No step starts",
    ):
        assert refusal in refusals
    told = model.prompts("Developer")[-1]
    assert WORDS[1] in told
    assert "Sums are right" not in told
    assert "Astray" not in told
    assert "# Pages" not in told
    assert [each["id"] for each in ran.event("tested")["findings"]] == ["C2"]
    assert "budget of 4 replies" in ran.notes

    model.say(say.requests("change: Subtract too."), say.built(calc.SUBTRACT))
    changed = pilot("change", "Subtract too.", "--yes")
    assert "test_app" not in changed.steps, "a small change does not warrant it"
    assert [each["status"] for each in changed.event("review")["results"] if each["check"] == "C2"] == ["passed"]

    many_lines = "".join(f"CONSTANT_{number} = {number}\n" for number in range(150))
    model.say(say.requests("change: Add constants."), say.develops(say.write("constants.py", many_lines)))
    model.say(say.hunks(1), say.reports(), say.review())
    assert pilot("change", "Add constants.", "--yes").steps.count("test_app") == 1
    assert "what their latest request added" in model.prompts("Tester")[-1]


def test_the_budget_holds_and_a_resume_pays_for_nothing_twice(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_TESTER_REPLIES", "2")
    model.say(written(), say.tester(say.uses("$ add 1 1")))
    pilot.new("--yes", "--max-calls", "6", status=None)
    model.say(say.tester(say.uses("$ add 1 2")), say.review())
    ran = pilot("resume", "--yes", "--max-calls", "20")
    assert len(model.prompts("Tester")) == 2
    assert "This is your last reply" in model.prompts("Tester")[-1]
    assert "made no report" in ran.event("review")["tested"]["summary"]


def test_it_follows_the_debugger_and_its_suggestions_are_the_users_to_take(pilot, model):
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.WRONG)), say.hunks(1))
    model.say(say.diagnosis("It subtracts.", "Add"), say.fix("calc.py", "a - b", "a + b"), say.hunks(1))
    model.say(say.reports(suggestions=["Subtract too.", "Print in colour."]), say.review())
    pilot.new(status=3)
    pilot.answer("approve")
    assert "suggests Print in colour." in pilot.text("resume", "--answer", "approve", status=3).out
    assert "Subtract too." not in "".join(model.prompts("Developer"))
    assert pilot.answer("suggestions", "none").question["text"].startswith("Commit")
    model.say(say.requests("change: Subtract too."), say.built(calc.SUBTRACT))
    pilot.answer("suggestions", "1", "approve")
    assert pilot.answer("approve", status=0).event("done")["remarks"] == ["The Tester suggests: Print in colour."]
    assert '"sub"' in pilot.git("show", "HEAD:calc.py")


def test_a_finding_can_be_disputed(pilot, model):
    model.say(written(), say.reports(WORDS))
    model.say(say.develops(say.call("dispute_check", check="C2", why="Words are out of scope.")))
    model.say(say.decision("Task Reviewer", quote="", reason="It is no fault.", verdict="withdraw"), say.review())
    assert "C2 “Words are refused” was withdrawn" in pilot.new("--yes").event("done")["remarks"][0]


def test_pilot_test_on_an_existing_project(pilot, model):
    pilot.existing({"calc.py": calc.CALC, "README.md": "Run `calc.py add 2 3`.\n"})
    assert "Name the command with --run" in pilot("test", status=2).err

    model.say(say.reports(WORDS))
    ran = pilot.text("test", "It adds numbers.", "--run", "python3 calc.py", "--no-fix", status=1)
    assert "found C1 Words are refused" in ran.out
    assert "No file was changed" in ran.err
    for shown in ("It adds numbers.", "Run `calc.py add 2 3`."):
        assert shown in model.prompts("Tester")[0]
    assert pilot.git("status", "--porcelain") == ""

    model.say(say.reports(WORDS))
    assert pilot("test", "--run", "python3 calc.py", status=3).question["text"] == "Mend the 1 fault?"
    model.say(say.built(GUARD))
    pilot.answer("mend", "approve", status=0)
    assert pilot.subjects()[-1] == "Mend 1 fault found by testing"

    model.say(say.reports())
    assert pilot("test").event("done")["summary"] == "No fault was found."
    assert [check.title for check in pilot.state().checks] == ["Words are refused"]


def test_an_app_that_does_not_start_costs_no_call(pilot):
    pilot.existing({"serve.sh": "echo no database >&2; exit 3\n"})
    assert "not tested. The server exited with status 3" in pilot("test", "--run", "sh serve.sh $PORT", status=1).err
    assert "No such file" in pilot("test", "--run", "python3 clac.py", status=1).err


def test_a_test_that_comes_to_no_report_is_no_success(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_TESTER_REPLIES", "2")
    pilot.existing({"calc.py": calc.CALC})
    model.say(Reply("Tester", "It crashes on words."), say.tester(say.uses("$ add two 3")))
    assert "made no report" in pilot("test", "--run", "python3 calc.py", status=1).err
    first, second = model.prompts("Tester")
    assert "ValueError: not enough values" in first
    assert "sys.argv" not in first
    assert "Call report" in second


def test_what_is_given_for_one_test_does_not_outlast_it(pilot, model, capfd):
    model.say(written(), say.reports(), say.review())
    pilot.new("--yes")
    pilot("test", "--run", "python3 typo.py $PORT", "--no-fix", status=1)
    pilot("run", status=None)
    assert "not enough values to unpack" in capfd.readouterr().err, "the calculator ran, with no arguments"
    model.say(say.reports(), say.reports())
    pilot("test", "Only negative numbers.")
    pilot("test")
    assert ["Only negative numbers." in each for each in model.prompts("Tester")] == [False, True, False]


def test_a_job_whose_only_finding_is_withdrawn_ends_well(pilot, model):
    pilot.existing({"calc.py": calc.CALC})
    model.say(say.reports(WORDS), say.develops(say.call("dispute_check", check="C1", why="No.")))
    model.say(say.decision("Task Reviewer", quote="", reason="It is no fault.", verdict="withdraw"), say.review())
    assert "was withdrawn" in pilot("test", "--run", "python3 calc.py", "--yes").event("done")["remarks"][0]


@pytest.mark.parametrize(("way_out", "remark"), [("drop", "You dropped what"), ("skip", "Not mended, as its task")])
def test_a_finding_that_gets_the_task_stuck_has_ways_out_and_is_named(pilot, model, way_out, remark):
    model.say(written(), say.reports(WORDS), say.develops())
    model.say([say.debugger(say.call("read_file", path="absent"))] * 3, say.wrong_turn())
    pilot.new("--yes", status=1)
    model.say([say.review()] * (way_out == "drop"))
    ran = pilot("resume", "--yes", "--answer", way_out, status=None)
    assert any(remark in each and "Words are refused" in each for each in ran.event("done")["remarks"])
    assert pilot.subjects() == ["Add numbers"] * (way_out == "drop")


def test_an_unfinished_build_is_left_alone(pilot, model):
    model.say(calc.one_task_planned()[:2])
    pilot.new(status=3)
    assert "`pilot new` is unfinished" in pilot("test", "--run", "true", status=2).err
    assert pilot("resume", status=3).question["text"] == "Is this what you want?"


def test_an_unfinished_fix_is_left_alone_too(pilot, model):
    pilot.existing({"calc.py": calc.WRONG, "check.sh": 'test "$(python3 calc.py add 2 3)" = 5\n'})
    model.say(say.diagnosis("It subtracts.", "Add"), say.fix("calc.py", "a - b", "a + b"), say.hunks(1), say.review())
    pilot("fix", "--check", "sh check.sh", "--commit", status=3)
    assert "`pilot fix` is unfinished" in pilot("test", status=2).err
    assert pilot.read("calc.py") == calc.CALC


def test_tests_that_cannot_run_stop_it_before_the_tester_is_paid(pilot):
    pilot.existing(shop.FILES | {"prices.py": f"import os\nURL = os.environ['DATABASE_URL']\n{shop.PRICES}"})
    assert "DATABASE_URL is not set" in pilot("test", "--run", "true", "--yes", status=1).err
