"""What got more tangled reaches the Task Reviewer, and a pile of it leads to an offer."""

from tests.support import calculator as calc
from tests.support import replies as say


def tangled(name):
    return f"def {name}(n):\n" + "".join(f"    if n == {len(name) * 100 + n}:\n        return {n}\n" for n in range(30))


TANGLES = say.write("tangles.py", "\n\n".join(map(tangled, ("a", "bb", "ccc", "dddd"))))


def test_what_got_worse_reaches_the_reviewer_and_an_unattended_build_only_mentions_it(pilot, model):
    model.say(calc.one_task_planned(), say.built(say.write("calc.py", calc.CALC), TANGLES))
    done = pilot.new("--yes").event("done")
    assert "dddd" in model.prompts("Task Reviewer")[0].partition("Measured to have got worse")[2]
    assert any("tangled or repeated" in remark for remark in done["remarks"])
    assert pilot.subjects() == ["Add numbers"]


def test_a_refactoring_task_is_offered_and_must_pass_the_checks(pilot, model, monkeypatch):
    monkeypatch.setattr("pilot.cli.jsonl.JsonLines.present", True)
    model.say(calc.one_task_planned(), say.built(say.write("calc.py", calc.CALC), TANGLES))
    pilot.new(status=3)
    assert "piled up" in pilot.answer("approve", "approve", "approve").question["text"]
    model.say(say.built(say.call("delete_file", path="tangles.py")))
    assert [each["check"] for each in pilot.answer("refactor").event("review")["results"]] == ["C1"]
    pilot.answer("approve", status=0)
    assert pilot.subjects() == ["Add numbers", "Simplify tangled and repeated code"]
