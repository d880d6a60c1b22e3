"""What crosses from a working copy to the user's folder and environment, and what does not."""

import os
import signal
import subprocess
import threading
import time
from unittest.mock import Mock

import pytest

from pilot.copies.copy import Copy
from pilot.engine.launches import change_grants
from pilot.shell.sandbox import bubblewrap
from tests.history.crashing import KILLED, forked
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.driver import COMMAND
from tests.support.scripted import Reply

DONE = Reply("Developer", "Done.")
# It installs what package.json lists, locks it and generates a file. `npm add NAME` and `npm rm NAME` save nothing.
NPM = """#!/bin/sh
mkdir -p node_modules
case $1 in
  add) touch node_modules/$2 ;;
  rm) rm node_modules/$2 ;;
  test) test -e node_modules/left && sh test.sh ;;
  *) rm -f node_modules/*; names=$(grep -o 'left\\|right\\|missing' package.json)
     echo "[\\"$(echo $names)\\"]" > package-lock.json; echo $names > generated.txt
     for name in $names; do test $name != missing || exit 1; touch node_modules/$name; done ;;
esac
"""
MANIFEST = '{"scripts": {"test": "sh test.sh"},\n"dependencies": {"left": "1"}}\n'
NOTES = "one\ntwo\nthree\nfour\nfive\n"


def runs(*commands):
    return say.developer(*(say.call("run_command", command=command) for command in commands))


@pytest.fixture(params=["auto", "landlock", "off"])
def any_sandbox(request, pilot, monkeypatch):
    if request.param == "landlock":
        monkeypatch.setattr(bubblewrap, "find", Mock(side_effect=bubblewrap.Unavailable("it is not installed")))
    else:
        monkeypatch.setenv("PILOT_SANDBOX", request.param)


@pytest.fixture
def node(pilot, tmp_path, monkeypatch):
    """A project whose one package is installed."""
    (tools := tmp_path / "tools" / "bin").mkdir(parents=True)
    (tools / "npm").write_text(NPM)
    (tools / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    ignored = "node_modules/\ngenerated.txt\n"
    pilot.existing({".gitignore": ignored, "package.json": MANIFEST, "test.sh": "true\n", "index.js": "1\n"})
    pilot.put({"node_modules/left": ""})
    pilot("init")
    pilot("grant", "--command", "npm install", "--command", "npm test")
    return pilot


def installed(pilot):
    return sorted(path.name for path in (pilot.root / "node_modules").glob("[a-z]*"))


def needs(name):
    return say.edit("package.json", '"left": "1"', f'"left": "1", "{name}": "1"')


def test_an_agents_install_reaches_the_project_and_is_named(any_sandbox, node, model):
    seen = []
    node("grant", "--command", "npm add right")
    model.say(runs("npm add right"), Reply("Developer", "Done.").during(lambda: seen.extend(installed(node))))
    assert "changed the packages in your node_modules" in node("chat", "Look.", "--yes").notes
    assert seen == ["left", "right"]


def test_a_check_never_passes_on_a_package_that_no_manifest_lists(any_sandbox, node, model):
    node("grant", "--command", "npm add right")
    model.say(runs("npm add right"), say.developer(say.write("test.sh", "test -e node_modules/right\n")), DONE)
    model.say(say.hunks(1))
    node("chat", "Use it.", "--yes", status=None)
    assert node.subjects() == ["Theirs"]


def test_the_install_of_a_dropped_change_is_taken_back(any_sandbox, node, model):
    model.say(say.developer(needs("right")), DONE, say.hunks(1))
    node("chat", "Try it.", status=3)
    assert installed(node) == ["left", "right"]
    node("resume", "--answer", "drop", status=None)
    assert installed(node) == ["left"]
    assert node.git("status", "--short") == ""


def test_a_kill_just_after_an_install_leaves_it_known_as_a_drafts(node, model, monkeypatch):
    keep = Copy.keep_install
    model.say(runs("npm rm left"), DONE)
    with monkeypatch.context() as patch:
        patch.setattr(Copy, "keep_install", lambda copy: (keep(copy), os.kill(os.getpid(), signal.SIGKILL)))
        assert forked(lambda: node("chat", "Try it.", "--yes").status) == KILLED
    assert installed(node) == []
    node("resume", "--yes")
    assert installed(node) == ["left"]


def test_a_failed_install_leaves_no_lock_file_and_is_not_repeated(node, model):
    model.say(say.developer(needs("missing")), DONE, say.hunks(1))
    checked = node("chat", "Try it.", "--yes", status=None).events("check")
    assert [each["result"]["status"] for each in checked] == ["failed"]
    assert installed(node) == ["left"]
    assert not (node.root / "package-lock.json").exists()


def test_an_agent_hears_that_its_install_was_not_kept(node, model):
    model.say(runs("npm add right && false"), DONE)
    node("chat", "Try it.", "--yes")
    assert installed(node) == ["left"]
    assert "nothing that it installed was kept" in model.prompts()[-1]


def test_an_install_renews_what_it_generated_and_offers_the_rest(node, model):
    model.say(say.developer(needs("right")), DONE, say.hunks(1))
    node("chat", "Add it.", "--yes")
    assert node.read("generated.txt") == "left right\n"
    assert "package-lock.json" in node.git("show", "--stat")

    model.say(say.developer(say.edit("package.json", ', "right": "1"', "")), DONE, say.hunks(1))
    node("chat", "Remove it.", "--yes")
    assert node.read("generated.txt") == "left\n"

    node.put({"generated.txt": "Mine\n"})
    model.say(say.developer(needs("right")), DONE, say.hunks(1))
    assert "pilot accept" in node("chat", "Add it again.", "--yes").notes
    assert node.read("generated.txt") == "Mine\n"
    [waiting] = node("accept").event("set_aside")["changes"]
    node("accept", waiting["id"])
    assert node.read("generated.txt") == "left right\n"


@pytest.mark.parametrize(
    "calls",
    [
        [say.call("run_command", command="echo new > notes.txt")],
        [say.call("run_command", command="rm notes.txt")],
        [say.call("run_command", command="true"), say.write("notes.txt", "new\n")],
    ],
)
def test_what_the_user_saves_unseen_by_the_model_is_not_overwritten(pilot, model, calls):
    pilot.existing({"notes.txt": NOTES})
    model.say(say.developer(*calls).during(lambda: pilot.put({"notes.txt": f"{NOTES}Mine\n"})), DONE)
    pilot("chat", "Rewrite the notes.", "--yes")
    assert pilot.read("notes.txt") == f"{NOTES}Mine\n"
    assert "The user has edited notes.txt" in model.prompts()[-1]


def test_a_command_renames_deletes_and_changes_modes(any_sandbox, pilot, model):
    pilot.existing({"a.txt": "a\n", "b.txt": "b\n", "c.sh": "true\n", "d": "d\n", "e/f": "f\n"})
    command = "mv a.txt z.txt; rm b.txt d e/f; chmod +x c.sh; mkdir d; echo 1 > d/in; rmdir e; echo 2 > e"
    pilot("init")
    pilot("grant", "--command", command)
    before = pilot.files()
    model.say(runs(command), DONE, say.hunks(8))
    pilot("chat", "Tidy up.", "--yes")
    assert pilot.files() == {"z.txt": b"a\n", "c.sh": b"true\n", "d/in": b"1\n", "e": b"2\n"}
    assert "100755" in pilot.git("ls-tree", "HEAD", "c.sh")
    assert pilot.git("status", "--short") == ""
    pilot("undo", "--yes")
    assert pilot.files() == before


@pytest.mark.parametrize(("drafted", "saved"), [("notes/a.txt", "notes"), ("notes", "notes/a.txt")])
def test_where_one_side_makes_a_file_and_the_other_a_folder_the_users_stays(pilot, model, drafted, saved):
    pilot.existing({"notes.txt": NOTES * 20})
    model.say(say.developer(say.write(drafted, "a\n")))
    model.say(runs("ls").during(lambda: pilot.put({saved: "Mine\n"})), DONE)
    pilot("chat", "Take notes.", "--yes")
    assert pilot.read(saved) == "Mine\n"
    assert "Theirs stay" in model.prompts()[-1]


def test_the_users_own_build_never_looks_newer_than_a_draft(any_sandbox, pilot, model):
    build = "[ built -nt source ] || cp source built; echo is $(cat built)"
    pilot.existing({".gitignore": "built\n", "source": "old\n", "notes.txt": NOTES * 20})
    pilot.put({"built": "old\n"})
    pilot("init")
    pilot("grant", "--command", build)
    model.say(say.developer(say.write("source", "new\n"), say.call("run_command", command=build)))
    model.say(runs(build).during(lambda: pilot.put({"built": "old\n"})), DONE, say.hunks(1))
    pilot("chat", "Renew it.", "--yes")
    assert model.prompts("Developer")[-1].count("is new") == 2


def test_run_with_a_command_acts_on_the_apps_real_data_when_asked(pilot, model):
    model.say(calc.one_task(data_variable="DATA_DIR"))
    pilot.new("--yes")
    pilot("run", "--", 'echo seeded > "${DATA_DIR:-.}/rows.txt"')
    assert "rows.txt" not in pilot.files()
    pilot("run", "--real-data", "--", 'echo seeded > "${DATA_DIR:-.}/rows.txt"')
    assert pilot.read("rows.txt") == "seeded\n"


def test_stop_ends_examples_that_run_side_by_side(any_sandbox, pilot, model, tmp_path, monkeypatch):
    monkeypatch.setattr("pilot.checks.runner._cores", lambda: 2)
    (signs := tmp_path / "signs").mkdir()
    waits = (
        f"import os, sys, time\nopen('{signs}/' + sys.argv[2], 'w')\n"
        f"while not os.path.exists('{signs}/go'): time.sleep(0.05)\n"
    )
    spec = say.spec(["It adds."], calc.ADDING, say.example("R1", "add 4 4", "8"))
    model.say(say.questions(), spec, say.plan(say.task("Add numbers", "R1", "C1 C2", "calc.py")))
    model.say(say.built(say.write("calc.py", waits + calc.CALC)))
    pilot.root.mkdir()
    change_grants(pilot.root, {"writable_paths": [signs]}, revoke=False)

    def stop():
        while len(list(signs.iterdir())) < 2:
            time.sleep(0.05)
        subprocess.run([*COMMAND, "stop", "-C", pilot.root], check=True)

    threading.Thread(target=stop, daemon=True).start()
    stopped = pilot.new("--yes", status=None)
    assert stopped.status
    assert not stopped.events("check")
    (signs / "go").touch()
    pilot("resume", "--yes")
    assert pilot.state().passed == ("C1", "C2")
