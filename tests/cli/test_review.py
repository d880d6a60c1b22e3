"""The human in the loop, without a terminal: exit status 3 and `resume --answer`."""

import pytest

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.scripted import Reply


def at_review(pilot):
    pilot.new(status=3)
    return pilot.answer("approve", "approve")


@pytest.fixture
def reviewing(pilot, model):
    """The only task waits for its review."""
    model.say(calc.one_task())
    at_review(pilot)
    return pilot


@pytest.fixture
def reviewing_first_of_three(pilot, model):
    model.say(calc.three_tasks_planned(), say.built(say.write("calc.py", calc.CALC)))
    at_review(pilot)
    return pilot


def test_three_tasks_that_go_well_ask_at_most_eight_questions(pilot, model):
    model.say(calc.three_tasks(*[(f"Question {n}?", "Yes", "No") for n in range(3)]))
    ran, asked = pilot.new(status=3), 0
    while ran.status == 3:
        asked += 1
        ran = pilot("resume", "--answer", ran.question["recommended"], status=None)
    assert (ran.status, asked, len(pilot.subjects())) == (0, 8, 3)


def test_review_only_when_stuck_asks_nothing_of_a_smooth_build(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_REVIEW", "Stuck")
    model.say(calc.one_task())
    assert pilot.new().events("question") == []


def test_the_review_shows_all_that_is_needed_to_decide(reviewing):
    shown = reviewing.text("resume", status=3).out
    for part in (
        "Review 1 of 1: Add numbers",
        "+8",
        "Holds the code.",
        "✓ add 2 3",
        "1 hunk: 1 apply",
        "It does the task.",
    ):
        assert part in shown
    assert "Run it." in shown
    assert "This task: 3 calls" in shown
    assert '+    "add"' in reviewing.answer("diff").event("diff")["text"]
    assert reviewing.subjects() == []


def test_compound_feedback_becomes_requests_that_are_handled_in_turn(reviewing, model):
    model.say(say.requests("bug: The total is wrong", "change: Make the header blue", "feature!: Add CSV export"))
    reviewing.answer("The total is wrong, make the header blue, and add CSV export")

    model.say(say.interview(("What did it print?", "A negative number", "Nothing")))
    assert reviewing.answer("approve").question["text"] == "What did it print?"

    model.say(
        say.diagnosis("No abs.", "Use abs"), say.fix("calc.py", "a + b", "abs(a + b)"), say.hunks(1), say.review()
    )
    model.say(say.built(say.write("header.txt", "blue\n")))
    model.say(say.questions(), say.spec(["It exports CSV."], first=2), say.plan(say.task("Export CSV", "R2")))
    ran = reviewing.answer("1")
    assert "The total is wrong\nWhat did it print? A negative number" in model.prompts("Debugger")[0]
    job = model.prompts("Developer")[1].partition("# Your role")[2]
    assert "- Make the header blue" in job
    assert [line for line in job.splitlines() if "CSV" in line] == [
        "Left for later, as a request of its own: Add CSV export"
    ]
    assert "of its own: Make the header blue" in model.prompts("Task Reviewer")[1]
    assert [task["title"] for task in ran.event("plan")["tasks"]] == ["Export CSV"]

    model.say(say.built(say.write("export.py", "print('a,b')\n")))
    reviewing.answer("approve", "approve", "approve", status=0)
    assert reviewing.subjects() == ["Add numbers", "Export CSV"]
    assert "It exports CSV." in reviewing.read("SPEC.md")
    assert [each["status"] for each in reviewing.state().model_dump()["requests"]] == ["handled"] * 3


def test_a_question_at_review_is_answered_and_changes_nothing(reviewing, model):
    model.say(say.requests("question: Where is the sum?"), Reply("answer a question", "In calc.py:4."))
    ran = reviewing.answer("Where is the sum?", "approve")
    assert ran.event("message")["text"] == "In calc.py:4."
    assert ran.question["text"] == "Commit “Add numbers”?"


def test_hunk_by_hunk_then_the_checks_run_on_what_was_accepted(pilot, model):
    lines = "".join(f"line {n}\n" for n in range(1, 9))
    pilot.existing({"a.txt": lines, "b.txt": "b\n", "c.txt": "c\n"})
    pilot("init")
    changed = say.write("a.txt", lines.replace("line 2", "two").replace("line 5", "five").replace("line 8", "eight"))
    model.say(
        say.requests("change: Spell out"), say.develops(changed, say.write("b.txt", "B\n"), say.write("c.txt", "C\n"))
    )
    model.say(say.hunks("apply: Spells out.", "apply: Capital b.", "apply: Capital c."), say.review())
    pilot("change", "Spell out", "--check", "cat a.txt >> ../seen || grep -q two a.txt", status=3)
    question = pilot.answer("approve", "hunks").question
    assert (question["kind"], question["text"]) == ("hunks", "a.txt (1/3)\nHunk Reviewer: apply. Spells out.")
    draft = pilot.answer("s", "y", "n", "e").question["draft"]
    model.say(say.built(say.write("b.txt", "Bee\n")))
    ran = pilot.answer(draft.replace("+eight", "+EIGHT"), "Spell it Bee", "q")
    assert "Spell it Bee" in model.prompts("Developer")[1]
    assert ran.event("check")["result"]["status"] == "passed"
    pilot.answer("approve", status=0)
    assert pilot.git("show", "HEAD:a.txt") == lines.replace("line 2", "two").replace("line 8", "EIGHT")
    assert (pilot.read("b.txt"), pilot.read("c.txt")) == ("Bee\n", "c\n")


def test_dropping_a_needed_hunk_fails_the_checks(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_REVIEW", "hunks")
    model.say(calc.one_task(), say.diagnosis("calc.py is gone.", "Write it again", "Use a module"))
    assert at_review(pilot).question["kind"] == "hunks"
    ran = pilot.answer("y", "y", "n")
    assert ran.event("check")["result"]["status"] == "failed"
    assert [each["label"] for each in ran.question["options"]] == ["Write it again", "Use a module"]


def test_edits_made_by_hand_at_review_join_the_task(reviewing):
    reviewing.answer("edit")
    reviewing.put({"calc.py": f"# Mine\n{calc.CALC}"})
    assert reviewing.answer("1").event("check")["result"]["status"] == "passed"
    reviewing.answer("approve", status=0)
    assert reviewing.git("show", "HEAD:calc.py").startswith("# Mine")


def test_an_approval_does_not_cover_what_changed_after_it_was_shown(reviewing):
    reviewing.put({"calc.py": calc.CALC.replace("a + b", "b + a")})
    assert reviewing.answer("approve").question["text"] == "Commit “Add numbers”?"
    assert reviewing.subjects() == []


def test_skipping_shelves_the_edits_and_names_the_dependent_tasks(reviewing_first_of_three, model):
    pilot = reviewing_first_of_three
    model.say(say.built(say.write("calc.py", calc.WRONG.replace("add", "sub"))))
    ran = pilot.answer("skip")
    assert "“Subtract numbers” depends on it" in ran.notes
    assert '"add"' not in pilot.read("calc.py")
    pilot("rewind", ran.notes.split("pilot rewind ")[1].split("`")[0], "--yes")
    assert pilot.read("calc.py") == calc.CALC


def test_stop_pauses_and_the_question_comes_back(reviewing):
    assert "Stopped. To go on: pilot resume -C app" in reviewing.answer("stop").err
    reviewing.answer("approve", status=0)


def test_the_spec_and_the_plan_can_be_amended(pilot, model):
    model.say(calc.one_task_planned()[:2], calc.three_tasks_planned()[1:])
    pilot.new(status=3)
    draft = pilot.answer("edit").question["draft"]
    ran = pilot.answer(draft.replace("It adds.", "It adds, subtracts and multiplies."), "approve", "edit")
    assert "+- **R1** It adds, subtracts and multiplies." in model.prompts("Spec Writer")[-1]
    head, add, subtract, _ = ran.question["draft"].split("\n## ")
    ran = pilot.answer(
        "\n## ".join([head, subtract.replace("Subtract numbers", "Take away"), add, "Say hello\nKindly."])
    )
    assert [task["title"] for task in ran.event("plan")["tasks"]] == ["Take away", "Add numbers", "Say hello"]

    model.say(say.spec([], first=4), say.plan(say.task("All in Node", "R1 R2 R3", "C1 C2 C3"), run="node calc.js"))
    assert pilot.answer("Use Node").event("plan")["stack"]["run"] == "node calc.js"
    assert "The user wants this changed: Use Node" in model.prompts("Architect")[-1]


@pytest.mark.parametrize("choice", ["approve", "rewind"])
def test_a_change_of_mind_offers_migration_or_a_revision(reviewing_first_of_three, model, choice):
    pilot = reviewing_first_of_three
    node = [say.choice("Language", "JavaScript", "Python")]
    model.say(say.built(calc.SUBTRACT), say.requests("change!: Use JavaScript and forget multiplying"), say.questions())
    model.say(
        say.spec([], first=4, obsolete=["R3"]), say.plan(say.task("Port it"), decisions=node, reverses="Language")
    )
    ran = pilot.answer("approve", "Use JavaScript and forget multiplying", "approve")
    assert ran.event("spec")["obsolete"] == ["R3 It multiplies.", "C3 mul 6 7"]
    if choice == "rewind":
        model.say(say.decision("Architect", tasks=[{"task": "T1", "details": "Port it."}]))
        tasks = pilot.answer(choice).event("revision")["tasks"]
        assert "Language → JavaScript" in model.prompts("Architect")[-1]
        assert [(each["title"], each["fate"]) for each in tasks] == [
            ("Add numbers", "redo"),
            ("Subtract numbers", "keep"),
        ]
    else:
        pilot.answer(choice)
        assert [task.title for task in pilot.state().todo] == ["Subtract numbers", "Port it"]
        assert "multiplies" not in pilot.read("SPEC.md")


def test_a_loop_is_seen_and_a_hint_moves_the_build_on(pilot, model):
    times, power = say.fix("calc.py", "a - b", "a * b"), say.fix("calc.py", "a - b", "a ** b")
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.WRONG)), say.hunks(1))
    model.say(say.diagnosis("The operator.", "A", "B", "C", "D"), times, power, times, power, say.wrong_turn())
    ran = pilot.new("--yes", status=1)
    assert "going round in a loop" in ran.err
    assert [each["outcome"] for each in ran.events("attempt")] == ["same", "same", "duplicate", "duplicate"]
    assert len(ran.events("check")) == 4, "for `finish`, after the hunks, and for each fix that is no duplicate"

    model.say(say.requests("bug: Use a plus"), say.diagnosis("No plus.", "Plus"), say.fix("calc.py", "a - b", "a + b"))
    model.say(say.hunks(1), say.review())
    pilot("resume", "--answer", "Use a plus", "--yes")
    assert "Bear in mind: Use a plus" in model.prompts("Debugger")[-1]
    assert pilot.subjects() == ["Add numbers"]


def test_when_stuck_the_human_can_switch_model_and_add_a_fix(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_BACKTRACKS", "0")
    idle = [Reply("Debugger", "Hm.")] * 3
    model.say(calc.one_task_planned(), say.develops(say.write("calc.py", calc.WRONG)), say.hunks(1), idle, idle)
    pilot.new("--yes", status=1)
    pilot.answer("model")
    pilot.answer("compatible:larger", status=1)
    assert model.requests[-1]["model"] == "larger"
    model.say(say.fix("calc.py", "a - b", "a + b"), say.hunks(1), say.review())
    pilot.answer("pick", "Turn the minus into a plus", "approve", status=0)
    assert pilot.query("SELECT by, title, outcome FROM alternatives") == [
        ("You", "Turn the minus into a plus", "cured")
    ]
