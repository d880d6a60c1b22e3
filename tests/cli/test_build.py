import re
import subprocess

from tests.support import calculator as calc
from tests.support import replies as say


def test_a_description_becomes_a_checked_committed_app(pilot, model):
    model.say(calc.three_tasks(("Whole numbers only?", "Yes", "No")))
    ran = pilot.new("--yes")
    assert pilot.subjects() == ["Add numbers", "Subtract numbers", "Multiply numbers"]
    assert pilot.git("status", "--porcelain") == ""
    assert sorted(pilot.files()) == [".gitignore", "README.md", "SPEC.md", "calc.py"]
    assert "python3 calc.py" in pilot.read("README.md")
    assert "**R3** It multiplies." in pilot.read("SPEC.md")
    assert subprocess.check_output(["python3", "calc.py", "mul", "3", "4"], cwd=pilot.root) == b"12\n"
    assert [each["check"] for each in ran.event("review")["results"]] == ["C1", "C2", "C3"]
    assert ran.event("done")["total"]["calls"] == len(model.requests) == 12
    assert "Whole numbers only? → Yes" in model.prompts("Developer")[0]
    assert pilot.query("SELECT chosen, others FROM markers WHERE name = 'language'") == [("Python", '["JavaScript"]')]


def test_a_failing_check_is_debugged_before_the_commit(pilot, model):
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.WRONG)), say.hunks(1))
    model.say(say.diagnosis("It subtracts.", "Multiply", "Add"), say.fix("calc.py", "a - b", "a * b"))
    model.say(say.fix("calc.py", "a - b", "a + b"), say.hunks(1), say.review())
    pilot.new("--yes")
    assert pilot.git("show", "HEAD:calc.py") == calc.CALC
    assert pilot.query("SELECT title, outcome FROM alternatives") == [("Multiply", "same"), ("Add", "cured")]


def test_a_task_whose_checks_never_pass_is_not_committed(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_FIX_ATTEMPTS", "1")
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.WRONG), summary="All tests pass."))
    model.say(
        say.hunks(1), say.diagnosis("A typo.", "Multiply"), say.fix("calc.py", "a - b", "a * b"), say.wrong_turn()
    )
    ran = pilot.new("--yes", status=1)
    assert "1 attempt did not make the checks pass" in ran.err
    assert "pilot resume -C app" in ran.err
    assert {"hint", "pick", "back", "model", "hand", "skip", "stop"} < {each["id"] for each in ran.question["options"]}
    assert pilot.subjects() == []
    assert pilot.read("calc.py") == calc.WRONG


def test_done_with_an_empty_diff_is_a_failure(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_BACKTRACKS", "0")
    model.say(calc.one_task_planned(), say.develops(summary="Done."))
    model.say([say.debugger(say.call("declare_success", why="It works."))] * 3)
    ran = pilot.new("--yes", status=1)
    assert "It still fails" in model.prompts("Debugger")[1]
    assert "calls that lead nowhere" in ran.err
    assert pilot.subjects() == []


def test_a_runner_that_collects_no_test_has_failed(pilot, model):
    model.say(
        calc.one_task_planned(test="python3 -m unittest"), say.develops(say.write("calc.py", calc.CALC)), say.hunks(1)
    )
    test = "import unittest\n\nclass T(unittest.TestCase):\n    def test_sum(self):\n        assert 1 + 1 == 2\n"
    model.say(
        say.diagnosis("There is no test.", "Add one"), say.fix("test_calc.py", "", test), say.hunks(1), say.review()
    )
    first = pilot.new("--yes").events("check")[0]["result"]
    assert (first["check"], first["status"]) == ("tests", "failed")


def test_the_developer_can_run_its_draft_and_edit_again(pilot, model):
    model.say(calc.one_task_planned(), say.developer(say.write("calc.py", calc.WRONG), say.call("run_checks")))
    model.say(say.develops(say.edit("calc.py", "a - b", "a + b")), say.hunks(1), say.review())
    pilot.new("--yes")
    assert 'expected "5" on stdout, got "-1"' in model.prompts("Developer")[1]
    assert "a - b" not in model.prompts("Hunk Reviewer")[0]
    assert pilot.read("calc.py") == calc.CALC


def test_dropped_hunks_are_never_written_and_reworked_ones_go_back(pilot, model):
    files = [say.write("calc.py", calc.CALC), say.write("debug.txt", "x\n"), say.write("notes.md", "Tpyo\n")]
    model.say(
        calc.one_task_planned(), say.develops(*files), say.hunks("apply: Adds.", "drop: Litter.", "rework: A typo.")
    )
    model.say(say.built(say.edit("notes.md", "Tpyo", "Typo")))
    pilot.new("--yes")
    assert "A typo." in model.prompts("Developer")[1]
    assert re.findall(r"## Hunk \d+: (\S+)", model.prompts("Hunk Reviewer")[1]) == ["notes.md"]
    assert pilot.read("notes.md") == "Typo\n"
    assert "debug.txt" not in pilot.files()


def test_objections_outlast_their_rounds_and_reach_the_human(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_REVIEW_ROUNDS", "1")
    model.say(
        calc.one_task_planned(), say.develops(say.write("calc.py", calc.CALC)), say.hunks("rework: No docstring.")
    )
    model.say(say.develops(), say.hunks("rework: Still none."), say.review("No usage line."))
    model.say(say.develops(), say.review("Still no usage line.", does_task=True))
    ran = pilot.new("--yes")
    assert [each["by"] for each in ran.event("review")["objections"]] == ["Hunk Reviewer", "Task Reviewer"]
    assert ["Still none." in remark or "Still no usage" in remark for remark in ran.event("done")["remarks"]] == [
        True
    ] * 2


def test_the_users_check_gates_the_last_task_only(pilot, model):
    model.say(calc.three_tasks_planned(), say.built(say.write("calc.py", calc.CALC)))
    model.replies[1] = say.spec(["It adds.", "It multiplies."], calc.ADDING)
    model.replies[2] = say.plan(say.task("Add", "R1", "C2"), say.task("Multiply", "R2"))
    model.say(say.built(calc.MULTIPLY))
    ran = pilot.new("--yes", "--check", "python3 calc.py mul 2 2 | grep -x 4")
    assert [review["results"][0]["status"] for review in ran.events("review")] == ["not_run", "passed"]
    assert ran.event("done")["unverified"] == ["R2 It multiplies."]


def test_a_plan_that_leaves_something_out_goes_back_to_the_architect(pilot, model):
    questions, spec, plan = calc.one_task_planned()
    idle = say.task("Tidy up")
    faulty = [say.plan(say.task("Add numbers", *given), idle) for given in (("", "C1"), ("R1", ""))]
    model.say(questions, spec, faulty, plan)
    pilot.new(status=3)
    pilot.answer("approve")
    assert "No task builds R1" in model.prompts("Architect")[1]
    assert "to exactly one task: C1" in model.prompts("Architect")[2]


def test_a_missing_runtime_is_named_before_any_code(pilot, model):
    model.say(calc.one_task_planned(programs=["python3", "cobol-9000"]))
    assert "needs cobol-9000, which is not installed" in pilot.new("--yes", status=1).err
    assert pilot.files() == {}


def wrong_example(model, *examples, from_user=False, args="add 2 2", output="5"):
    spec = say.spec(["It adds."], say.example("R1", args, output, from_user), *examples)
    ids = " ".join(f"C{number}" for number in range(1, len(examples) + 2))
    model.say(say.questions(), spec, say.plan(say.task("Add numbers", "R1", ids)))
    dispute = say.call("dispute_check", check="C1", why="The sum is wrong.")
    model.say(say.develops(say.write("calc.py", calc.CALC), dispute), say.hunks(1))


def ruling(verdict, quote="It adds.", corrected=""):
    return say.decision(
        "Task Reviewer", quote=quote, reason="Two and two make four.", verdict=verdict, corrected=corrected
    )


def test_a_models_example_is_corrected_only_against_a_quoted_requirement(pilot, model):
    wrong_example(model)
    right = say.example("R1", "add 2 2", "4")["script"]
    model.say(ruling("correct", "It is obvious.", right), ruling("correct", corrected=right), say.review())
    assert "was corrected: Two and two" in pilot.new("--yes").event("done")["remarks"][0]
    assert "$ add 2 2 -> 4\n" in pilot.git("show", "HEAD:SPEC.md")


def test_yes_does_not_consent_to_changing_the_users_example(pilot, model):
    wrong_example(model, from_user=True, args="add 2 3")
    model.say(ruling("withdraw"), say.review())
    ran = pilot.new("--yes")
    assert [each["check"] for each in ran.event("review")["results"]] == ["C1"]
    assert "Keep my example" in [each["text"] for each in ran.events("answer")]


def test_a_build_without_a_passing_check_needs_a_humans_waiver(pilot, model):
    wrong_example(model)
    model.say(ruling("withdraw"), say.review())
    assert "No check shows that this works" in pilot.new("--yes", status=1).err
    assert pilot.subjects() == []
    assert "Waived" in pilot.answer("waive", status=0).event("done")["remarks"][-1]
    assert pilot.subjects() == ["Add numbers"]
