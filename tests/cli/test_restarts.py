"""`pilot run` follows the source of a web app."""

import re
import time
import urllib.request

import pytest

from pilot.checks.reloaders import reloads_itself
from tests.support import replies as say
from tests.support.screen import Screen

SERVER = """import os, pathlib, time
from http.server import BaseHTTPRequestHandler, HTTPServer

pathlib.Path("bundle.js").write_text(str(time.time()))


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        for name in ("store/seed.py", "out/a.js", "app.log", "visits.json"):
            pathlib.Path(name).parent.mkdir(exist_ok=True)
            pathlib.Path(name).write_text(str(time.time()))
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\nfirst")


server = HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Page)
print("Serving first")
try:
    server.serve_forever()
except KeyboardInterrupt:
    raise SystemExit(1)
"""


@pytest.fixture
def app(pilot, model):
    data = {"data_paths": ["store"], "data_variable": "STORE"}
    plan = say.plan(say.task("Build it", "R1"), serves=True, run="python3 app.py", ignore=["out"], **data)
    model.say(say.questions(), say.spec(["It works."]), plan)
    model.say(say.develops(say.write("app.py", SERVER), sign_in="ann / tulip"), say.hunks(1), say.review())
    out = pilot.bare("new", "A page.", "--dir", "app", "--yes", "--check", "true").out
    return re.search(r"\nThen open  (\S+)\nSign in    ann / tulip\n$", out)[1]


def page(address):
    with urllib.request.urlopen(address) as response:
        return response.read().decode()


def test_a_save_restarts_the_app_and_what_the_app_writes_does_not(pilot, app):
    screen = Screen("run", "-C", pilot.root)
    screen.see("Serving first")
    assert f"The app is at {app} until you press Ctrl-C.\nSign in: ann / tulip" in screen.text
    assert page(app) == "first"
    pilot.put({"app.py": "def broken(\n"})
    screen.see("It starts again when you save a file")
    pilot.put({"app.py": SERVER.replace("class Page", "raise SystemExit(7)\nclass Page")})
    screen.see("The app ended with status 7.")
    pilot.put({"app.py": SERVER.replace("first", "second")})
    screen.see("Serving second")
    assert page(app) == "second"
    screen.process.sendintr()
    assert screen.end() == 1
    assert re.findall("Restarting.*", screen.text) == ["Restarting, since app.py changed."] * 3
    with pytest.raises(OSError, match="refused"):
        page(app)

    screen = Screen("run", "--no-restart", "-C", pilot.root)
    screen.see("Serving second")
    pilot.put({"app.py": SERVER})
    # Time for several looks at the files, had anything been watching them.
    time.sleep(1)
    assert page(app) == "second"
    screen.process.sendintr()
    screen.end()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("npm run dev -- --port $PORT", True),
        ("npx next dev", True),
        (".venv/bin/uvicorn app:app --reload", True),
        ("node --watch server.js", True),
        ("npm run build && npm start", False),
        ("python3 manage.py runserver --noreload", False),
        ("python3 invite.py", False),
    ],
)
def test_a_command_that_reloads_by_itself_is_recognised(command, expected):
    package = b'{"scripts": {"dev": "vite --host", "build": "vite build", "start": "node server.js"}}'
    assert reloads_itself(command, package) == expected
