"""mark, rewind, switch and undo."""

import os

import pytest

from tests.history.crashing import kill_at
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.scripted import Reply

PATCH = "NOTES.md\n```\nA note.\n```\n"


def operations(pilot):
    return [name for name in ("add", "sub", "mul") if f'"{name}"' in pilot.read("calc.py")]


def apply_patch(pilot):
    pilot.root.with_suffix(".md").write_text(PATCH)
    pilot("apply", pilot.root.with_suffix(".md"), "--yes")


def test_a_rewind_previews_restores_and_forks_and_money_stays_spent(built, model):
    before = built.files()
    preview = built("rewind", "task-3", status=3).event("preview")
    assert (preview["files"], preview["commits"]) == ([{"path": "calc.py", "action": "change"}], True)
    assert built.files() == before
    assert "money spent stays spent" in built.text("rewind", "task-3", "--yes").out
    assert operations(built) == ["add", "sub"]
    model.say(say.built(say.edit("calc.py", "}\n", '    "mul": lambda a, b: b * a,\n}\n')))
    assert built("resume", "--yes").event("done")["total"]["calls"] == 12 + 3
    assert built.subjects()[2:] == ["Multiply numbers", 'Revert "Multiply numbers"', "Multiply numbers"]
    assert [each["name"] for each in built("branches").event("branches")["branches"]] == ["main", "main-2"]
    built("switch", "main", "--yes")
    assert (built.files(), built.git("status", "--porcelain")) == (before, "")


def test_moves_need_no_model_and_refuse_bad_names(adopted, monkeypatch):
    monkeypatch.delenv("PILOT_MODEL")
    monkeypatch.delenv("PILOT_BASE_URL")
    for words, said in [
        (("mark", "start"), "is taken"),
        (("mark", "12"), "cannot name"),
        (("rewind", "strat"), "Did you mean start?"),
        (("rewind", "9" * 40), "There is no step"),
        (("rewind", "--yes"), "Name a step"),
        (("switch", "start"), "There is no branch"),
        (("undo",), "nothing to undo"),
    ]:
        assert said in adopted(*words, status=2).event("error")["message"]
    assert [each["id"] for each in adopted("rewind", status=3).question["options"]] == ["start"]
    adopted("rewind", "start", "--yes")
    adopted("undo", "--yes")


def test_at_a_marker_the_question_comes_back_with_the_earlier_choice(built, model):
    built("rewind", "language", "--yes")
    question = built("resume", status=3).question
    assert (question["text"], question["earlier"]) == ("Language", "Python")
    assert [each["label"] for each in question["options"]] == ["Python", "JavaScript"]

    built("rewind", "answer-1", "--yes")
    assert built.files() == {}
    built.put({"notes.txt": "An edit in between.\n"})
    question = built("resume", status=3).question
    assert (question["text"], question["earlier"]) == ("Whole numbers only?", "Yes")
    model.say(calc.three_tasks_planned()[1])
    built.answer("No")
    assert "Whole numbers only? → No" in model.prompts()[-1]


def test_uncommitted_edits_are_recorded_first_and_undo_returns_them(built):
    built.put({"mine.txt": "Mine.\n", "calc.py": built.read("calc.py") + "# Mine.\n"})
    before = built.files()
    assert built("rewind", "task-2", "--yes").event("preview")["left_behind"] == ["calc.py", "mine.txt"]
    assert (built.read("calc.py"), "mine.txt" in built.files()) == (calc.CALC, False)
    built.put({"later.txt": "Written after the rewind.\n"})
    assert built("undo", "--yes").event("moved")["branch"] == "main"
    assert built.files() == before | {"later.txt": b"Written after the rewind.\n"}
    assert "Mine" not in built.git("log", "-p")


def test_keep_mine_carries_edits_across_and_stops_where_they_do_not_fit(built):
    built.put({"calc.py": "# Mine.\n" + built.read("calc.py")})
    built("rewind", "task-3", "--keep-mine", "--yes")
    assert (built.read("calc.py")[:8], operations(built)) == ("# Mine.\n", ["add", "sub"])
    built.put({"calc.py": built.read("calc.py").replace("a - b", "a + -b")})
    before = built.files()
    assert "do not fit" in built("rewind", "task-2", "--keep-mine", "--yes", status=1).event("error")["message"]
    assert built.files() == before
    built.put({"calc.py": built.read("calc.py").replace("a + -b", "a - b")})
    built("rewind", "task-2", "--keep-mine", "--yes")
    assert (built.read("calc.py"), built.git("show", "HEAD:calc.py")) == ("# Mine.\n" + calc.CALC, calc.CALC)


def test_keep_mine_carries_an_edit_that_an_unfinished_step_noticed(pilot, model):
    trial = say.developer(say.write("calc.py", calc.CALC), say.call("run_command", command="true"))
    model.say(calc.one_task_planned(), trial.during(lambda: pilot.put({"mine.txt": "Mine.\n"})))
    pilot.new(status=3)
    assert pilot.answer("approve", "approve").question["detail"] == "true"
    pilot("rewind", "task-1", "--keep-mine", "--yes")
    assert {"mine.txt", "calc.py"} & set(pilot.files()) == {"mine.txt"}


def test_undo_takes_back_task_after_task_and_then_a_switch(built):
    built("undo", "--yes")
    assert operations(built) == ["add", "sub"]
    built("undo", "--yes")
    built("switch", "main", "--yes")
    assert operations(built) == ["add", "sub", "mul"]
    built("undo", "--yes")
    assert (built.read("calc.py"), built.git("show", "HEAD:calc.py")) == (calc.CALC, calc.CALC)
    built("undo", "--yes")
    assert (built.files(), built.git("ls-files")) == ({}, "")
    built("undo", "--yes", status=2)


def test_undo_takes_back_one_chat_turn(adopted, model):
    for path in ("first.txt", "second.txt"):
        model.say(say.developer(say.write(path, "Text.\n")), Reply("", "Written."), say.hunks(1))
    adopted("chat", "Write the first.", status=3)
    adopted.answer("commit", "Write the second.", "keep")
    adopted("undo", "--yes")
    assert sorted(adopted.files()) == ["a.txt", "b.txt", "first.txt"]
    adopted("undo", "--yes")
    assert (sorted(adopted.files()), adopted.git("status", "--porcelain")) == (["a.txt", "b.txt"], "")


def test_undo_takes_back_the_job_that_adopted_the_folder(pilot):
    pilot.existing({"a.txt": "a\n"}, git=False)
    apply_patch(pilot)
    pilot("undo", "--yes")
    assert list(pilot.files()) == ["a.txt"]
    pilot("undo", "--yes", status=2)


def test_undo_tells_a_job_on_the_side_from_the_build_that_waits(built, model):
    built("undo", "--yes")
    apply_patch(built)
    built("undo", "--yes")
    assert "NOTES.md" not in built.files()
    model.say(say.built(calc.MULTIPLY)[:2])
    kill_at(built, ("check", "record", "open"), "resume", "-C", built.root, "--yes")
    apply_patch(built)
    model.say(say.review())
    built("resume", "--yes")
    built("undo", "--yes")
    assert (operations(built), built.read("NOTES.md")) == (["add", "sub"], "A note.\n")
    assert built.state().job.kind == "new"


@pytest.mark.parametrize("words", [("rewind", "start"), ("undo",)])
def test_a_move_that_is_killed_halfway_is_finished_by_running_it_again(adopted, words):
    start = adopted.files()
    adopted.put({"a.txt": "A\n", "b.txt": "B\n"})
    if words == ("undo",):
        start = adopted.files()
        adopted("rewind", "start", "--yes")
    halfway = adopted.files() | {"a.txt": start["a.txt"]}
    kill_at(adopted, (words[0], "file", "a.txt"), *words, "-C", adopted.root, "--yes")
    assert adopted.files() == halfway
    adopted.put({"c.txt": "Written since.\n"})
    assert "Finishing" in adopted(*words, "--yes").notes
    assert adopted.files() == start | {"c.txt": b"Written since.\n"}
    assert adopted.query("SELECT count(*) FROM moves WHERE kind = ?", words[0]) == [(1,)]


def test_a_restore_that_fails_changes_nothing_and_can_be_run_again(adopted, monkeypatch):
    def refusing(source, target):
        if target.name == "b.txt":
            raise PermissionError(13, "Permission denied", str(target))
        return replace(source, target)

    start, replace = adopted.files(), os.replace
    adopted.put({"a.txt": "A\n", "b.txt": "B\n"})
    edited = adopted.files()
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", refusing)
        assert "Permission denied" in adopted("rewind", "start", "--yes", status=1).event("error")["message"]
    assert adopted.files() == edited
    adopted("rewind", "start", "--yes")
    assert adopted.files() == start
    adopted("undo", "--yes")
    assert adopted.files() == edited


def test_what_either_side_leaves_out_is_neither_deleted_nor_replaced(adopted):
    adopted.put(
        {".gitignore": "then.txt\n", "then.txt": "old\n", "now.txt": "old\n", "big.bin": "small", "lib/x": "old"}
    )
    adopted("mark", "earlier")
    adopted.put({".gitignore": "now.txt\n", "then.txt": "new\n", "now.txt": "new\n", ".env": "A=1\n", "lib/x": "new"})
    os.truncate(adopted.root / "big.bin", 11 * 2**20)
    adopted.git("init", "-q", "lib")
    expected = adopted.files() | {".gitignore": b"then.txt\n"}
    preview = adopted("rewind", "earlier", "--yes").event("preview")
    assert set(preview["not_restored"]) >= {".env", "big.bin", "lib/", "now.txt", "then.txt"}
    assert adopted.files() == expected


def test_data_is_backed_up_and_dependencies_follow(pilot, model):
    stack = {"install": "cp requirements.txt installed.log", "data_paths": ["data"], "data_variable": "DATA"}
    model.say(calc.three_tasks_planned(ignore=["*.log"], **stack))
    model.say(say.built(say.write("calc.py", calc.CALC), say.write("requirements.txt", "one\n")))
    model.say(say.built(calc.SUBTRACT, say.write("requirements.txt", "two\n")), say.built(calc.MULTIPLY))
    pilot.new("--yes")
    pilot.put({"data/sums.csv": "1,2\n"})
    os.mkfifo(pilot.root / "data" / "pipe")
    assert pilot.read("installed.log") == "two\n"
    assert ".pilot/backups/step-" in pilot("rewind", "task-2", "--yes").notes
    assert (pilot.read("installed.log"), pilot.read("data/sums.csv")) == ("one\n", "1,2\n")
    pilot.put({"installed.log": "Mine now\n"})
    assert pilot("undo", "--yes").event("check")["result"]["status"] == "passed"
    assert pilot.read("installed.log") == "Mine now\n"
    pilot("rewind", "language", "--yes")
    pilot.put({"data/sums.csv": "3,4\n"})
    pilot("rewind", "1", "--yes")
    backups = sorted(file.read_text() for file in pilot.root.glob(".pilot/backups/*/data/sums.csv"))
    assert backups == ["1,2\n", "3,4\n"]
