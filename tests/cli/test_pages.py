"""Agents see the running app, and Pilot sweeps its pages, in a real browser."""

import struct

import pytest

from tests.support import contacts
from tests.support import replies as say

pytestmark = pytest.mark.browser


def pictures(request):
    parts = (part for each in request["messages"] if isinstance(each["content"], list) for part in each["content"])
    return [part for part in parts if part["type"] == "image_url"]


def tool_results(request):
    return [each["content"] for each in request["messages"] if each["role"] == "tool"]


def test_the_sweep_finds_a_table_cut_off_on_a_phone_and_the_tester_a_number_that_is_none(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_TESTER", "true")
    model.say(contacts.planned(), say.develops(say.write("app.py", contacts.APP)))
    mend = say.edit("app.py", contacts.WIDE_CELLS, "padding: 4px")
    model.say(say.develops(mend, sign_in="Any name"), say.hunks(1))
    letters = 'use in\nfill "Phone" with "abc"\nclick "Save"'
    model.say(say.tester(say.uses(contacts.SIGN_IN, name="in"), say.uses(letters), say.uses("use ann")))
    model.say(say.reports(("Letters are refused", f'{letters}\nsee "Contacts: 0"'), suggestions=["Add a search."]))
    model.say(say.develops(say.edit("app.py", '"phone" in form', 'form.get("phone", "").isdigit()')))
    model.say(say.hunks(1), say.review())
    ran = pilot.new("--yes", description=contacts.DESCRIPTION)

    first, second, *_ = ran.events("sweep")
    assert [(flaw["kind"], flaw["path"]) for flaw in first["flaws"]] == [("cut off", "/all")]
    assert second["flaws"] == []
    opening, about_the_table, about_the_finding = model.prompts("Developer")
    assert "# Pages" in opening
    assert "Look: Calm, in shades of green." in opening
    assert f"/all, cut off: {first['flaws'][0]['text']}" in about_the_table
    assert len(pictures(model.requests[3])) == 1
    assert "[C2] Letters are refused" in about_the_finding

    testing = model.prompts("Tester")[-1]
    for shown in (
        "People sign in.",
        "To sign in: Any name",
        'button "Sign in"',
        "Contacts: 1",
        "no set-up named ann",
    ):
        assert shown in testing
    for withheld in ("do_POST", '"555"'):
        assert withheld not in testing
    review = ran.event("review")
    assert [(each["check"], each["status"]) for each in review["results"]] == [("C1", "passed"), ("C2", "passed")]
    assert review["tested"]["suggestions"] == ["Add a search."]
    assert "## C2: Letters are refused (found by the Tester)" in pilot.git("show", "HEAD:SPEC.md")
    assert ran.steps.count("review_task") == 1

    pages = review["sweep"]["pages"]
    assert {(each["path"], each["width"]) for each in pages} == {
        (path, width) for path in ("/", "/all") for width in ("desktop", "phone")
    }
    assert (pilot.root / ".pilot/pages.html").as_uri() in ran.notes
    assert pilot.read(".pilot/pages.html").count("data:image/png") == len(pages)
    assert len(pictures(model.requests[-1])) == 2
    at_review = next(each["step"] for each in ran.events("step") if each["name"] == "approve_task")
    pilot("show", at_review, "--screenshots", "shots")
    widths = {struct.unpack(">I", file.read_bytes()[16:20])[0] for file in (pilot.root.parent / "shots").iterdir()}
    assert widths == {1280, 390}
    assert "Look" in [each.topic for each in pilot.state().decisions]
    assert "look" in pilot.text("log").out


def test_the_developer_and_the_debugger_use_the_draft_and_see_it(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_SWEEP", "false")
    broken = contacts.TIDY.replace('contacts.append(form["phone"])', 'contacts.append(form["number"])')
    spec, plan = contacts.planned()
    model.say(spec, say.plan(say.task("Keep contacts", "R1", "C1"), run=contacts.RUN, serves=True), plan)
    looks = say.uses("width phone\nopen /\nlook\nuse ann\nGET /all", screenshot=True)
    model.say(say.developer(say.write("app.py", broken), looks, say.uses("open https://example.org/")))
    model.say(say.develops(), say.hunks(1))
    model.say(say.debugger(say.uses('use ann\nfill "Phone" with "1"\nclick "Save"', screenshot=True)))
    model.say(
        say.diagnosis("Wrong key.", "Mend it"), say.fix("app.py", '"number"', '"phone"'), say.hunks(1), say.review()
    )
    ran = pilot.new("--yes", description=contacts.DESCRIPTION)

    assert 'add a decision with the topic "look"' in model.prompts("Architect")[-1]
    request = [each for each in model.requests if "Developer" in model.role_of(each)][1]
    _, seen, elsewhere = tool_results(request)
    assert seen.index('button "Sign in"') < seen.index("status 200") < seen.index('button "Save"')
    assert "Nobody yet" in seen, "a request is signed in as the browser is"
    assert "is not a path in the app" in elsewhere
    assert len(pictures(request)) == 1
    request = [each for each in model.requests if "Debugger" in model.role_of(each)][1]
    assert "KeyError: 'number'" in model.text_of(request).partition("# Facts gathered")[2]
    assert len(pictures(request)) == 1
    assert ran.events("sweep") == []


def test_only_new_flaws_go_to_the_developer_and_one_that_stays_goes_to_the_user(pilot, model, monkeypatch):
    """With the network off, too, and for a model that cannot see."""
    monkeypatch.setenv("PILOT_NETWORK", "false")
    monkeypatch.setattr("pilot.llm.model.Model.sees_images", False)
    page = "<!doctype html><html lang=en><title>Shop</title><meta name=viewport content='width=device-width'>\n"
    pilot.existing({"index.html": f"{page}<p><a href=/old>Old</a>\n"})
    pilot("init")
    model.say(say.spec(["A link."], first=1, requests=[{"kind": "feature", "sentences": "1"}]))
    model.say(
        say.plan(say.task("Add a link", "R1"), run="python3 -S -m http.server $PORT --bind 127.0.0.1", serves=True)
    )
    model.replies[-2].role = "between a user"
    edit = say.edit("index.html", "Old</a>", "Old</a>\n<p><a href=/new>New</a>")
    model.say(say.developer(edit, say.uses("open /", screenshot=True), say.call("run_checks")))
    model.say(say.develops(), say.hunks(1), say.review())
    ran = pilot("change", "Add a link.", "--yes", "--check", "true")

    _, seen, checked = tool_results(model.requests[-3])
    assert 'link "New"' in seen
    assert "no screenshot" in seen
    assert 'the link "New" to /new answers 404' in checked
    assert "/old" not in checked
    assert not any(map(pictures, model.requests))
    assert ran.event("sweep")["older_flaws"] == 1
    assert [flaw["kind"] for flaw in ran.event("review")["sweep"]["flaws"]] == ["dead link"]


def test_pilot_test_mends_an_old_flaw_and_a_clean_sweep_is_its_proof(pilot, model):
    page = "<!doctype html><html lang=en><title>Shop</title><meta name=viewport content='width=device-width'>\n"
    pilot.existing({"index.html": f"{page}<p><a href=/gone>Home</a>\n"})
    model.say(say.reports(), say.built(say.edit("index.html", "/gone", "/")))
    pilot("test", "--yes")
    assert 'the link "Home" to /gone answers 404' in model.prompts("Developer")[0]
    assert pilot.subjects() == ["Theirs", "Mend 1 fault found by testing"]
