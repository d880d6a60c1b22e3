"""A whole hunk review as one answer: in a real Chromium, and at the server's door."""

import subprocess

import httpx2
import pytest

from pilot.files.file import Change, File
from pilot.files.secrets.mask import Mask
from pilot.files.secrets.redactor import Secrets
from pilot.ui.review.diff import shown_files
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.driver import BUILDING
from tests.support.scripted import Reply
from tests.ui.looking import asked, expect, inspect
from tests.ui.reviewing import SECRET

LINES = "".join(f"line_{number} = {number}\n" for number in range(1, 31))
ELEMENT = {"selector": "b", "role": "b", "text": "@calc.py", "html": "", "path": "/", "width": 390, "height": 800}
EDITS = [
    say.edit("values.py", "line_2 = 2\n", "line_2 = 'two'\n"),
    say.edit("values.py", "line_5 = 5\n", "line_5 = '<img src=x onerror=alert(1)>'\n"),
    say.edit("values.py", "line_25 = 25\n", "line_25 = 'many'\n"),
]


def chat_at_review(pilot, model):
    pilot.existing({"values.py": LINES.replace("= 26", f"= '{SECRET}'"), ".gitignore": ".env\n"})
    pilot.put({".env": f"API_KEY={SECRET}\n"})
    model.say(
        Reply("Developer", calls=EDITS),
        Reply("Developer", "Done."),
        say.hunks("apply: Spells them out.", "apply: Rounds it."),
    )
    pilot("chat", "Use words", status=3)


def calculator_at_review(pilot, model):
    model.say(calc.one_task_planned(), say.built(say.write("calc.py", calc.CALC), say.write("notes.txt", "Spare.\n")))
    pilot.new(status=3)
    pilot.answer("approve", "approve")


@pytest.fixture
def send(server, app_url):
    with httpx2.Client(base_url=f"{app_url}review/", headers={"Origin": server.origin}, trust_env=False) as client:
        yield lambda name, **body: client.post(name, json=body, timeout=60)


@pytest.mark.browser
def test_hunks_are_split_kept_dropped_and_commented_on_by_keyboard(pilot, model, page, app_url):
    chat_at_review(pilot, model)
    page.goto(app_url)
    pane = page.locator(".rv")
    expect(pane.locator(".rv-verdict")).to_contain_text(["Spells them out.", "Rounds it."])
    expect(pane.locator("ins .hl-string")).to_have_text(["'two'", "'<img src=x onerror=alert(1)>'", "'many'"])
    expect(pane).to_contain_text("line_26 = '[[REDACTED:API_KEY]]'")
    expect(pane.locator("iframe, img")).to_have_count(0)
    page.keyboard.type("syn")
    page.keyboard.press("ArrowDown")
    page.keyboard.type("cBe exact")
    page.reload()
    expect(page.get_by_label("Comment on line 25")).to_have_value("Be exact")
    expect(pane.locator(".rv-tally")).to_have_text("Keeps 2 of 3 hunks (1 unmarked) · 1 comment")
    page.keyboard.type("?")
    inspect(page, "diff")
    page.get_by_role("button", name="Keep and commit").click()
    expect(pane.get_by_role("alert")).to_contain_text("not sent yet")

    model.say(say.develops(say.edit("values.py", "line_1 = 1\n", "line_1 = 'one'\n")), say.hunks(1))
    page.get_by_role("button", name="Send to the Developer").click()
    expect(pane).to_contain_text("'one'")
    assert "Line 25, `line_25 = 'many'`: Be exact" in model.requests[-2]["messages"][-1]["content"]
    assert "line_2 = 'two'\nline_3 = 3\nline_4 = 4\nline_5 = 5\n" in pilot.read("values.py")
    expect(pane.locator(".rv-comment")).to_have_count(0)
    assert "Be exact" in pilot.text("why", "values.py:25").out


@pytest.mark.browser
def test_a_build_in_a_terminal_takes_it_and_does_not_ask_about_each_hunk(pilot, model, page, app_url, monkeypatch):
    monkeypatch.setenv("PILOT_REVIEW", "hunks")
    calculator_at_review(pilot, model)
    with subprocess.Popen(
        [*BUILDING, "resume", "--wait", "--json", "-C", pilot.root], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as build:
        try:
            assert any(b'"kind":"hunks"' in line.replace(b" ", b"") for line in build.stdout)
            page.goto(app_url)
            page.get_by_role("group", name="notes.txt, line 1").get_by_role("button", name="Drop").click()
            page.get_by_role("button", name="Drop and check again").click()
            page.get_by_role("button", name="Approve and commit").click()
            printed = build.communicate(timeout=120)[0].decode().replace(" ", "")
        finally:
            build.kill()
    assert '"type":"check"' in printed
    assert '"kind":"hunks"' not in printed
    assert "notes.txt" not in pilot.files()
    assert "calc.py" in pilot.git("ls-files")


def test_a_review_of_anything_but_what_waits_is_refused(pilot, model, send):
    chat_at_review(pilot, model)
    fingerprint = send("change").json()["fingerprint"]
    first, second = {"hunk": 0, "keep": False}, {"hunk": 1, "keep": True}

    def refusal(*marks):
        response = send("marks", fingerprint=fingerprint, marks=marks)
        assert response.status_code == 400
        return response.text

    assert "each hunk once" in refusal(first)
    assert "each hunk once" in refusal(first | {"part": 0}, second)
    assert "does not have" in refusal(first, second | {"comments": [{"text": "Here", "row": 99}]})
    pilot.answer("hunks", "y", "n")
    assert "no longer the one that you reviewed" in refusal(first, second)
    pilot.answer("keep")
    assert "no longer up for review" in refusal(first, second)
    assert "'two'" in pilot.read("values.py")


def test_a_report_is_feedback_on_the_task_even_while_one_hunk_is_asked_about(pilot, model, send, monkeypatch):
    monkeypatch.setenv("PILOT_REVIEW", "hunks")
    calculator_at_review(pilot, model)
    model.say(say.requests("change: Say less."), say.built(say.edit("notes.txt", "Spare.", "Less.")))
    fingerprint = send("change").json()["fingerprint"]
    # The command line takes it up, in place of the server.
    monkeypatch.setattr("pilot.ui.app.App._go_on", lambda _: None)
    assert send("report", fingerprint=fingerprint, words="Too much ```", element=ELEMENT).status_code == 200
    pilot("resume", status=3)
    pilot.answer("approve")
    assert "Text: @calc.py" in model.prompts("Developer")[-1]
    assert [each.name.partition("-")[0] for each in pilot.state().attachments] == ["element"]


def test_a_large_change_comes_plain_and_then_in_colour(pilot, model, send, monkeypatch):
    monkeypatch.setattr("pilot.ui.review.diff._QUICKLY_LEXED_BYTES", 10)
    chat_at_review(pilot, model)
    plain, coloured = send("change"), send("change", waits_for_colour=True)
    assert (plain.json()["in_colour"], '"number"' in plain.text) == (False, False)
    assert '["number","1"]' in coloured.text
    assert SECRET not in plain.text + coloured.text


def test_a_report_about_a_chat_turn_goes_to_the_developer(pilot, model, send, monkeypatch):
    monkeypatch.setattr("pilot.ui.app.App._go_on", lambda _: None)
    chat_at_review(pilot, model)
    send("report", fingerprint=send("change").json()["fingerprint"], words="Too wordy", element=ELEMENT)
    model.say(say.develops(say.edit("values.py", "'many'", "25")), say.hunks(1))
    pilot("resume", status=3)
    assert "Too wordy" in model.prompts("Developer")[-1]
    assert "Selector: b" in model.prompts("Developer")[-1]


def test_a_line_whose_end_alone_has_changed_shows_that():
    change = Change("a.txt", File(b"one\r\ntwo\r\n"), File(b"one\r\ntwo\n"))
    [file] = shown_files([change], (), Mask(Secrets), in_colour=True)
    rows = [sign + "".join(text for _, text in pieces) for sign, _, _, pieces, _ in file["hunks"][0]["rows"]]
    assert rows == [" one␍", "-two␍", "+two"]


def test_a_secret_is_redacted_as_a_page_writes_it(pilot, model, send):
    chat_at_review(pilot, model)
    pilot.put({".env": """DB_PASSWORD='Zx9&kq<2L"w8pR4t'\n"""})
    html = """<b title="Zx9&amp;kq&lt;2L&quot;w8pR4t" id="Zx9&amp;kq<2L&quot;w8pR4t">Zx9&amp;kq&lt;2L"w8pR4t</b>"""
    shown = send("evidence", element=ELEMENT | {"html": html}, document="").json()["element"]["html"]
    assert (shown.count("[[REDACTED:"), "w8pR4t" in shown) == (3, False)


@pytest.mark.browser
def test_words_that_were_meant_for_a_box_send_no_review(pilot, model, page, app_url):
    chat_at_review(pilot, model)
    page.goto(app_url)
    expect(page.locator(".rv-tally")).to_have_text("Keeps 2 of 2 hunks")
    sent = []
    page.on("request", lambda request: request.url.endswith("/marks") and sent.append(request))
    page.keyboard.type("do it\n")
    expect(page.locator(".rv-tally")).to_have_text("Keeps 0 of 2 hunks")
    assert (sent, "'two'" in pilot.read("values.py")) == ([], True)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    asked(page, "Chat")
    assert "'two'" not in pilot.read("values.py")
