"""The inspector in a real Chromium. Any error in the console, such as a breach of the page's policy, fails a test."""

import base64
import json
import re
import subprocess
import threading

import pytest

from pilot.checks.browser.chromium import find_browser
from pilot.checks.environment import Unrunnable
from pilot.project.project import writing
from pilot.schema.checks import Result
from pilot.schema.events import Attached, Checked
from pilot.store.tables import Effect
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.driver import COMMAND
from tests.support.scripted import Reply
from tests.web.pages import add_branches
from tests.web.story import MARKUP, ODD_NAME, ruling

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.browser
JUDGING = "# Your role\nYou are the Hunk Reviewer. Judge this."
NO_STEP = "steps/999"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


@pytest.fixture(scope="module")
def browser():
    try:
        program = find_browser()
    except Unrunnable as reason:
        pytest.skip(str(reason))
    expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--no-proxy-server", "--disable-gpu"])


def is_expected(message):
    return "status of 400" in message.text or message.location["url"].endswith(NO_STEP)


@pytest.fixture
def page(browser, url):
    errors = []
    with browser.new_context(base_url=url, permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("console", lambda message: is_expected(message) or errors.append(message.text))
        page.on("pageerror", errors.append)
        page.on("request", lambda request: request.url.startswith(url) or errors.append(request.url))
        yield page
    assert errors == []


def press(page, *keys):
    """Once the page's script is listening."""
    page.wait_for_load_state()
    for key in keys:
        page.keyboard.press(key)


def test_the_graph_shows_branches_tasks_markers_dead_ends_and_cost(page, pilot, first):
    page.goto("")
    expect(page.locator(".graph li")).to_have_count(len(pilot.query("SELECT id FROM steps")))
    expect(page.locator(".graph .task .title")).to_have_text(["Multiply numbers", "Subtract numbers", "Add numbers"])
    expect(page.locator(".graph .branch")).to_have_text(["main-2", "main"])
    expect(page.locator(f"#s{first('plan')}")).to_contain_text("language")
    expect(page.locator(f"#s{first('try_fix')}")).to_contain_text("dead end")
    present, left = (page.locator(f"#s{first(name)} circle").bounding_box() for name in ("rewind", "finish"))
    assert present["x"] < left["x"]
    expect(page.locator(".graph li", has_text="task-3").last.locator("path.lane-1")).to_have_count(1)
    expect(page.locator(".chart li", has_text="2. Subtract numbers").locator("rect")).to_be_visible()
    press(page, "j", "j", "k", "Enter")
    expect(page.locator("h1")).to_contain_text("Rewind")


def test_steps_are_walked_by_key_from_a_draft_to_its_fixes(page, pilot, first):
    with writing(pilot.root) as project, project.record.transaction():
        picture = project.record.content.put_blob(base64.b64decode(PIXEL))
        result = Result(check="C9", title="the page", status="failed", screenshots=(picture,))
        project.record.effects.add_event(project.record.history.step(first("check")), Checked(result=result))
    page.goto(f"steps/{first('develop')}")
    # The words, the files, the spec and the job; three files and a finish that fails; and a second finish.
    roles = ["system", *["user"] * 4, "assistant", *["tool"] * 4, "assistant"]
    expect(page.locator(".message .role")).to_have_text(roles)
    expect(page.locator("#changes h2")).to_have_text("Proposed changes")
    expect(page.locator(".verdict .tag")).to_have_count(3)
    press(page, "n")
    expect(page.locator("h1")).to_contain_text("Review hunks")
    expect(page.locator(".file", has_text="junk.py").locator(".verdict")).to_contain_text("drop Nothing needs it.")
    page.get_by_role("button", name="Copy").press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"pilot rewind {first('review_hunks')} -C {pilot.root}"
    press(page, "n")
    expect(page.locator("#checks")).to_contain_text("-> 5")
    expect(page.get_by_alt_text("Screenshot of the page")).to_have_js_property("naturalWidth", 1)
    press(page, "n")
    expect(page.locator("#alternatives .tag")).to_have_text(["same", "cured", "untried"])
    press(page, "p")
    expect(page.locator("h1")).to_contain_text("Check")


def test_a_search_leads_to_the_message(page, first):
    page.goto("")
    press(page, "/")
    page.keyboard.type("you are the debugger\n")
    expect(page.locator(".hits li")).to_have_count(1)
    press(page, "j", "Enter")
    expect(page).to_have_url(re.compile(f"/steps/{first('diagnose')}\\?"))
    expect(page.locator(".message.system .content mark")).to_be_in_viewport()


def test_a_line_is_traced_to_its_verdict_task_and_answer(page, first):
    page.goto("files")
    page.get_by_role("link", name="calc.py").press("Enter")
    expect(page.locator("h1")).to_have_text("calc.py")
    press(page, "j", "j", "j", "j", "Enter")
    for text in ("Why line 4?", "The Debugger drafted it", "It mends the sum.", "Add numbers", "Whole numbers only?"):
        expect(page.locator("#why")).to_contain_text(text)
    press(page, "j", "Enter")
    expect(page.locator("#why")).to_contain_text("Subtract numbers")
    page.reload()
    expect(page.locator("#why")).to_contain_text("Why line 5?")


def test_the_graph_follows_a_running_build_and_keeps_the_focus(page, pilot, model, first):
    page.goto("")
    expect(page.get_by_role("status")).to_have_text("Paused")
    page.get_by_role("link", name="main-2", exact=True).click()
    page.wait_for_url(re.compile("#s"))
    page.locator(".graph a").first.focus()
    seen = threading.Event()
    # The copy has no leave to run the app, so the build stops to ask when the Developer finishes.
    model.say(say.develops(calc.MULTIPLY).during(seen.wait))
    with subprocess.Popen([*COMMAND, "resume", "-C", pilot.root], stdin=subprocess.DEVNULL):
        try:
            expect(page.locator(".graph li").first).to_contain_text("under way")
            expect(page.get_by_role("status")).to_have_text("Live")
        finally:
            seen.set()
    expect(page.locator(".graph li").first).to_contain_text("waiting for you")
    expect(page.get_by_role("status")).to_have_text("Waiting for you")
    expect(page.locator(f"#s{first('rewind')} a")).to_be_focused()


def test_a_call_is_edited_and_run_on_two_models(page, pilot, model):
    [(step,)] = pilot.query("SELECT id FROM steps WHERE title = '1 apply' ORDER BY id LIMIT 1")
    page.goto(f"steps/{step}")
    page.get_by_role("link", name="Open in the lab").click()
    page.get_by_label("Text of the message").last.fill(JUDGING)
    page.get_by_label("Models").fill("compatible:scripted\ncompatible:other")
    page.get_by_label("Runs on each").fill("2")
    model.say([ruling("apply", "It mends the sum.")] * 3, ruling("maybe", "Hard to say."))
    press(page, "Control+Enter")
    expect(page.locator(".reply header")).to_have_text([re.compile(r"3 runs\s+as recorded\s+valid"), "1 run invalid"])
    expect(page.locator(".reply .problem")).to_contain_text("'maybe' is not one of")
    assert sorted(each["model"] for each in model.requests) == ["other", "other", "scripted", "scripted"]
    assert all(each["messages"][-1]["content"].endswith(JUDGING) for each in model.requests)
    page.goto("lab")
    page.get_by_role("link", name="1. Hunk Reviewer").click()
    expect(page.get_by_label("Text of the message").last).to_have_value(JUDGING)


def test_a_conversation_is_loaded_from_a_file_and_added_to(page, model):
    page.goto("lab")
    messages = [{"role": "system", "content": "You are a poet."}, {"role": "user", "content": f"\n{MARKUP}\r\n"}]
    for content, shown in ((b"[{", "not valid JSON"), (json.dumps(messages).encode(), "")):
        page.set_input_files("#file", {"name": "a.json", "mimeType": "application/json", "buffer": content})
        expect(page.get_by_role("alert", include_hidden=True)).to_contain_text(shown)
    expect(page.locator("#messages .editor")).to_have_count(2)
    page.get_by_role("button", name="Add a message").press("Enter")
    page.keyboard.type("Again.")
    page.get_by_label("Runs on each").fill("1")
    model.say(Reply("poet", MARKUP))
    page.get_by_role("button", name="Run").press("Enter")
    expect(page.locator(".reply pre")).to_have_text(MARKUP)
    assert f"\n{MARKUP}\r\n" in model.prompts()[0]
    assert model.prompts()[0].endswith("Again.")


def test_back_finds_an_edited_conversation_as_it_was(page, model, first):
    def form():
        return page.locator("#order").locator("select, textarea").evaluate_all("all => all.map(each => each.value)")

    page.goto(f"lab?call={first('Developer') + 1}")
    page.get_by_role("button", name="Remove").nth(1).click()
    page.get_by_label("Role").nth(1).select_option("assistant")
    page.locator("[data-field=arguments]").first.fill('{"path": "edited.py", "text": ""}')
    page.get_by_role("button", name="Add a message").click()
    page.keyboard.insert_text(f"\n{MARKUP}")
    page.get_by_label("Models").fill("compatible:other")
    expect(page.locator("#destinations")).to_have_text(f"compatible:other → {model.url.removesuffix('/v1')}")
    page.get_by_label("Runs on each").fill("1")
    edited = form()
    model.say([Reply("Developer", "Done.")] * 2)
    for _ in range(2):
        press(page, "Control+Enter")
        expect(page.locator(".reply pre").first).to_have_text("Done.")
        page.go_back()
        expect(page.locator("#destinations")).to_contain_text("compatible:other")
        assert form() == edited
        page.get_by_label("Runs on each").focus()
    assert model.requests[0] == model.requests[1]


def test_axe_finds_nothing_serious_on_any_page_light_or_dark(page, pilot, model, first):
    axe = pytest.importorskip("axe_playwright_python.base").AXE_SCRIPT
    model.say(ruling("apply", "It mends the sum."), ruling("maybe", "Hard to say."), say.develops(calc.MULTIPLY))
    pilot("lab", first("Hunk Reviewer"), "-n", 2, "--say", "Once more.")
    waiting = pilot("resume", status=3).event("step")["step"]
    add_branches(pilot, 3)
    with writing(pilot.root) as project, project.record.transaction():
        record, call = project.record, {"server": "book", "tool": "note", "arguments": {"text": "milk"}}
        record.effects.add_event(
            record.history.step(waiting), Attached(name="a.bin", kind="text", size="", problem="Binary.")
        )
        record.add(Effect(step_id=waiting, position=999, kind="mcp call", request_hash="", request=call))
    steps = [waiting, *map(first, ("write_spec", "approve_plan", "review_hunks", "check", "try_fix", "approve_task"))]
    files = ("files", "files?path=calc.py&line=4")
    others = ("", "decisions", "costs", "search?q=calc", "lab", "lab/1", "lab/saved", NO_STEP)
    found = []
    for path in (*others, *files, *(f"steps/{step}" for step in steps)):
        page.goto(path)
        page.evaluate(f"() => {{ {axe}\n}}")
        # Only colours differ between the two.
        for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
            page.emulate_media(color_scheme=scheme)
            options = {"resultTypes": ["violations"], "preload": False, **rules}
            violations = page.evaluate("async options => (await axe.run(options)).violations", options)
            serious = [each for each in violations if each["impact"] in ("serious", "critical")]
            found += [(path, scheme, each["id"], each["nodes"][0]["html"]) for each in serious]
    assert found == []


def test_markup_stays_text_and_pages_fit_a_phone(page, first):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("files")
    page.get_by_role("link", name=ODD_NAME).click()
    expect(page.locator("h1")).to_have_text(ODD_NAME)
    steps = [f"steps/{first(name)}" for name in ("answer", "develop", "review_hunks", "approve_task")]
    for path in (f"{page.url}&line=1", *steps, "decisions", "search?q=onerror", f"lab?call={first('Hunk Reviewer')}"):
        page.goto(path)
        assert "<img src=x onerror=alert(1)></textarea><b>" in page.locator("main").text_content(), path
        assert page.locator("main img, main b").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
