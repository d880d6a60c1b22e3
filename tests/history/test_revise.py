"""`pilot revise`: one old decision changes, and all the work since comes along."""

import subprocess

import pytest

from tests.release.records import FOLDER, unpack
from tests.support import calculator as calc
from tests.support import notes
from tests.support import replies as say

TITLES = ["Add notes", "List notes", "Count notes", "Clear notes", notes.BUG, "Show the last note"]


def fates(ran):
    return [each["fate"] for each in ran.event("revision")["tasks"]]


def callers(ran):
    return [each["agent"] for each in ran.events("call")]


def app(pilot, data, *words):
    command, variables = ["python3", "-B", "main.py", *words], {"NOTES_DATA": str(data), "PATH": "/usr/bin:/bin"}
    return subprocess.check_output(command, cwd=pilot.root, env=variables, text=True).strip()


def append(pilot, path, text):
    pilot.put({path: pilot.read(path) + text})


def test_one_task_is_adapted_and_five_are_carried_without_a_model(six, model, tmp_path):
    before, checks = six.files(), {each.id for each in six.state().checks}
    six.put({"notes.json": "[]"})
    model.say(notes.to_sqlite())
    preview = six("revise", "storage", "--to", "sqlite", status=3)
    assert [each["title"] for each in preview.event("revision")["tasks"]] == TITLES
    assert fates(preview) == ["redo", *["keep"] * 5]
    shown = preview.event("revision")
    assert (shown["estimate"]["calls"], shown["afresh"]["calls"], shown["data"]) == (3, 19, ["notes.json"])
    assert six.files() == before | {"notes.json": b"[]"}

    review = six.answer("approve")
    assert [each["path"] for each in review.event("review")["files"]] == ["store.py"]
    assert "do_add.py" not in six.answer("diff").event("diff")["text"]
    for role in ("Hunk Reviewer", "Task Reviewer"):
        assert "do_add.py @@" not in model.prompts(role)[-1]
    assert "“SQLite”, in place of “JSON”" in model.prompts("Developer")[-1]
    six("change", "More.", status=2)

    rest = six("resume", "--answer", "approve", "--yes")
    assert callers(rest) == []
    assert rest.event("done")["summary"] == "Revised: 5 carried over, 1 adapted."
    assert {path for path, text in six.files().items() if text != before.get(path)} == {
        ".gitignore",
        "store.py",
        "notes.json",
    }
    assert set(six.state().passed) == checks
    assert {each["result"]["check"] for each in rest.events("check") if each["result"]["status"] == "passed"} == checks
    assert (app(six, tmp_path, "add", "milk"), app(six, tmp_path, "count")) == ("Added.", "1 note")
    assert (tmp_path / "notes.db").exists()
    assert six.git("status", "--porcelain") == ""

    fix = six("why", "do_count.py:6").event("why")
    assert (fix["author"], fix["request"], fix["carried"]) == ("Debugger", notes.BUG, ["Storage → SQLite"])
    assert fix["commit"]
    assert fix["verdicts"]
    adapted = six.text("why", "store.py:2").out
    assert "Storage: SQLite" in adapted
    assert "Adapted" in adapted
    assert six.git("log", "--format=%s", six("pr").event("pr")["branch"]).count("\n") == 6

    assert six("undo", "--yes").event("moved")["branch"] == "main"
    assert six.files() == before | {"notes.json": b"[]"}
    assert six.git("status", "--porcelain") == ""
    assert six.state().decisions[0].chosen == "JSON"


def test_the_same_answer_gives_the_same_files_and_the_users_work_stays_theirs(six, model):
    append(six, "do_list.py", "# Committed.\n")
    six.put({"theirs.txt": "Committed\n"})
    six("mark", "edited")
    six.git("add", "-A")
    six.git("commit", "-qm", "Mine")
    append(six, "do_add.py", "# Not committed.\n")
    six.put({"mine.txt": "Not committed\n"})
    before, status, tree = six.files(), six.git("status", "--porcelain"), six.git("rev-parse", "HEAD^{tree}")

    def is_as_before():
        return (before, status, tree) == (
            six.files(),
            six.git("status", "--porcelain"),
            six.git("rev-parse", "HEAD^{tree}"),
        )

    assert callers(six("revise", "answer-1", "--to", "As added", "--yes")) == []
    assert is_as_before()
    assert six.git("log", "--format=%s", "--", "theirs.txt") == "Mine\n"
    sent = six("pr").event("pr")["branch"]
    assert (
        six.git("log", "--format=%s", sent, "--", "do_list.py")
        == "Keep the edits to do_add.py, do_list.py\nList notes\n"
    )
    assert six("why", "do_add.py:7").event("why")["origin"] == "hand"
    six("undo", "--yes")
    assert is_as_before()
    six("switch", "main-2", "--yes")
    assert is_as_before()


def test_a_new_answer_changes_the_spec_and_a_later_conflict_is_adapted(six, model):
    append(six, "do_list.py", "    return 0\n")
    six.put({"do_list.py": six.read("do_list.py").replace("load())", "load(), flush=True)")})
    amendment = {"of": ["C2"], "search": "b a", "replacement": "a b"}
    reworded = {"id": "R2", "text": "It lists sorted.", "source": "Sorted"}
    model.say(say.decision("Spec Writer", requirements=[reworded], amendments=[amendment]))
    model.say(notes.consequences({"task": "T3", "details": "", "examples": ["C2"]}))
    model.say(notes.built(say.edit("do_list.py", "store.load()", "sorted(store.load())")))
    model.say(notes.built(say.edit("do_list.py", "load()))\n", "load()), flush=True)\n    return 0\n")))
    ran = six("revise", "answer-1", "--to", "Sorted", "--yes")
    assert fates(ran) == ["keep", "redo", *["keep"] * 5]
    assert ran.event("done")["summary"] == "Revised: 5 carried over, 2 adapted."
    assert "+    print(*store.load(), flush=True)" in model.prompts("Developer")[-1]
    assert "It lists sorted." in six.git("show", "HEAD:SPEC.md")
    assert six.git("status", "--porcelain") == " M do_list.py\n"
    assert [each["answer"] for each in six("why", "do_list.py:5").event("why")["answers"]] == ["Sorted"]

    # The decision has a new marker, and the old name still stands for it.
    again = six("revise", "answer-1", status=3)
    assert again.question["earlier"] == "Sorted"
    assert set(fates(six.answer("Sorted"))) == {"keep"}
    before = six.files()
    assert "Nothing was changed." in six.answer("cancel", status=0).notes
    assert (six.files(), six.state().job.kind) == (before, "change")


def test_several_tasks_that_rest_on_it_are_adapted_in_one(six, model):
    shared = {"after": "T4", "title": "Store notes in SQLite", "details": "Use a table.", "files": ["store.py"]}
    stack = {"language": "Python", **notes.STACK, "data_paths": ["notes.db"]}
    model.say(notes.consequences(("T2", "Query it.")), notes.consequences(shared, stack=stack))
    assert fates(six("revise", "storage", "--to", "SQLite", status=3)) == ["redo", "redo", *["keep"] * 4]
    assert fates(six.answer("Do it in one go.")) == [*["keep"] * 4, "redo", "keep", "keep"]
    assert "Do it in one go." in model.prompts("Architect")[-1]
    model.say(notes.built(say.write("store.py", notes.SQLITE), decisions=["Storage"]))
    assert six("resume", "--yes").event("done")["summary"] == "Revised: 6 carried over, 1 adapted."
    assert "Use a table." in model.prompts("Developer")[-1]
    assert six.git("log", "-1", "--format=%s", "--", "store.py") == "Store notes in SQLite\n"
    # To drop that task is to take the old way again.
    assert fates(six("revise", "--drop", "in SQLite", "--yes")) == ["drop", "keep", "keep"]
    assert six.read("store.py") == notes.STORE


def test_what_is_moot_is_asked_about_and_only_the_user_drops_it(six, model):
    moot = [{"id": "T4", "why": "A table is never cleared."}, {"id": "T6", "why": "Rows have no order."}]
    model.say(notes.to_sqlite(moot=moot))
    asked = six("revise", "storage", "--to", "SQLite", status=3).question
    assert asked["options"][0]["label"] == "Clear notes (A table is never cleared.)"
    assert not asked["recommended"]
    preview = six.answer("T4")
    assert fates(preview) == ["redo", "keep", "keep", "drop", "keep", "keep"]
    assert "Kept, though perhaps moot:\n- Show the last note" in preview.notes
    six("resume", "--yes")
    assert {"do_clear.py", "do_last.py"} & six.files().keys() == {"do_last.py"}
    assert "clear" not in six.read("SPEC.md").lower()


def test_a_task_is_dropped_with_its_requirement_and_its_example(six, model):
    before = six.files()
    ran = six("revise", "--drop", "task-2", "--yes")
    assert (fates(ran), callers(ran)) == (["drop", *["keep"] * 4], [])
    assert ran.event("spec")["obsolete"] == ["R2 It lists as added.", "C2 Lists"]
    assert {path for path, text in before.items() if six.files().get(path) != text} == {"do_list.py", "SPEC.md"}
    assert "No finished task on this branch" in six("revise", "--drop", "2", status=2).event("error")["message"]
    six("revise", "--drop", "the last", "--yes")
    assert [each.id for each in six.state().spec.requirements] == ["R1", "R3", "R4"]
    assert "R5" not in six.read("SPEC.md")
    assert six.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ((), "Name the decision to revise:\n  answer-1  In what order? → As added\n  storage  Storage → JSON"),
        (("storag",), "Did you mean storage?"),
        (("task-2",), "pilot revise --drop task-2"),
        (("main",), "marks no answer"),
        (("storage", "--yes"), "Say it with --to"),
        (("storage", "--drop", "2"), "neither a MARKER nor --to"),
        (("--drop", "notes"), "fits several tasks"),
    ],
)
def test_a_name_that_will_not_do_changes_nothing(six, words, said):
    steps = six.query("SELECT count(*) FROM steps")
    assert said in six("revise", *words, status=2).event("error")["message"]
    assert six.query("SELECT count(*) FROM steps") == steps


def test_an_unfinished_build_keeps_its_task_at_review_and_goes_on(pilot, model):
    first, second, *rest = notes.first_tasks()
    model.say(notes.planned(), first, second)
    pilot.new(description=notes.DESCRIPTION, status=3)
    pilot.answer("1", "approve", "approve", "approve")
    model.say(notes.to_sqlite())
    assert fates(pilot("revise", "storage", "--to", "SQLite", status=3)) == ["redo", "keep", "build", "build"]
    waiting = pilot.answer("approve", "approve")
    assert (waiting.question["text"], callers(waiting)) == ("Commit “List notes”?", [])
    model.say(rest)
    assert pilot("resume", "--yes").event("done")["summary"] == "Revised: 1 carried over, 1 adapted, 2 built."
    assert "Clear notes" in pilot("undo", "--yes").event("commit")["subject"]


def test_before_anything_is_built_the_later_answers_stand(pilot, model):
    asked, spec, _ = calc.three_tasks_planned(("Whole numbers only?", "Yes", "No"), ("In colour?", "No", "Yes"))
    model.say(asked, spec, say.decision("Spec Writer", requirements=[]))
    pilot.new(status=3)
    pilot.answer("1", "2")
    assert pilot("revise", "answer-1", "--to", "No", status=3).question["text"] == "Is this what you want?"
    assert "- In colour? → Yes\n- Whole numbers only? → No" in model.prompts("Spec Writer")[-1]


def test_a_change_of_mind_is_a_revision_where_that_is_cheaper(six, model):
    tasks = say.task("Store in SQLite"), say.task("Migrate the old notes")
    plan = say.plan(*tasks, decisions=[say.choice("Storage", "SQLite")], reverses="Storage", **notes.STACK)
    model.say(say.decision("Spec Writer", requirements=[]), plan, notes.to_sqlite())
    six("change", "Use SQLite.", status=3)
    assert six.answer("approve").question["recommended"] == "rewind"
    six.answer("rewind")
    # Once there is stored data, only a migration keeps it.
    six.put({"notes.json": "[]"})
    assert six.answer("cancel").question["recommended"] == "approve"
    model.replies.appendleft(notes.to_sqlite()[0])
    six.answer("rewind")
    assert six("resume", "--yes").event("done")["summary"] == "Revised: 5 carried over, 1 adapted."
    assert six.read("store.py") == notes.SQLITE
    assert {each.status for each in six.state().requests} == {"handled"}


def test_after_a_rewind_the_later_requests_are_offered_again(six, model):
    [(finished,)] = six.query("SELECT min(id) FROM steps WHERE name = 'finish'")
    later = [notes.BUG, "Show the last note."]
    assert six("rewind", finished, "--yes").event("preview")["requests"] == later
    assert [each["label"] for each in six("resume", status=3).question["options"]] == later
    model.say(say.requests(f"bug: {notes.BUG}"))
    assert six.answer("1").event("requests")["requests"][0]["text"] == notes.BUG
    done = six.answer("cancel", status=0).event("done")
    assert done["remarks"] == ["Asked for before you went back, and not now: Show the last note."]
    assert "Nothing is unfinished" in six("resume").notes


def test_a_record_without_provenance_is_revised_by_conflicts_and_checks_alone(pilot, model):
    unpack(FOLDER / "0001-finished.tar.xz", pilot.root)
    before = pilot.files()
    assert callers(pilot("revise", "language", "--to", "Python", "--yes")) == []
    assert pilot.files() == before

    amendment = {"of": ["C2"], "search": "3", "replacement": "3.0"}
    model.say(say.decision("Spec Writer", requirements=[], amendments=[amendment]), notes.consequences())
    closing = '    "sub": lambda a, b: float(a - b)}\n'
    model.say(notes.built(say.edit("calc.py", '    "sub": lambda a, b: a - b,\n}\n', closing)))
    model.say(notes.built(say.edit("calc.py", "b)}\n", 'b), "mul": lambda a, b: a * b}\n')))
    ran = pilot("revise", "answer-1", "--to", "No", "--yes")
    assert fates(ran) == ["keep"] * 3
    assert "To be adapted: “sub 7 4” fails.\n" in ran.notes
    assert "To be adapted: Its changes to calc.py no longer fit." in ran.notes
    assert ran.event("done")["summary"] == "Revised: 1 carried over, 2 adapted."
    assert pilot.git("status", "--porcelain") == ""
