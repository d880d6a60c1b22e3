"""One build, seen from two tabs and a terminal, through a killed server and moves in its history."""

import json
import socket
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from pilot.ui.workspace import key_of
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.driver import BUILDING
from tests.ui.looking import asked, expect, inspect, phase, press, reply

pytestmark = pytest.mark.browser


@pytest.fixture
def start(pilot):
    """Runs a command in a process of its own."""
    with ExitStack() as stack:

        def start(*words):
            command = [*BUILDING, *map(str, words), "--json"]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process

        yield start


def test_the_first_answer_wins_and_the_other_tab_and_the_terminal_are_told(pilot, model, app_url, tabs, start):
    model.say(calc.one_task())
    pilot.new(status=3)
    terminal = start("resume", "--wait", "-C", pilot.root)
    assert any(json.loads(line)["type"] == "question" for line in terminal.stdout)
    first, second = tabs.new_page(), tabs.new_page()
    for tab in (first, second):
        tab.goto(f"{app_url}../..")
        tab.get_by_role("link", name="Waiting for you").click()
        expect(tab.locator("#status")).to_contain_text("Runs in another Pilot")
    second.get_by_role("textbox", name="Say what to change").fill("Half a thought")
    expect(first.get_by_role("textbox", name="Say what to change")).to_have_value("Half a thought")
    press(first, "Approve the spec")
    expect(second.locator("#toast")).to_contain_text("answered elsewhere")
    expect(second.get_by_role("textbox", name="Message")).to_have_value("Half a thought")
    expect(first.locator("#toast")).to_be_empty()
    assert any("answered elsewhere" in line for line in terminal.stdout)

    asked(first, "Build it this way")
    first.get_by_role("button", name="Stop").click()
    assert terminal.wait() == 3
    press(second, "Approve the plan")
    asked(second, "Commit “Add numbers”?")
    expect(second.locator("#status")).not_to_contain_text("another Pilot")
    assert pilot("answer", "approve").event("sent")["running"]
    expect(second.locator("#toast")).to_contain_text("answered elsewhere")
    for tab in (first, second):
        phase(tab, "Done")
    assert first.locator("#story").inner_text() == second.locator("#story").inner_text()
    assert pilot.subjects() == ["Add numbers"]


def test_a_killed_server_loses_nothing_and_its_port_learns_no_token(pilot, model, page, start):
    model.say(calc.one_task_planned())
    pilot.new(status=3)
    server = start("ui")
    url = json.loads(server.stdout.readline())["url"]
    page.goto(f"{url}apps/{key_of(pilot.root)}/")
    press(page, "Approve the spec")
    asked(page, "Build it this way")
    words = page.get_by_role("textbox", name="Say what to change")
    words.fill("Use no globals")
    server.kill()
    server.wait()
    expect(page.get_by_text("Not connected")).to_be_visible()
    with socket.create_server(("127.0.0.1", urlsplit(url).port)) as newcomer:
        press(page, "Approve the plan")
        expect(page.locator("#question .error")).to_contain_text("not reachable")
        with newcomer.accept()[0] as connection:
            heard = connection.recv(9000).decode()
    assert heard.startswith("GET /proof/")
    assert urlsplit(url).path.strip("/") not in heard

    assert json.loads(start("ui").stdout.readline())["url"] == url
    phase(page, "Waiting for you")
    expect(page.get_by_text("Not connected")).to_be_hidden()
    page.reload()
    expect(words).to_have_value("Use no globals")
    model.say(calc.one_task_planned()[1:])
    words.press("Enter")
    expect(page.locator("#story .yours").last).to_contain_text("Use no globals")
    asked(page, "Build it this way")
    assert "Use no globals" in model.prompts("Spec Writer")[-1]


def test_a_page_that_follows_no_build_sends_neither_token_nor_key_to_a_newcomer(page, start):
    server = start("ui")
    url = json.loads(server.stdout.readline())["url"]
    page.goto(url)
    server.kill()
    server.wait()
    with socket.create_server(("127.0.0.1", urlsplit(url).port)) as newcomer:
        page.get_by_label("What should the app do?").fill("A clock")
        page.get_by_role("button", name="Build it").click()
        with newcomer.accept()[0] as connection:
            heard = connection.recv(9000).decode()
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
        assert heard.startswith("GET /proof/")
        assert urlsplit(url).path.strip("/") not in heard
        expect(page.locator("#describe .error")).to_contain_text("not reachable")


def test_rewind_switch_and_undo_each_show_their_preview_first(pilot, model, app_url, page):
    model.say(calc.one_task(), say.requests("change: Subtract too."), say.built(calc.SUBTRACT))
    pilot.new("--yes")
    [[built]] = pilot.query("SELECT max(id) FROM steps")
    page.goto(app_url)
    page.get_by_role("textbox", name="Message").fill("Subtract too.")
    page.keyboard.press("Enter")
    asked(page, "Commit")
    reply(page, "run")
    expect(page.locator("#question .error")).to_contain_text("needs a terminal")

    page.get_by_role("link", name="History").click()
    inspect(page, "history")
    page.get_by_role("button", name=f"Rewind to {built}", exact=True).click()
    expect(page.locator("#question .fates")).to_contain_text("change calc.py")
    inspect(page, "move")
    press(page, "No")
    press(page, "Approve and commit")
    phase(page, "Done")
    assert '"sub"' in pilot.read("calc.py")

    for button, has_it in ((f"Rewind to {built}", False), ("Switch to main", True), ("Undo", False)):
        page.get_by_role("link", name="History").click()
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.locator("#question .fates")).to_contain_text("change calc.py")
        press(page, "Yes")
        phase(page, "Done")
        assert ('"sub"' in pilot.read("calc.py")) == has_it
