"""The guards and the address of `pilot ui`, and its answers to bad input."""

import json
import socket
import stat
from queue import SimpleQueue
from urllib.parse import urlsplit

import httpx2
import pytest

from pilot.base.paths import settings_folder
from pilot.ui import actions, start
from pilot.ui.address import claim_address
from pilot.ui.review import routes as review
from tests.support import calculator as calc


@pytest.fixture
def client(server):
    with httpx2.Client(trust_env=False, timeout=60, headers={"Origin": server.origin}) as client:
        yield client


@pytest.fixture
def question(pilot, model):
    model.say(calc.one_task_planned()[:2])
    return pilot.new(status=3).question


def test_every_action_needs_the_host_the_origin_and_the_token(pilot, server, app_url, client, question):
    places = ((server.url, start.ROUTES), (app_url, [*actions.ROUTES, *review.ROUTES]))
    addresses = [url + each.path[1:] for url, routes in places for each in routes if "POST" in each.methods]
    addresses = [each.replace("{kind}", "undo") for each in (*addresses, f"{app_url}history/lab")]
    assert len(addresses) >= 10
    token, port = urlsplit(server.url).path, urlsplit(server.url).port
    body, before = {"question": question["id"], "text": "approve"}, pilot.query("SELECT count(*) FROM steps")
    strangers = [{"Origin": each} for each in (f"http://127.0.0.1:{port + 1}", f"http://localhost:{port}", "null")]
    strangers.append({"Host": f"pilot.example:{port}", "Origin": f"http://pilot.example:{port}"})
    for address in addresses:
        refused = [client.post(address, json=body, headers=headers) for headers in strangers]
        refused += [client.post(address.replace(token, other), json=body) for other in ("/", f"{token[:-2]}/")]
        without_origin = client.build_request("POST", address, json=body)
        del without_origin.headers["Origin"]
        assert {each.status_code for each in (*refused, client.send(without_origin))} == {403}, address
    assert client.get(f"{app_url}answer", params=body).status_code == 405
    assert client.get(f"{app_url}events?once", headers=strangers[0]).status_code == 403
    assert (pilot.query("SELECT * FROM inbox"), pilot.query("SELECT count(*) FROM steps")) == ([], before)
    policy = client.get(app_url).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_bad_input_is_named_and_changes_nothing(pilot, server, app_url, client, question):
    for address, body, cause in (
        (f"{app_url}answer", {"question": "q1.0", "text": "approve"}, f"the waiting question is {question['id']}"),
        (f"{app_url}answer", {"question": "aside.1", "text": "yes"}, "no longer waiting"),
        (f"{app_url}answer", {"text": "approve"}, "question: Field required"),
        (f"{app_url}begin", {"kind": "change", "text": "More"}, "A build is unfinished"),
        (f"{app_url}begin", {"kind": "stop", "text": "More"}, "kind: Input should be"),
        (f"{app_url}resume", {"max_cost": "-1"}, "max_cost"),
        (f"{server.url}new", {"text": " "}, "Say what the app should do"),
        (f"{server.url}new", {"text": "A clock", "model": "antropic"}, "Did you mean anthropic?"),
        (f"{server.url}new", {"text": "A clock", "key": "sk-1"}, "Name the model"),
        (f"{server.url}apps/none/say", {"text": "Hello"}, "no such app"),
    ):
        refusal = client.post(address, json=body)
        assert (refusal.status_code, cause in refusal.text) == (400, True), refusal.text
    assert "larger than 20 MB" in client.post(f"{server.url}uploads", content=bytes(20_000_001)).text
    assert pilot.query("SELECT * FROM inbox") == []


def test_the_address_that_a_browser_is_opened_with_leads_in_once(server, client):
    assert urlsplit(server.url).path not in server.invitation
    assert client.get(server.invitation).headers["Location"] == urlsplit(server.url).path
    assert client.get(server.invitation).status_code == 403


def test_the_token_is_private_and_lasts_as_long_as_the_port(tmp_path):
    def claim(*, renews_token=False):
        listening, token = claim_address(tmp_path, None, renews_token=renews_token)
        with listening:
            return listening.getsockname()[1], token

    port, token = claim()
    assert claim() == (port, token)
    [file] = (settings_folder() / "ui").iterdir()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    same_port, renewed = claim(renews_token=True)
    assert (same_port, renewed == token) == (port, False)
    with socket.create_server(("127.0.0.1", port)):
        assert {port, renewed}.isdisjoint(claim())


def test_the_command_prints_the_address_and_opens_a_browser_unless_told_not_to(pilot, monkeypatch):
    opened = SimpleQueue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    # It would serve until Ctrl-C.
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    url = pilot.bare("ui", "--no-open").out.split()[0]
    assert pilot.bare("ui").out.split()[0] == url
    assert opened.get(timeout=60).startswith(f"http://{urlsplit(url).netloc}/enter/")
    assert opened.empty()


@pytest.fixture
def notices(client, app_url):
    return lambda: json.loads(client.get(f"{app_url}events?once").text.removeprefix("data: "))["parts"]["notices"]


def test_the_page_comes_back_once_the_settings_are_mended(pilot, question, notices, monkeypatch):
    monkeypatch.setattr("pilot.ui.view._RETRY_SECONDS", 0)
    pilot.put({"pilot.toml": "max_cost = \n"})
    assert "not valid TOML" in notices()
    pilot.put({"pilot.toml": "max_cost = 3\n"})
    assert notices() == ""


def test_a_failure_is_shown_until_the_build_has_gone_on_elsewhere(pilot, model, app_url, client, question, notices):
    client.post(f"{app_url}moves/rewind?to=nowhere")
    assert "nowhere" in notices()
    model.say(calc.one_task_planned()[2])
    pilot.answer("approve")
    assert notices() == ""


def test_the_given_address_comes_back_with_its_provider(pilot, model, flags, app_url, client, question, monkeypatch):
    flags.update(model="compatible:scripted", base_url=model.url)
    monkeypatch.delenv("PILOT_BASE_URL")
    for name in ("compatibel:scripted", "compatible:scripted"):
        client.post(f"{app_url}resume", json={"model": name})
        client.post(f"{app_url}stop", json={})
    model.say(calc.one_task_planned()[2])
    client.post(f"{app_url}answer", json={"question": question["id"], "text": "approve"})
    with client.stream("GET", f"{app_url}events") as stream:
        pictures = (json.loads(line.removeprefix("data: ")) for line in stream.iter_lines() if line)
        settled = next(each for each in pictures if each["phase"] != "running")
    assert settled["phase"] == "waiting", settled["parts"]
    assert "Build it this way" in settled["question"]["text"]
