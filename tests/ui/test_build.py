"""Whole builds in the browser, with every kind of question."""

import base64
import json
import stat
from dataclasses import replace
from itertools import chain
from threading import Event as Signal

import pytest

from pilot.base.paths import settings_folder
from pilot.llm.presets import PRESETS
from tests.llm import streams
from tests.llm.server import Server as ModelServer
from tests.support import calculator as calc
from tests.support import contacts
from tests.support import replies as say
from tests.support.scripted import Reply
from tests.ui.looking import asked, expect, inspect, phase, press, reply
from tests.web.test_browser import PIXEL

pytestmark = pytest.mark.browser
SECRET = "weather-9f8e7d6c5b4a"
MARKUP = "**Bold** <img src=x onerror=alert(1)> ![x](http://127.0.0.1:9/x.png) [safe](javascript:alert(1))"
HAND_OVER = """(box, [type, name, bytes]) => {
  const files = new DataTransfer();
  files.items.add(new File([new Uint8Array(bytes)], name));
  const given = { bubbles: true, cancelable: true, clipboardData: files, dataTransfer: files };
  box.dispatchEvent(new (type === "paste" ? ClipboardEvent : DragEvent)(type, given));
}"""


def test_from_an_empty_folder_to_a_committed_web_app(pilot, model, server, page, tmp_path, monkeypatch):
    monkeypatch.setenv("PILOT_TESTER", "true")
    model.say(contacts.planned(), say.develops(say.write("app.py", contacts.TIDY)), say.hunks(1))
    model.say(say.reports(suggestions=["Add a search."]), say.review())
    page.goto(server.invitation)
    box = page.get_by_label("What should the app do?")
    box.fill(contacts.DESCRIPTION)
    box.evaluate(HAND_OVER, ["drop", "rules.txt", list(b"Numbers have nine digits.")])
    page.wait_for_function("() => document.querySelector('textarea').value.includes('@rules-')")
    box.evaluate(HAND_OVER, ["paste", "image.png", list(base64.b64decode(PIXEL))])
    page.wait_for_function("() => document.querySelector('textarea').value.includes('@image-')")
    page.reload()
    inspect(page, "start")
    page.get_by_role("button", name="Build it").click()

    press(page, "Approve the spec")
    asked(page, "Build it this way")
    assert "Numbers have nine digits." in model.prompts("Spec Writer")[0]
    assert "image_url" in json.dumps(model.requests[0])
    expect(page.locator("#story")).to_contain_text(contacts.RUN)
    inspect(page, "plan")
    press(page, "Approve the plan recommended")

    asked(page, "Commit “Keep contacts”?")
    # The user's pasted image is picture 1.
    assert "(desktop, picture 2)" in model.prompts("Task Reviewer")[0]
    review = page.locator("[data-review]")
    for shown in ("It works now.", "Saves one", "Add a search.", "It does the task."):
        expect(review).to_contain_text(shown)
    expect(review.locator("section > .pictures img").first).to_have_js_property("naturalWidth", 1280)
    expect(page.frame_locator("#review iframe").get_by_role("heading")).to_have_text("Contacts")
    expect(page.get_by_role("button", name="Approve and commit")).to_be_in_viewport()
    inspect(page, "review")
    press(page, "Approve and commit")
    phase(page, "Done")
    expect(page.locator("#plan")).to_contain_text("1 of 1")
    [pilot.root] = (tmp_path / "workspace").iterdir()
    assert (pilot.subjects(), pilot.git("show", "HEAD:app.py")) == (["Keep contacts"], contacts.TIDY)
    inspect(page, "done")

    page.get_by_role("link", name="Playback").click()
    expect(page.locator("#screenshot")).to_be_hidden()
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("heading", name="Spec Contacts")).to_be_visible()
    page.get_by_role("slider").press("End")
    expect(page.locator("#screenshot")).to_have_js_property("naturalWidth", 1280)
    inspect(page, "playback")
    page.get_by_role("link", name="All apps").click()
    expect(page.get_by_role("link", name="list-contacts-each")).to_contain_text("Done")
    expect(box).to_have_value("")
    inspect(page, "apps")


def test_questions_of_every_kind_are_answered(pilot, model, app_url, page):
    requirements = [{"id": "R1", "text": "It adds.", "source": "add 2 3 prints 5"}]
    requirements.append({"id": "R2", "text": "It beeps.", "source": ""})
    fields = {"name": "Calculator", "summary": "", "interface": "", "examples": [calc.ADDING]}
    first = say.decision("Spec Writer", requirements=requirements, **fields)
    _, spec, plan = calc.one_task_planned(secrets=["WEATHER_KEY"])
    model.say(say.questions(("Which numbers?", "Whole", "Any")), first, spec, spec, plan)
    model.say(say.developer(say.call("run_command", command="echo one")), say.built(say.write("calc.py", calc.CALC)))
    pilot.new(status=3)
    page.goto(app_url)

    expect(page.locator(".options .primary")).to_have_text("Whole recommended")
    inspect(page, "one")
    reply(page, "Roman numerals")
    press(page, "Strike out assumptions")
    page.get_by_label("It beeps.").check()
    inspect(page, "many")
    press(page, "Go on", "Edit it")
    editor = page.get_by_role("textbox", name="Edit the spec.")
    editor.fill(editor.input_value().replace("It adds.", "It adds, quietly."))
    page.reload()
    assert "It adds, quietly." in editor.input_value()
    inspect(page, "edit")
    press(page, "Use this text", "Approve the spec", "Edit the tasks")
    assert "Roman numerals" in model.prompts("Spec Writer")[1]
    expect(page.locator(".yours .added")).to_contain_text("It adds, quietly.")
    assert "- It beeps." in model.prompts("Spec Writer")[2]
    assert "It adds, quietly." in model.prompts("Spec Writer")[3]
    editor = page.get_by_role("textbox", name="Edit the plan.")
    editor.fill(editor.input_value().replace("] Add numbers", "] Sum numbers"))
    editor.press("Control+Enter")
    press(page, "Approve the plan")

    asked(page, "The app needs WEATHER_KEY")
    page.locator("#question [type=password]").fill(SECRET)
    inspect(page, "secret")
    assert SECRET not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    press(page, "Save")
    expect(page.locator("#question .detail")).to_have_text("echo one")
    press(page, "Edit it")
    page.get_by_role("textbox", name="Edit the command.").fill("echo $((6 * 7))")
    press(page, "Use this text")

    asked(page, "Commit “Sum numbers”?")
    assert "42" in model.requests[6]["messages"][-1]["content"]
    press(page, "Edit the commit message")
    page.get_by_role("textbox", name="Edit the commit message.").fill("Sum two numbers\n\nSo that nobody need count.")
    press(page, "Use this text")
    expect(page.locator("#question .detail")).to_contain_text("So that nobody need count.")
    press(page, "Approve and commit")
    phase(page, "Done")
    assert pilot.subjects() == ["Sum two numbers"]
    assert SECRET in pilot.read(".env")
    assert SECRET not in page.content() + json.dumps(model.requests)
    assert not any(SECRET.encode() in each.read_bytes() for each in (pilot.root / ".pilot").glob("pilot.db*"))


def test_hunks_take_the_keys_and_a_waiver_takes_a_decision(pilot, model, app_url, page, monkeypatch):
    monkeypatch.setenv("PILOT_REVIEW", "hunks")
    model.say(say.spec(["It adds."], say.example("R1", "add 2 2", "5")), say.plan(say.task("Add numbers", "R1", "C1")))
    dispute = say.call("dispute_check", check="C1", why="The sum is wrong.")
    model.say(say.develops(say.write("calc.py", calc.CALC), say.write("notes.txt", "Mine\n"), dispute), say.hunks(2))
    model.say(say.decision("Task Reviewer", quote="It adds.", reason="It is four.", verdict="withdraw", corrected=""))
    model.say(say.review())
    pilot.new(status=3)
    page.goto(app_url)
    press(page, "Approve the spec", "Approve the plan")
    asked(page, "(1/")
    inspect(page, "hunks")
    while "notes.txt" not in (text := page.locator("#asked").inner_text()):
        page.locator("#asked").press("y")
        expect(page.locator("#asked")).not_to_have_text(text)
    page.keyboard.press("n")
    # The second half of the double click must not land on the waiver.
    page.get_by_role("button", name="Approve and commit").dblclick()
    asked(page, "Without your waiver")
    page.get_by_role("button", name="Waive it").dispatch_event("click", {"detail": 2})
    page.keyboard.press("Enter")
    inspect(page, "stuck")
    phase(page, "Needs your decision")
    press(page, "Waive it")
    phase(page, "Done")
    expect(page.locator("#story")).to_contain_text("Waived: No check shows")
    assert "calc.py" in pilot.files()
    assert "notes.txt" not in pilot.files()


def test_work_streams_and_can_be_steered_capped_and_stopped(pilot, model, app_url, page):
    streamed, cut_off = Signal(), Signal()
    talking = Reply("Developer", MARKUP, [say.call("list_files", folder=".")], midway=lambda: streamed.wait(60))
    model.say(calc.one_task_planned(), talking, say.developer().during(lambda: cut_off.wait(60)))
    pilot.new("--max-calls", "4", status=3)
    page.goto(app_url)
    press(page, "Approve the spec", "Approve the plan")
    expect(page.locator("#activity .stream")).to_have_text(MARKUP)
    expect(page.locator("#activity")).to_contain_text("Developer")
    expect(page.locator("#plan [aria-current]")).to_contain_text("Add numbers")
    page.get_by_role("textbox", name="Message").fill("Use tabs.")
    page.keyboard.press("Enter")
    expect(page.locator("#activity .yours")).to_contain_text("Use tabs.")
    inspect(page, "working")
    streamed.set()

    expect(page.locator(".halt")).to_contain_text("4 model calls, its cap")
    page.get_by_label("Cap on calls").fill("9")
    inspect(page, "capped")
    press(page, "Go on")
    expect(page.locator("#plan")).to_contain_text("of 9 calls")
    while model.replies:
        page.wait_for_timeout(20)
    assert "Use tabs." in model.prompts("Developer")[-1]
    page.get_by_role("button", name="Stop").click()
    phase(page, "Stopped")
    cut_off.set()
    assert pilot("status").event("status")["running"] is None


def test_a_chat_shows_markdown_without_html_images_or_links(pilot, model, server, page, tmp_path):
    pilot.root = tmp_path
    pilot.existing({"calc.py": calc.CALC})
    model.say(Reply("Developer", MARKUP))
    page.goto(server.url)
    page.get_by_role("button", name="Work on that instead").click()
    page.get_by_label("What to do with it").select_option("chat")
    page.get_by_role("textbox", name="Message").fill("<b>Hello</b>")
    page.keyboard.press("Enter")
    said = page.locator(".markdown")
    expect(said).to_have_text(MARKUP.replace("**", ""))
    assert said.locator("*").evaluate_all("found => found.map((each) => each.tagName)") == ["P", "STRONG"]
    expect(page.locator(".yours")).to_have_text("<b>Hello</b>")
    reply(page, "/undo")
    press(page, "Yes")
    expect(said).to_have_count(0)
    press(page, "End the chat")
    phase(page, "Done")


@pytest.fixture
def openai(model, monkeypatch):
    """On loopback. It also stands as the provider's own address, since a stored key is sent to no other."""
    with ModelServer() as endpoint:
        monkeypatch.setenv("PILOT_BASE_URL", f"{endpoint.url}/v1")
        monkeypatch.setitem(PRESETS, "openai", replace(PRESETS["openai"], address=f"{endpoint.url}/v1"))
        yield endpoint
    assert (endpoint.unscripted, list(endpoint.answers)) == ([], [])


def in_openai_format(said):
    calls = [
        {"type": "function_call", "call_id": f"call_{number}", "name": name, "arguments": json.dumps(given)}
        for number, (name, given) in enumerate(said.calls)
    ]
    return streams.responses(*filter(None, [said.text]), *calls)


def test_without_a_model_a_key_is_asked_for_and_builds_the_app(pilot, openai, server, page, tmp_path, monkeypatch):
    key = "sk-test-0123456789abcdef"
    monkeypatch.delenv("PILOT_MODEL")
    for place in ("pilot.ui.start.detect", "pilot.engine.first_model.detect"):
        monkeypatch.setattr(place, lambda _: None)
    openai.script(*map(in_openai_format, chain(*calc.one_task())))
    page.goto(server.url)
    page.get_by_label("What should the app do?").fill(calc.DESCRIPTION)
    page.keyboard.press("Control+Enter")
    press(page, "Enter an OpenAI key")
    asked(page, "Paste the key")
    reply(page, "not a key")
    expect(page.locator(".halt")).to_contain_text("holds a space")
    page.get_by_role("link", name="Back to your description").click()
    page.get_by_role("button", name="Build it").click()
    press(page, "Enter an OpenAI key")
    asked(page, "Paste the key")
    reply(page, key)
    press(page, "Approve the spec", "Approve the plan", "Approve and commit")
    phase(page, "Done")
    [pilot.root] = (tmp_path / "workspace").iterdir()
    assert pilot.subjects() == ["Add numbers"]
    assert {each["Authorization"] for each in openai.headers} == {f"Bearer {key}"}
    assert key not in json.dumps(openai.bodies)
    assert not any(key.encode() in each.read_bytes() for each in (pilot.root / ".pilot").glob("pilot.db*"))
    file = settings_folder() / "keys.json"
    assert (json.loads(file.read_text()), stat.S_IMODE(file.stat().st_mode)) == ({"openai": key}, 0o600)
    assert key not in page.content() + page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_an_app_that_is_not_there_has_a_page_that_says_so(server, browser):
    with browser.new_page() as page:
        assert page.goto(f"{server.url}apps/none/").status == 404
        expect(page.get_by_role("main")).to_contain_text("There is no such app here.")
        inspect(page, "missing")
