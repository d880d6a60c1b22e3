import json
import re
import subprocess
import sys

from pilot.cli.options import app
from pilot.project.project import writing
from tests.support import calculator as calc
from tests.support import replies as say


def step_named(pilot, name):
    return pilot.query("SELECT max(id) FROM steps WHERE name = ? AND status = 'done'", name)[0][0]


def test_status_follows_a_build_from_its_first_question_to_its_end(pilot, model):
    questions, *rest = calc.three_tasks_planned(("Whole numbers only?", "Yes", "No"))
    model.say(questions)
    waiting = pilot.new("--max-cost", "3", status=3).question
    status = pilot("status").event("status")
    assert (status["phase"], status["question"], status["running"]) == ("waiting", waiting, None)
    assert "pilot resume -C app --answer 1" in pilot.text("status").out
    with writing(pilot.root):
        assert "Pilot's process" in pilot("status").event("status")["running"]
    assert pilot("replay").question == waiting

    model.say(rest, calc.three_tasks()[1])
    pilot("resume", "--yes")
    pilot.query("UPDATE calls SET cost = 0.25, cache_read_tokens = 100")
    status = pilot("status").event("status")
    assert (status["phase"], status["caps"]["max_cost"], status["total"]["cost"]) == ("done", 3, 3)
    assert [(task["status"], task["spent"]["cost"]) for task in status["tasks"]] == [("done", 0.75)] * 3
    assert status["agents"]["Developer"]["cached_tokens"] == 300
    assert "$3.00 of $3.00" in pilot.text("status").out

    (pilot.root.parent / "broken" / ".pilot").mkdir(parents=True)
    (pilot.root.parent / "broken" / ".pilot" / "pilot.db").write_text("not a database")
    apps = pilot.bare("list", "--json").event("apps")["apps"]
    assert [(app["phase"], app["tasks_done"]) for app in apps] == [("done", 3), ("unreadable", 0)]


def test_log_draws_branches_and_folds_routine_steps(pilot, model):
    model.say(calc.three_tasks())
    pilot.new("--yes")
    pilot("undo", "--yes")
    pilot("mark", "a-marker-whose-name-is-so-long-that-it-needs-a-line-of-its-own")
    pilot.query("UPDATE calls SET cost = 0.25")
    steps = pilot("log").events("log")
    assert [step["id"] for step in steps] == list(range(1, len(steps) + 1))
    assert [step["name"] for step in steps if step["current"]] == ["undo"]

    folded, whole = pilot.text("log").out, pilot.text("log", "--all").out
    assert max(map(len, (folded + whole).splitlines())) <= 80
    assert "├─◆ task: Multiply numbers [task-3]" in folded
    assert "needs-a-line-of-its-own]" in folded
    assert pilot.git("rev-parse", "HEAD")[:7] in folded
    assert "review_hunks: 1 apply" in whole
    assert "review_hunks: 1 apply" not in folded
    assert sum(float(line.rpartition("$")[2]) for line in folded.splitlines()[:-1] if "$" in line) == 3


def test_show_and_diff_tell_what_each_step_did(pilot, model):
    model.say(calc.one_task_planned(), say.developer(say.call("run_command", command="echo hello")))
    model.say(say.develops(say.write("calc.py", calc.WRONG)), say.hunks(1))
    model.say(say.diagnosis("It subtracts.", "Add", "Multiply"), say.fix("calc.py", "a - b", "a + b"))
    model.say(say.hunks(1), say.review())
    pilot.new("--yes")
    develop, check, review = (step_named(pilot, name) for name in ("develop", "check", "review_hunks"))

    shown = pilot("show", develop).event("step_details")
    first, second, _finishing_again = shown["calls"]
    assert (second["continues"], [each["role"] for each in second["messages"]]) == (first["call"], ["tool"])
    assert (shown["commands"][0]["stdout"], shown["questions"][0]["answer"]["by"]) == ("hello\n", "default")
    assert shown["change"] == "proposed"
    prompt_end = first["messages"][0]["text"].split()[-1]
    assert prompt_end in pilot.text("show", develop, "--full").out
    assert "--full shows" in pilot.text("show", develop).out
    tried = pilot("show", "fix").event("step_details")["alternatives"]
    assert [(each["title"], each["outcome"]) for each in tried] == [("Add", "cured"), ("Multiply", "untried")]
    assert "apply (Hunk Reviewer): It serves the task." in pilot.text("show", review).out
    for step in range(1, step_named(pilot, "finish") + 1):
        assert pilot.text("show", step).out.startswith(f"Step {step}: ")

    assert '-    "add": lambda a, b: a - b,\n+    "add": lambda a, b: a + b,\n' in pilot.text("diff", review).out
    committed = pilot("diff", step_named(pilot, "commit")).event("diff")
    assert [each["path"] for each in committed["files"]] == pilot.git("ls-files").split()
    assert pilot("diff", "task-1", "main").event("diff")["files"] == [{"path": "calc.py", "added": 8, "removed": 0}]
    assert "changed no file" in pilot.text("diff", check).err
    assert "no step 999" in pilot.text("show", 999, status=2).err
    assert "Did you mean task-1?" in pilot.text("diff", "task1", status=2).err

    shots = pilot.root.parent / "shots"
    assert "no screenshots" in pilot.text("show", check, "--screenshots", shots, status=2).err
    with writing(pilot.root) as project, project.record.transaction():
        images = json.dumps([project.record.content.put_blob(b"\x89PNG")])
    pilot.query("UPDATE events SET json = json_set(json, '$.result.screenshots', json(?)) WHERE type = 'check'", images)
    pilot("show", check, "--screenshots", shots)
    assert [file.read_bytes() for file in shots.iterdir()] == [b"\x89PNG"]


def modules_loaded_by(*words):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); import pilot.__main__"
    ran = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True)
    return set(ran.stderr.split())


def test_looking_loads_no_more_than_it_needs(pilot):
    pilot.existing({"a.txt": "a\n"})
    pilot("init")
    assert modules_loaded_by("--help").isdisjoint({"pilot.project", "pilot.timeline", "pydantic", "sqlalchemy"})
    engine = {
        "pilot.agents",
        "pilot.context.session",
        "pilot.shell.runner",
        "git",
        "alembic",
        "jinja2",
        "openai",
        "anthropic",
    }
    for command in ("status", "log", "replay"):
        loaded = modules_loaded_by(command, "-C", pilot.root)
        assert "pilot.store.record" in loaded
        assert not loaded & engine


def test_help_lists_every_command_once_and_whole_with_five_to_start_from(pilot):
    listing = pilot.bare("--help").out.partition("Start here:\n")[2]
    names = re.findall(r"^  (\w+) ", listing, re.MULTILINE)
    assert names[:5] == ["new", "ui", "change", "run", "resume"]
    assert sorted(names) == sorted(each.name for each in app.registered_commands)
    assert "..." not in listing


def test_a_move_names_pilots_line_of_history_in_words_that_are_not_gits(pilot, model):
    model.say(calc.one_task())
    pilot.new("--yes")
    assert "Now on Pilot's line of history" in pilot.text("undo", "--yes").out
    assert "on the line of history" in pilot.text("status").out
