import html
import json
import os
import re
import signal
import subprocess
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest

from pilot.files.file import File
from pilot.project.project import writing
from pilot.web import graph
from tests.support.driver import COMMAND
from tests.support.scripted import Reply


def finished_poem(client, times):
    """The page of a first experiment, once it is no longer running."""
    messages = [{"role": "system", "text": "You are a poet."}, {"role": "user", "text": "Go on."}]
    client.post("lab/runs", json={"messages": messages, "options": "", "models": "", "times": times})
    while 'id="stop"' in (page := client.get("lab/1").text):
        pass
    return page


def test_only_the_printed_address_from_the_own_pages_gets_in(client, url):
    origin = f"http://{urlsplit(url).netloc}"
    for path in ("/", "/pulse", "/static/page.js", "/guess/", f"{urlsplit(url).path[:-2]}/", "/é/"):
        assert client.get(origin + path).status_code == 403, path
    for headers in ({"Host": "example.com"}, {"Host": "localhost.example.com"}, {"Origin": "null"}):
        assert client.get("", headers=headers).status_code == 403, headers
    assert client.post("lab/runs", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
    page = client.get("", headers={"Origin": origin})
    assert page.status_code == 200
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert client.get(url.rstrip("/"), follow_redirects=True).status_code == 200


def test_every_step_and_call_has_a_page_and_reading_changes_nothing(client, pilot):
    def tables():
        names = pilot.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        return [pilot.query(f"SELECT * FROM {name}") for (name,) in names]

    before = tables()
    steps = [f"steps/{step}" for (step,) in pilot.query("SELECT id FROM steps")]
    calls = [f"lab?call={call}" for (call,) in pilot.query("SELECT id FROM calls")]
    for path in ("", "costs", "decisions", "search", "files?path=SPEC.md&line=1", "go?q=task-2", *steps, *calls):
        assert client.get(path, follow_redirects=True).status_code == 200, path
    assert tables() == before


def test_a_wrong_address_or_order_is_explained(client):
    for path, words in {
        "steps/99999999999999999999": "There is no step",
        "go?q=task-9": "Did you mean task-",
        "?from=x": "must be a number",
        "files?path=../secret": "is not on record",
        "files?path=calc.py&line=99": "there is no line 99",
        "screenshots/none": "no such screenshot",
        "lab?call=999": "no model call 999",
        "lab/7": "no experiment 7",
        "static/none.js": "no such page",
    }.items():
        page = client.get(path)
        assert page.is_client_error and words in page.text, path
        assert f'href="{client.base_url.path}static/base.css"' in page.text, path
    order = {"messages": [{"role": "user", "text": "Hello"}], "options": "", "models": "", "times": 1}
    for change, words in (
        ({"messages": [{"role": "user"}]}, "nothing to send"),
        ({"options": '{"base_url": "elsewhere"}'}, "some of these keys"),
        ({"options": '{"decision": {"name": "A", "shape": {"type": 1}}}'}, "not a JSON schema"),
        ({"models": "antropic"}, "Did you mean anthropic?"),
        ({"times": 101}, "from 1 to 100"),
    ):
        refusal = client.post("lab/runs", json=order | change)
        assert refusal.status_code == 400 and words in refusal.text, change


@pytest.mark.parametrize(("query", "found"), [("ПРИВЕТ, 100%_", True), ('"ADD": lambda', True), ("1_0%", False)])
def test_search_takes_text_literally_in_any_case_and_looks_into_tool_calls(client, query, found):
    page = html.unescape(client.get("search", params={"q": query, "role": "assistant"}).text)
    assert (f"<mark>{query}</mark>".casefold() in page.casefold()) == found


def test_lanes_carry_on_from_one_page_to_the_next(client, first, monkeypatch):
    def drawings(page):
        return re.findall(r'<svg class="lanes"[^>]*>(.*?)</svg>', page, re.DOTALL)

    whole, paged, link = drawings(client.get("").text), [], ""
    monkeypatch.setattr(graph, "PAGE", 4)
    while link is not None:
        page = client.get(link).text
        paged += drawings(page)
        link = next(iter(re.findall(r'rel="next" href="(.*?)"', page)), None)
    assert len(whole) == first("rewind")
    assert paged == whole


def test_stopping_an_experiment_keeps_what_is_paid_for_and_sends_no_more(client, model, monkeypatch):
    monkeypatch.setattr("pilot.lab.runner._AT_ONCE", 1)
    model.say(Reply("poet", "Roses."), Reply("poet", "", status=500).during(lambda: client.post("lab/1/stop")))
    page = finished_poem(client, times=5)
    assert "2 of 5 runs done" in page and "Roses." in page


def test_odd_bytes_in_names_and_text_are_shown_as_escapes(client, pilot):
    with writing(pilot.root) as project, project.record.transaction():
        head = project.record.history.head
        odd = {os.fsdecode(b"caf\xe9.txt"): File("ok \u202e no\n".encode()), "logo.png": File(b"\0\1\2")}
        head.tree = project.record.content.put_changed(head.tree, odd)
    assert "path=caf%E9.txt" in client.get("files").text
    page = client.get("files?path=caf%E9.txt&line=1").text
    assert r"caf\xe9.txt" in page and r"ok \u202e no" in page
    assert "A binary file of 3 bytes" in client.get("files?path=logo.png").text


def test_serve_opens_an_exported_record_on_loopback_and_never_writes_to_it(pilot, model, tmp_path):
    file = tmp_path / "shared" / "calculator.db"
    file.parent.mkdir()
    pilot("export", file)
    before = file.read_bytes()
    model.say(Reply("poet", "Roses."))
    with subprocess.Popen([*COMMAND, "serve", file, "--json"], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            assert [each.laddr.ip for each in psutil.Process(server.pid).net_connections()] == ["127.0.0.1"]
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                page = client.get("steps/3").text
                assert "Exported record" in page and "pilot rewind" not in page
                assert "Roses." in finished_poem(client, times=1)
            assert "is taken" in pilot("serve", "--port", urlsplit(url).port, status=2).err
        finally:
            server.send_signal(signal.SIGTERM)
            server.communicate()
    assert server.returncode == 130
    assert list(file.parent.iterdir()) == [file] and file.read_bytes() == before
    assert pilot("lab", "--record", file, "--show", 1).event("experiment")["runs"][0]["reply"]["text"] == "Roses."


def test_serve_names_the_packages_that_it_lacks(pilot, monkeypatch):
    monkeypatch.setattr("pilot.cli.commands.inspect.find_spec", lambda _: None)
    assert "pip install starlette uvicorn" in pilot("serve", status=2).err
