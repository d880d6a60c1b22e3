"""The Compare page and "what if", in a real Chromium."""

import shutil

import pytest
from PIL import Image

from pilot.base.paths import settings_folder
from tests.support import notes
from tests.support import replies as say
from tests.ui.looking import expect, inspect, phase
from tests.ui.reviewing import GUESTBOOK, RUN, app_processes

pytestmark = pytest.mark.browser
CREAM = GUESTBOOK.replace('"gzip")', '"identity")').replace("gzip.compress(text.encode())", "text.encode()")


@pytest.fixture
def page(browser):
    """The apps' own consoles may say what they like."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 860}) as context:
        context.set_default_timeout(60_000)
        context.on("weberror", lambda raised: errors.append(raised.error))
        yield context.new_page()
    assert errors == []


def test_both_apps_run_next_to_each_other_with_the_evidence(pilot, model, page, app_url):
    spec = say.spec(["It is cream."], say.scripted("R1", "GET /style.css -> 200 contains #fdf8ef", "It is cream"))
    plan = say.plan(say.task("Show the page"), decisions=[say.LOOK], run=RUN, serves=True)
    model.say(say.questions(), spec, plan, say.built(say.write("app.py", CREAM)))
    pilot.new("--yes", description="A guestbook.")
    pilot("mark", "cream")
    pilot.put({"app.py": CREAM.replace("#fdf8ef", "#e3f6e8").replace("<h1>Guestbook", "<h1>Visitors")})
    # Where no example opens a browser, such a file shows that there are pages to picture.
    pilot.put({"about.html": "Hi"})
    pilot("mark", "green")
    [found] = pilot("compare", "cream", "--screenshots", "pictures").events()
    assert found["saved"] == ["pictures/home-1-desktop-b.png", "pictures/home-1-phone-b.png"]
    assert Image.open(found["saved"][0]).convert("RGB").getpixel((5, 5)) == (0xE3, 0xF6, 0xE8)
    before = pilot.files()
    shutil.rmtree(settings_folder() / "grants")

    page.goto(f"{app_url}history/compare?a=cream")
    expect(page.locator(".consent")).to_contain_text(RUN)
    assert app_processes() == []
    page.get_by_role("button", name="Run the ticked ones once").click()
    row = page.locator("#checks .differs")
    expect(row).to_contain_text("It is cream")
    assert [each.get_attribute("aria-label") for each in row.locator(".mark").all()] == ["passed", "failed"]
    first, second = (page.frame_locator(f"iframe[title^={letter}]") for letter in "AB")
    # Playwright misplaces a click in a frame that is scaled.
    first.get_by_role("button", name="Sign in").press("Enter")
    expect(first.get_by_label("Note")).to_be_visible()
    page.get_by_role("button", name="Reload").last.click()
    expect(second.locator("h1")).to_have_text("Visitors")
    expect(second.get_by_role("button", name="Sign in")).to_be_visible()
    pictures = page.locator("#pages img")
    expect(pictures.first).to_be_visible()
    assert page.request.get(f"{app_url}{pictures.last.get_attribute('src')}").body().startswith(b"\x89PNG")
    inspect(page, "compare")

    page.get_by_role("link", name="Playback").click()
    for _ in range(300):
        if not app_processes():
            break
        page.wait_for_timeout(100)
    assert (app_processes(), pilot.files()) == ([], before)


def test_what_if_revises_a_decision_and_leads_to_the_comparison(pilot, model, page, app_url):
    spec = say.spec(["It adds."], say.scripted("R1", '$ add milk -> "Added."', "Adds"), name="Notes")
    plan = say.plan(
        say.task("Add notes", "R1", "C1"), decisions=[say.choice("Storage", "JSON", "SQLite")], **notes.STACK
    )
    model.say(say.questions(("In what order?", "As added", "Sorted")), spec, plan, notes.first_tasks()[0])
    pilot.new("--yes", description=notes.DESCRIPTION)

    page.goto(f"{app_url}history/decisions")
    expect(page.locator(".what-if")).to_have_count(2)
    page.goto(app_url)
    expect(page.get_by_label("What if: In what order?")).to_be_visible()
    page.get_by_label("What if: Storage").click()
    page.wait_for_url("**/what-if?*")
    page.get_by_role("button", name="Send").click()
    expect(page.get_by_role("alert")).to_have_text("Say what it should be instead.")
    model.say(notes.to_sqlite())
    page.get_by_role("button", name="SQLite").click()
    expect(page.locator(".sheet").last).to_contain_text("Storage → SQLite")
    assert pilot.read("store.py") == notes.STORE
    page.locator("#question [value=approve]").click()
    page.locator("#question .verdict [value=approve]").click()
    phase(page, "Done")
    assert pilot.read("store.py") == notes.SQLITE

    page.get_by_role("link", name="Compare with main").click()
    expect(page.locator("#differences tbody td")).to_have_text(["JSON", "SQLite"])
    expect(page.locator("#checks .total td")).to_have_text(["passes 1 of 1"] * 2)
    [found] = pilot("compare", "--no-run").events()
    assert [found[side]["spent_since"]["calls"] for side in "ab"] == [3, 4]
    page.get_by_label("What if: Storage").click()
    page.wait_for_url("**/what-if?*")
    expect(page.locator(".options button")).to_have_text(["Try: JSON"])
    model.say(notes.consequences())
    page.get_by_label("Your own choice").fill("A text file")
    page.keyboard.press("Enter")
    expect(page.locator(".sheet").last).to_contain_text("Storage → A text file")
