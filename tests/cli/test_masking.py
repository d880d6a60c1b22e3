"""Views mask the secrets in files, unless asked for them. What rebuilds files keeps their bytes."""

import json
import re
import subprocess

import httpx2
import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.driver import COMMAND

TOKEN = "ghp_" + "q7Zr2LmX9vKd4TnB8wYc1HsF6jPa3UeG5oRi"
KEY_LINES = [f"MIIE{n}q7Zr2LmX9vKd4TnB8wYc1HsF6jPa3UeG5oRiq7Zr2LmX9vKd4TnB8wY" for n in range(9)]
SECRETS = [TOKEN, "w0lf-Tundra-88", "first-7Hq2x", "second-9Zk4p", "0ld-Gravel-31", "n3w-Pebble-47", "q7Zr2LmX9v"]
SETTINGS = "\n".join(
    [
        f'TOKEN = "{TOKEN}"',
        'PASSWORD = "w0lf-Tundra-88"',
        'PHRASE = """first-7Hq2x\nsecond-9Zk4p"""',
        'URL = "postgres://app:0ld-Gravel-31@db.shop.net/app"',
        'KEY = """-----BEGIN RSA PRIVATE KEY-----',
        *KEY_LINES,
        '-----END RSA PRIVATE KEY-----"""',
        "LAST = 1\n",
    ]
)
# The second hunk lies so deep in the key that nothing in it says what it is.
CHANGED = SETTINGS.replace("0ld-Gravel-31", "n3w-Pebble-47").replace("MIIE6", "MIIEx")


@pytest.fixture
def steps(pilot):
    """Two edits by hand, which put secrets into files and then change them."""
    pilot.existing({"app.py": "pass\n", ".gitignore": ".env\n"})
    pilot.put({".env": 'DB_PASSWORD=w0lf-Tundra-88\nSECRET_PHRASE="first-7Hq2x\nsecond-9Zk4p"\n'})
    pilot("init")
    pilot.put({"settings.py": SETTINGS})
    (pilot.root / "wide.txt").write_text(f"token {TOKEN}\n", "utf-16")
    first = pilot("mark", "first").event("marked")["step"]
    pilot.put({"settings.py": CHANGED})
    return first, pilot("mark", "second").event("marked")["step"]


def leaked(text):
    return [secret for secret in SECRETS if secret in text]


def test_every_view_masks_unless_asked(pilot, steps, tmp_path):
    pilot("export", exported := tmp_path / "record.db")
    views = [("diff", steps[0]), ("diff", steps[1]), ("diff", 1, "second"), ("show", steps[0], "--full"), ("replay",)]
    views += [("why", "settings.py:1"), ("why", "settings.py:12", "--at", "first"), ("replay", exported)]
    views += [("bisect", "--check", "test ! -e settings.py")]
    for words in views:
        for run in (pilot, pilot.text):
            shown = run(*words).out
            assert (leaked(shown), "[[REDACTED:" in shown) == ([], True), words
        assert leaked(pilot(*words, "--reveal").out), words
    assert "--reveal" in pilot.text("diff", steps[0]).err
    assert "--reveal" not in pilot.text("why", "app.py:1").err


def test_lines_keep_their_numbers_and_a_changed_secret_is_still_a_change(pilot, steps):
    masked, clear = (pilot("diff", steps[1], *flag).event("diff") for flag in ([], ["--reveal"]))
    assert masked["files"] == clear["files"] == [{"path": "settings.py", "added": 2, "removed": 2}]
    assert re.findall("@@.*", masked["text"]) == re.findall("@@.*", clear["text"])
    last, url = (pilot("why", f"settings.py:{line}").event("why") for line in (17, 5))
    assert (last["text"], last["step"], url["step"]) == ("LAST = 1", *steps)
    pilot.put({"settings.py": f'NEW = "{TOKEN}"\n{CHANGED}'})
    assert not leaked(pilot("why", "settings.py:1").out)
    assert pilot("why", "settings.py:2").event("why")["step"] == steps[0]


def test_rebuilt_files_are_exact(pilot, steps, tmp_path):
    pilot("export", tmp_path / "record.db")
    for name, source in (("own", []), ("exported", [tmp_path / "record.db"])):
        pilot("replay", *source, "--into", tmp_path / name)
        for file in ("settings.py", "wide.txt"):
            assert (tmp_path / name / file).read_bytes() == (pilot.root / file).read_bytes()


def pages(pilot, paths, *flags):
    with subprocess.Popen([*COMMAND, "serve", "--json", "-C", pilot.root, *flags], stdout=subprocess.PIPE) as server:
        try:
            with httpx2.Client(base_url=json.loads(server.stdout.readline())["url"], trust_env=False) as client:
                return [client.get(path, timeout=60).raise_for_status().text for path in paths]
        finally:
            server.kill()


def test_the_inspector_masks_unless_asked(pilot, steps):
    paths = [*(f"steps/{step}" for step in steps), "files?path=settings.py&line=1", "files?path=wide.txt"]
    assert [leaked(page) for page in pages(pilot, paths)] == [[]] * 4
    assert all(map(leaked, pages(pilot, paths, "--reveal")))


def test_the_inspector_shows_what_a_question_was_about(pilot, model):
    pilot.existing(shop.FILES)
    pilot("init")
    model.say(say.requests("change: Add a rate"), say.developer(say.call("run_command", command="git reset --hard")))
    model.say(say.built(say.write("rate.py", "RATE = 1\n")))
    step = next(each["step"] for each in pilot("change", "A rate", "--yes").events("step") if each["name"] == "develop")
    assert re.search(r"Run this command\?.*\n<pre[^>]*>git reset --hard<", pages(pilot, [f"steps/{step}"])[0])


def test_finding_the_secret_files_reads_no_source_file(pilot, steps, monkeypatch, tmp_path):
    read = []
    monkeypatch.setattr("pilot.files.scan.read_file", lambda path: read.append(path.rpartition("/")[2]))
    assert "DB_PASSWORD" in str(pilot("export", tmp_path / "record.db").event("exported")["secrets"])
    assert set(read) <= {".gitignore", ".pilotignore"}
