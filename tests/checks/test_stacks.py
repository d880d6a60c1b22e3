"""Three common kinds of web app, really installed, served and visited in the sandbox."""

import pytest

from pilot.checks.browser.chromium import find_browser
from pilot.checks.environment import Unrunnable
from pilot.checks.stack_detection import detect_stack
from pilot.schema.checks import Stack
from pilot.schema.examples import BrowserAction, BrowserExample
from tests.checks.conftest import check_of, needs_node

pytestmark = pytest.mark.browser

FORM = '<form method="post"><label>Note <input name="note"></label><button>Save</button></form>'
PAGE = f'<!doctype html>{FORM}<ul></ul><script type="module" src="/main.js"></script>'
SCRIPT = """
    const notes = JSON.parse(localStorage.notes ?? "[]");
    for (const note of notes) document.querySelector("ul").appendChild(document.createElement("li")).append(note);
    document.forms[0].onsubmit = (event) => {
      event.preventDefault();
      localStorage.notes = JSON.stringify([...notes, event.target.note.value]);
    };
"""
SERVER = f"""
    import os, sqlite3
    from flask import Flask, request

    app = Flask(__name__)

    @app.route("/", methods=["GET", "POST"])
    def index():
        with sqlite3.connect(os.path.join(os.environ.get("NOTES_DATA", "."), "notes.db")) as notes:
            notes.execute("create table if not exists notes (text)")
            if request.method == "POST":
                notes.execute("insert into notes values (?)", [request.form["note"]])
                return app.redirect("/")
            return '{FORM}<ul>' + "".join(f"<li>{{text}}" for text, in notes.execute("select * from notes"))
"""
FLASK = Stack(
    install="python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
    run=".venv/bin/flask run --port $PORT",
    serves=True,
    data_variable="NOTES_DATA",
)
VITE = {
    "package.json": '{"type": "module", "scripts": {"dev": "vite"}, "dependencies": {"vite": "^6", "nanoid": "^5"}}',
    "index.html": PAGE,
    "main.js": f'import {{ nanoid }} from "nanoid"; document.title = nanoid();{SCRIPT}',
}
NOTE_IS_KEPT = BrowserExample(
    signed_in=False,
    steps=(
        BrowserAction(action="fill", target="Note", value="Buy milk"),
        BrowserAction(action="click", target="Save"),
        BrowserAction(action="reload", target=""),
        BrowserAction(action="expect_text", target="", value="Buy milk"),
        BrowserAction(action="expect_count", target='listitem ""', value="1"),
    ),
)


@pytest.fixture(autouse=True)
def browser_and_sandbox(project):
    try:
        find_browser()
    except Unrunnable as reason:
        pytest.skip(str(reason))
    if project.shell(network=False).sandbox.kind != "bubblewrap":
        pytest.skip("bubblewrap cannot run here")


@pytest.mark.parametrize(
    ("files", "stack", "fault"),
    [
        pytest.param({"index.html": PAGE, "main.js": SCRIPT}, None, ("main.js", "target.note"), id="static"),
        pytest.param(
            {"app.py": SERVER, "requirements.txt": "flask\n"},
            FLASK,
            ("app.py", "request.form"),
            id="flask",
            marks=pytest.mark.installs,
        ),
        pytest.param(VITE, None, ("main.js", "target.note"), id="vite", marks=[pytest.mark.installs, needs_node]),
    ],
)
def test_a_working_button_passes_and_a_broken_one_fails_with_the_network_on_and_off(project, files, stack, fault):
    project.write(files)
    stack = stack or detect_stack(project.read, project.paths())
    with project.checker(stack, timeout=300) as checker:
        installed = checker.install()
    assert installed.status == "passed", installed.evidence

    def visit(network):
        with project.checker(stack, network=network) as checker:
            return checker.run(check_of(NOTE_IS_KEPT))

    for network in (True, False):
        result = visit(network)
        assert result.status == "passed", result.evidence or result.remedy
        assert project.images[result.screenshots[0]].startswith(b"\x89PNG")

    path, name = fault
    project.write({path: files[path].replace(name, f"{name}s")})
    for network in (True, False):
        result = visit(network)
        assert (result.status, result.remedy) == ("failed", "")
        assert ("TypeError" if path.endswith(".js") else "AttributeError") in result.evidence
