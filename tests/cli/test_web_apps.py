"""Web apps from description to commit, with real installs, real servers and a real browser."""

import json
import re
import signal
import subprocess
import urllib.request

import pytest

from tests.support import replies as say
from tests.support.driver import COMMAND

HEAD = '<!doctype html><html lang=en><meta name=viewport content="width=device-width">'
FLASK_APP = """import os
import sqlite3

from flask import Flask, redirect, render_template_string, request

app = Flask(__name__)
PAGE = '''HEAD<title>Notes</title><form method=post><label>Note <input name=text></label><button>Save</button></form>
<ul>{% for (text,) in notes %}<li>{{ text }}</li>{% endfor %}</ul>'''


@app.route("/", methods=["GET", "POST"])
def notes():
    with sqlite3.connect(os.path.join(os.environ.get("NOTES_DATA", "."), "notes.db")) as database:
        database.execute("CREATE TABLE IF NOT EXISTS notes (text)")
        if request.method == "POST":
            database.execute("INSERT INTO notes VALUES (?)", [request.form["text"]])
            return redirect("/")
        return render_template_string(PAGE, notes=database.execute("SELECT text FROM notes").fetchall())


app.run("127.0.0.1", int(os.environ["PORT"]))
""".replace("HEAD", HEAD)
COUNTER_PAGE = HEAD + (
    '<title>Counter</title><button>Add one</button><p>Count: 0</p><script type="module" src="/main.js"></script>\n'
)
COUNTER_SCRIPT = """let count = 0;
document.querySelector("button").onclick = () => {
  document.querySelector("output").textContent = `Count: ${++count}`;
};
"""


def visit(*lines):
    return say.scripted("R1", "\n".join(lines), title="A visit")


def planned(example, **stack):
    return [
        say.questions(),
        say.spec(["It works."], example),
        say.plan(say.task("Build it", "R1", "C1"), decisions=[say.LOOK], serves=True, **stack),
    ]


@pytest.mark.installs
@pytest.mark.browser
def test_a_python_app_with_sqlite_and_a_dependency_that_does_not_exist(pilot, model):
    example = visit('fill "Note" with "Buy milk"', 'click "Save"', "reload", "see 1 of listitem")
    install = "python3 -m venv .venv && .venv/bin/pip install -q -r requirements.txt"
    data = {"data_paths": ["notes.db"], "data_variable": "NOTES_DATA"}
    model.say(planned(example, install=install, run=".venv/bin/python app.py", **data))
    model.say(
        say.develops(say.write("app.py", FLASK_APP), say.write("requirements.txt", "flask==99.0\n")), say.hunks(2)
    )
    model.say(
        say.diagnosis("No such release.", "Unpin"),
        say.fix("requirements.txt", "==99.0", ""),
        say.hunks(1),
        say.review(),
    )
    result = pilot.new("--yes").event("review")["results"][-1]
    assert "No matching distribution found for flask==99.0" in model.prompts("Debugger")[0]
    assert (result["status"], len(result["screenshots"])) == ("passed", 1)
    assert model.requests[-1]["messages"][-1]["content"][-1]["image_url"]["url"].startswith("data:image/png")
    assert not (pilot.root / "notes.db").exists()
    assert pilot.git("status", "--porcelain") == ""

    with subprocess.Popen(
        [*COMMAND, "run", "-C", pilot.root], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as run:
        said = ""
        while "Running on" not in said:
            said += next(run.stdout)
        address = re.search(r"The app is at (\S+)", said)[1]
        assert b"<li>Mine</li>" in urllib.request.urlopen(address, b"text=Mine").read()
        run.send_signal(signal.SIGINT)
    assert (pilot.root / "notes.db").exists()
    with pytest.raises(OSError, match="refused"):
        urllib.request.urlopen(address)


@pytest.mark.installs
@pytest.mark.browser
def test_a_vite_app_whose_broken_button_is_caught_and_repaired(pilot, model):
    package = {
        "type": "module",
        "scripts": {"dev": "vite --host 127.0.0.1 --port $PORT"},
        "devDependencies": {"vite": "^6"},
    }
    files = {"package.json": json.dumps(package), "index.html": COUNTER_PAGE, "main.js": COUNTER_SCRIPT}
    example = visit('click "Add one"', 'see "Count: 1"')
    model.say(planned(example, language="JavaScript", install="npm install", run="npm run dev"))
    model.say(say.develops(*(say.write(*file) for file in files.items())), say.hunks(3))
    model.say(
        say.diagnosis("There is no output.", "Use p"), say.fix("main.js", '"output"', '"p"'), say.hunks(1), say.review()
    )
    pilot.new("--yes")
    for evidence in ('click "Add one"', "Cannot set properties of null", 'button "Add one"'):
        assert evidence in model.prompts("Debugger")[0]
    assert "package-lock.json" in pilot.git("ls-files")
    assert "lockfileVersion" not in "".join(model.prompts())
    assert 'querySelector("p")' in pilot.git("show", "HEAD:main.js")


@pytest.mark.browser
def test_an_example_with_a_seed_a_clock_a_phone_a_drag_a_dialog_and_a_colour(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_SWEEP", "false")
    page = """<title>Board</title><p draggable=true>Milk</p>
<p ondragover="event.preventDefault()" ondrop="finish(this)">Done</p>
<script>
function finish(place) {
  place.append(` by ${prompt("Who?")} in ${new Date().getFullYear()} at ${innerWidth}`);
  document.body.style.background = "#000080";
}
</script>
"""
    steps = ["width phone", "seed 7", "clock 2020-03-02 09:00", 'dialog "Ann"', 'drag "Milk" to "Done"']
    example = visit(*steps, 'see "Done by Ann in 2020 at 390"', 'see style background-color "navy"')
    model.say(planned(example, run="python3 -m http.server -b 127.0.0.1 $PORT"))
    model.say(say.built(say.write("index.html", page)))
    assert pilot.new("--yes").event("review")["results"][0]["status"] == "passed"
    assert "\n".join(steps) in (pilot.root / "SPEC.md").read_text()


def test_without_a_browser_its_checks_are_not_run_and_never_passed(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_BROWSER", "no-such-browser")
    model.say(planned(visit('see "Hello"'), run="python3 -m http.server -b 127.0.0.1 $PORT"))
    model.say(say.built(say.write("index.html", "Hello\n")))
    ran = pilot.new("--yes", status=1)
    assert ran.event("review")["results"][0]["status"] == "not_run"
    assert pilot.subjects() == []


def test_the_log_of_a_try_by_hand_goes_with_the_report(pilot, model, monkeypatch):
    model.say(
        say.questions(), say.spec(["It works."]), say.plan(say.task("Build it", "R1"), serves=True, run="sh serve.sh")
    )
    model.say(say.built(say.write("serve.sh", "echo POST /save 500 on port $PORT >&2\n")))
    model.say(say.interview(("After Save, what did you see?", "The note", "An error page")))
    model.say(say.debugger(say.call("declare_success", why="It cannot be reproduced.")), say.review())
    pilot.new(status=3)
    port = re.search(r"127.0.0.1:(\d+)", pilot.answer("approve", "approve", "run").notes)[1]
    pilot.answer("2")
    assert "After Save, what did you see? An error page" in model.prompts("Debugger")[0]
    assert f"POST /save 500 on port {port}" in model.prompts("Debugger")[0]
    assert f"127.0.0.1:{port}/" in pilot("run").notes
    monkeypatch.setenv("PILOT_NETWORK", "false")
    assert "could not reach the app" in pilot("run", status=1).err
