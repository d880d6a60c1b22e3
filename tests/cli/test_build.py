import subprocess

from tests.cli import calculator as calc
from tests.cli import replies as say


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
