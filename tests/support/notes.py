"""A six-task app for revisions. Only its first task knows how notes are stored, and its fifth mends a reported bug."""

import shutil

from tests.support import replies as say

DESCRIPTION = "Keep notes: add, list, count and clear them."
MAIN = """import importlib
import sys

importlib.import_module("do_" + sys.argv[1]).run(*sys.argv[2:])
"""
STORE = """import json
import os

FILE = os.path.join(os.environ.get("NOTES_DATA", "."), "notes.json")


def load():
    return json.load(open(FILE)) if os.path.exists(FILE) else []


def save(notes):
    json.dump(notes, open(FILE, "w"))
"""
SQLITE = """import os
import sqlite3

DB = sqlite3.connect(os.path.join(os.environ.get("NOTES_DATA", "."), "notes.db"))
DB.execute("CREATE TABLE IF NOT EXISTS notes (text)")


def load():
    return [text for (text,) in DB.execute("SELECT text FROM notes")]


def save(notes):
    with DB:
        DB.execute("DELETE FROM notes")
        DB.executemany("INSERT INTO notes VALUES (?)", [(text,) for text in notes])
"""
BUG = "It says 1 notes."
PLURAL = 'f"{count} note" + "s" * (count != 1)'
STACK = {"run": "python3 -S main.py", "data_variable": "NOTES_DATA", "data_paths": ["notes.json"]}
_kept = {}


def command(name, *lines):
    body = "".join(f"    {line}\n" for line in lines)
    return say.write(f"do_{name}.py", f"import store\n\n\ndef run(*words):\n{body}")


def built(*calls, **more):
    return [say.develops(*calls, **more), say.hunks(len(calls)), say.review()]


def consequences(*tasks, **more):
    """Each task is its label, and what must change in it."""
    listed = [{"task": each[0], "details": each[1]} if isinstance(each, tuple) else each for each in tasks]
    return say.decision("Architect", tasks=listed, **more)


def to_sqlite(**more):
    stack = {"language": "Python", **STACK, "data_paths": ["notes.db"]}
    return [consequences(stack=stack, **more), built(say.write("store.py", SQLITE))]


def planned():
    examples = [
        say.scripted("R1", '$ add milk -> "Added."', "Adds"),
        say.scripted("R2", '$ add b -> "Added."\n$ add a -> "Added."\n$ list -> "b a"', "Lists"),
        say.scripted("R3", '$ count -> "0 notes"', "Counts"),
        say.scripted("R4", '$ add milk -> "Added."\n$ clear -> "Cleared."', "Clears"),
    ]
    titles = ("Add notes", "List notes", "Count notes", "Clear notes")
    tasks = [say.task(title, f"R{n}", f"C{n}") for n, title in enumerate(titles, 1)]
    return [
        say.questions(("In what order?", "As added", "Sorted")),
        say.spec(["It adds.", "It lists as added.", "It counts.", "It clears."], *examples, name="Notes"),
        say.plan(*tasks, decisions=[say.choice("Storage", "JSON", "SQLite")], **STACK),
    ]


def first_tasks():
    adding = command("add", "store.save([*store.load(), *words])", 'print("Added.")')
    return [
        built(say.write("main.py", MAIN), say.write("store.py", STORE), adding, decisions=["storage"]),
        built(command("list", "print(*store.load())")),
        built(command("count", "count = len(store.load())", 'print(f"{count} notes")')),
        built(command("clear", "store.save([])", 'print("Cleared.")')),
    ]


def six_tasks(pilot, tmp_path_factory):
    """It is built once, and copied for each test."""
    if _kept:
        shutil.copytree(_kept["app"], pilot.root, symlinks=True)
        return pilot
    pilot.model.say(planned(), first_tasks())
    pilot.new("--yes", description=DESCRIPTION)
    pilot.model.say(say.requests(f"bug: {BUG}"), say.diagnosis("The plural is fixed.", "Count"))
    pilot.model.say(say.fix("do_count.py", 'f"{count} notes"', PLURAL), say.hunks(1), say.review())
    one = "export NOTES_DATA=$(mktemp -d); python3 -S main.py add a; python3 -S main.py count | grep -x '1 note'"
    pilot("change", BUG, "--check", one, "--yes")
    last = say.scripted("R5", '$ add milk -> "Added."\n$ last -> "milk"', "Shows the last")
    pilot.model.say(say.spec(["It shows the last."], last, name="Notes", first=5))
    pilot.model.say(say.plan(say.task("Show the last note", "R5", "C6"), **STACK))
    pilot.model.say(built(command("last", "print(store.load()[-1])")))
    pilot("change", "Show the last note.", "--yes")
    _kept["app"] = shutil.copytree(pilot.root, tmp_path_factory.mktemp("notes") / "app", symlinks=True)
    return pilot
