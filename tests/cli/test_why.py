from tests.support import calculator as calc
from tests.support import replies as say


def why(pilot, place, *words):
    return pilot("why", place, *words).event("why")


def test_a_line_leads_to_its_verdict_task_requirement_and_answer(pilot, model):
    model.say(calc.three_tasks_planned(("Whole numbers only?", "Yes", "No")))
    model.say(say.develops(say.write("calc.py", calc.WRONG)), say.hunks("apply: A fair start."))
    model.say(say.diagnosis("It subtracts.", "Add"), say.fix("calc.py", "a - b", "a + b"))
    model.say(say.hunks("apply: It mends the sum."), say.review())
    typing = say.develops(calc.SUBTRACT).during(lambda: pilot.put({"notes.txt": "Typed meanwhile\n"}))
    model.say(typing, say.hunks("apply: It subtracts."), say.review(), say.built(calc.MULTIPLY))
    pilot.new(status=3)
    pilot("resume", "--answer", "No", "--yes")

    found = why(pilot, "calc.py:5")
    assert (found["text"].strip(), found["author"]) == ('"sub": lambda a, b: a - b,', "Developer")
    assert [each["reason"] for each in found["verdicts"]] == ["It subtracts."]
    assert (found["task"]["title"], found["requirements"][0]["id"]) == ("Subtract numbers", "R2")
    assert [(each["answer"], each["by"], each["marker"]) for each in found["answers"]] == [("No", "human", "answer-1")]
    assert found["commit"] == pilot.git("rev-parse", "HEAD~").strip()
    assert found["text"] in pilot("diff", found["step"]).event("diff")["text"]

    fixed = why(pilot, "calc.py:4")
    assert (fixed["author"], fixed["fix"]["why"]) == ("Debugger", "It subtracts.")
    assert why(pilot, "calc.py:4", "--at", fixed["author_step"])["verdicts"][0]["reason"] == "A fair start."
    assert why(pilot, "calc.py:10")["written_as"] == "calc.py:8"
    assert why(pilot, "SPEC.md:1")["verdicts"][0]["by"] == "Pilot"
    assert why(pilot, "notes.txt:1")["origin"] == "hand"
    assert "Whole numbers only? → No" in pilot.text("why", pilot.root / "calc.py:5").out


def test_lines_that_pilot_did_not_write(pilot):
    pilot.existing({"old.py": "one\ntwo\nthree\n", ".gitignore": "out.txt\n", "out.txt": "x\n"})
    pilot("init")
    pilot.put({"old.py": "mine\none\ntwo\nthree\n"})
    assert [why(pilot, f"old.py:{line}")["origin"] for line in (1, 2)] == ["unrecorded", "adopted"]
    edit = pilot("mark", "edited").event("marked")["step"]
    pilot.put({"theirs.py": "pulled\n"})
    pilot.git("add", "theirs.py")
    pilot.git("commit", "-qm", "A colleague's")
    pilot("mark", "pulled")
    pilot("rewind", "1", "--keep-mine", "--yes")
    (pilot.root / "old.py").rename(pilot.root / "new.py")
    pilot("mark", "renamed")

    mine, adopted, pulled = (why(pilot, place) for place in ("new.py:1", "new.py:3", "theirs.py:1"))
    assert (mine["origin"], mine["step"]) == ("hand", edit)
    assert (adopted["origin"], adopted["written_as"]) == ("adopted", "old.py:2")
    assert (pulled["origin"], pulled["commit"]) == ("git", pilot.git("rev-parse", "HEAD").strip())
    assert "git blame -L 1,1" in pilot.text("why", "theirs.py:1").out

    (pilot.root / "image").write_bytes(b"\0\1\2")
    mistakes = {
        "new.py": "names no line",
        "new.py:0": "no line 0",
        "new.py:5": "has 4 lines",
        "old.py:1": "--at STEP",
        "out.txt:1": "ignored",
        "image:1": "binary",
        "../elsewhere:1": "not a file in the project",
    }
    for place, message in mistakes.items():
        assert message in pilot.text("why", place, status=2).err


def test_a_comment_on_a_hunk_explains_the_new_line_without_the_old_diff(pilot, model):
    model.say(calc.one_task(), say.built(say.edit("calc.py", "import sys", "import sys  # For the arguments.")))
    pilot.new(status=3)
    question = pilot.answer("approve", "approve", "hunks").question
    while "calc.py" not in question["text"]:
        question = pilot.answer("y").question
    pilot.answer("c", "Say what sys is for.", "approve", status=0)
    assert "+import sys" in model.prompts("Developer")[-1]
    assert why(pilot, "calc.py:1")["feedback"] == ["In calc.py: Say what sys is for."]
