"""Revisions of an untidy history, and of one that has been revised before."""

from tests.history.test_revise import append, callers, fates
from tests.support import notes
from tests.support import replies as say
from tests.support.scripted import Reply

TO_JSON = ("revise", "storage", "--to", "JSON")
TO_SQLITE = ("revise", "storage", "--to", "SQLite")


def allowed(pilot, ran):
    """The app has been copied, so its commands are asked about anew."""
    while ran.status == 3 and ran.question["text"] == "Run this command?":
        ran = pilot.answer("always", status=None)
    return ran


def chat_turn(pilot, *calls):
    pilot.model.say(say.developer(*calls), Reply("Developer", "Done."), say.hunks(len(calls)))
    allowed(pilot, pilot("chat", "Do a thing.", status=3))


def test_git_gets_again_what_it_had_and_nothing_else(six, model):
    adding = six.read("do_add.py")
    append(six, "do_add.py", "# PRIVATE, and soon removed\n")
    chat_turn(six, say.write("a.txt", "a\n"), say.write("b.txt", "PRIVATE\n"))
    assert "`pilot chat` is unfinished" in six(*TO_JSON, status=2).event("error")["message"]
    six.answer("keep", "/exit", status=0)
    six.put({"do_add.py": adding})
    append(six, "main.py", "# Committed\n")
    append(six, ".gitignore", "ignored.txt\n")
    six.git("add", "a.txt")
    six.git("commit", "-qam", "Mine")
    append(six, "main.py", "# PRIVATE\n")
    six.put({"ignored.txt": "PRIVATE\n"})
    before, status = six.files(), six.git("status", "--porcelain")
    model.say(notes.to_sqlite())
    six(*TO_SQLITE, "--yes")
    assert {path for path, text in before.items() if six.files()[path] != text} == {".gitignore", "store.py"}
    assert six.git("status", "--porcelain") == status == " M main.py\n?? b.txt\n"
    assert "PRIVATE" not in six.git("log", "-p")
    six("undo", "--yes")
    assert (six.files(), six.git("status", "--porcelain")) == (before, status)


def test_a_bug_that_comes_back_is_mended_in_the_task_that_had_fixed_it(six, model):
    doubled = notes.SQLITE.replace('notes")]', 'notes")] * (1 + (__import__("sys").argv[1] == "count"))')
    model.say(notes.consequences(), notes.built(say.write("store.py", doubled)))
    model.say(notes.built(say.write("store.py", notes.SQLITE)))
    six(*TO_SQLITE, "--yes")
    assert [each.title for each in six.state().tasks if each.fate == "redo"] == ["Add notes", notes.BUG]
    dropped = six("revise", "--drop", "1 notes", "--yes")
    assert (dropped.event("spec")["obsolete"][0][:2], callers(dropped)) == ("C5", [])
    assert six("rewind", "storage", "--yes").event("preview")["requests"] == [notes.BUG, "Show the last note."]


def test_a_new_plan_in_mid_revision_comes_after_the_carried_tasks(six, model):
    model.say(notes.to_sqlite())
    six(*TO_SQLITE, status=3)
    six.answer("approve")
    first = say.scripted("R6", '$ add milk -> "Added."\n$ first -> "milk"', "First")
    model.say(say.requests("feature: Show the first."), say.spec(["It shows the first."], first, name="Notes", first=6))
    model.say(say.plan(say.task("Show the first", "R6", "C7"), **notes.STACK | {"data_paths": ["notes.db"]}))
    model.say(notes.built(notes.command("first", "print(store.load()[0])")))
    ran = six("resume", "--answer", "Also show the first.", "--yes")
    assert ran.event("done")["summary"] == "Revised: 5 carried over, 1 adapted, 1 built."
    assert "It shows the first." in six.git("show", "HEAD:SPEC.md")


def test_an_example_that_spans_an_upgrade_begins_on_the_revised_app_each_time(pilot, model):
    asked, _, _ = notes.planned()
    adding = say.scripted("R1", '$ add milk -> "Added."', "Adds")
    plan = say.plan(say.task("Add notes", "R1", "C1"), decisions=[say.choice("Storage", "JSON")], **notes.STACK)
    model.say(asked, say.spec(["It adds."], adding), plan, notes.first_tasks()[0])
    pilot.new("--yes")
    surviving = say.scripted("R2", '$ add milk -> "Added."\nupgrade\n$ first -> "milk"', "Survives")
    model.say(
        say.spec(["It shows the first."], surviving, first=2), say.plan(say.task("First", "R2", "C2"), **notes.STACK)
    )
    model.say(notes.built(notes.command("first", "print(store.load()[0])")))
    pilot("change", "Show the first note.", "--yes")
    for words, store in ((TO_SQLITE, notes.SQLITE), (TO_JSON, notes.STORE)):
        model.say(notes.consequences(), notes.built(say.write("store.py", store)))
        ran = pilot(*words, "--yes")
        assert ran.event("done")["summary"] == "Revised: 1 carried over, 1 adapted."
        assert (ran.event("check")["result"]["title"], ran.event("check")["result"]["status"]) == ("Survives", "passed")


def test_dropping_a_task_puts_back_what_it_reworded_and_asks_about_edits_that_go_with_it(six, model):
    spec = six.read("SPEC.md")
    reworded = {"id": "R2", "text": "It lists sorted.", "source": "Sort them."}
    amendment = {"of": ["C2"], "search": "b a", "replacement": "a b"}
    model.say(say.decision("Spec Writer", requirements=[reworded], amendments=[amendment]))
    model.say(say.plan(say.task("Sort them", "R2", "C2"), **notes.STACK))
    model.say(notes.built(say.edit("do_list.py", "store.load()", "sorted(store.load())")))
    six("change", "Sort them.", "--yes")
    six.put({"do_list.py": six.read("do_list.py").replace("load())", "load(), key=str.casefold)")})
    [option] = six("revise", "--drop", "Sort them", status=3).question["options"]
    assert option["label"].startswith("Keep the edits to do_list.py")
    assert fates(six.answer(option["id"])) == ["drop", "drop"]
    assert callers(six("resume", "--yes")) == []
    assert (six.read("SPEC.md"), six.git("status", "--porcelain")) == (spec, "")
    assert "sorted" not in six.read("do_list.py")
    assert "C2" in six.state().passed
