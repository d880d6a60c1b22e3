"""`chat`, `ask` and `doctor`."""

import pytest

from tests.support import replies as say
from tests.support import shop
from tests.support.scripted import Reply

TIDY = say.edit("prices.py", "amount * 2", "2 * amount")
REAL = "See ./prices.py:9-10, `app/(auth)/+my page.ts:1`, db.example.com:5432 and rows[self.start:10]"
NONE = " [no such place]"


def words(text):
    return Reply("Developer", text)


def answer(text="", *calls):
    return Reply("answer a question", text, list(calls))


@pytest.fixture
def project(pilot):
    pilot.existing(shop.FILES)
    return pilot


def test_a_chat_turn_is_reviewed_checked_committed_and_can_be_undone(project, model):
    model.say(say.developer(say.call("read_file", path="price.py"), TIDY), words("Swapped."), say.hunks(1))
    ran = project("chat", "Swap the factors", "--yes")
    assert "Did you mean prices.py" in ran.events("tool")[0]["error"]
    assert "Did you mean prices.py" in model.prompts()[1]
    assert ran.event("check")["result"]["summary"] == "2 passed"
    assert project.subjects() == ["Theirs", "Swap the factors"]
    project("undo", "--yes")
    assert project.read("prices.py") == shop.PRICES


def test_the_conversation_only_grows_and_hears_what_became_of_its_edits(project, model):
    model.say(say.developer(say.edit("prices.py", "* 2", "* 3")), words("Tripled."), say.hunks(1), words("Sorry."))
    project("chat", "Triple the tax", status=3)
    question = project.answer("once").question
    assert [each["id"] for each in question["options"]] == ["keep", "hunks", "drop"]
    assert project.answer("drop", "That broke it").question["recall"] == ["Triple the tax", "That broke it"]
    before, after = model.requests[1]["messages"], model.requests[3]["messages"]
    assert after[: len(before)] == before
    assert after[-1]["content"] == "(The user dropped your edits.)\nThat broke it"
    assert project.read("prices.py") == shop.PRICES


def test_plan_mode_is_read_only_and_a_request_can_go_to_the_full_chain(project, model):
    model.say(say.developer(TIDY), words("prices.py\n```\nx = 1\n```"))
    refusal = project("chat", "Swap them", "--plan", "--max-calls", "2", status=3).event("tool")["error"]
    assert refusal == "This is plan mode: nothing is edited or run."
    assert project.read("prices.py") == shop.PRICES
    assert project.answer("/plan").question["text"] == "you>"
    model.say(say.requests("change: Swap the factors"), say.built(TIDY))
    assert "its cap" in project("resume", "--answer", "/build Swap the factors", "--yes", status=1).err
    project("resume", "--yes", "--max-calls", "9")
    assert project.subjects() == ["Theirs", "Swap the factors"]


def test_a_long_chat_is_compacted(project, model, monkeypatch):
    monkeypatch.setenv("PILOT_WINDOW", "8192")
    model.say([words(f"Answer {n}. " + "Words and more words. " * 500) for n in range(3)])
    project("chat", "My name is Ada", status=3)
    project.answer("Second", "Third")
    last = model.prompts()[-1]
    assert len(model.requests[-1]["messages"]) == 2
    assert "My name is Ada" in last
    assert "Third" in last


def test_ask_cites_only_places_that_exist_and_changes_no_file(project, model):
    project.put({"app/(auth)/+my page.ts": "x\n"})
    before = project.files()
    model.say(answer("", say.call("read_file", path="prices.py", first_line=9), TIDY))
    model.say(answer("See prices.py:99."), answer(f"{REAL}; not /src/prices.py:1, (tax.py:1) or Dockerfile:2."))
    ran = project("ask", "Where is tax added?")
    assert "10|     return amount * 2" in model.requests[1]["messages"][-2]["content"]
    assert "do not exist: prices.py:99" in model.prompts()[2]
    assert ran.event("message")["text"] == f"{REAL}; not /src/prices.py{NONE}, (tax.py{NONE}) or Dockerfile{NONE}."
    assert project.files() == before


def test_a_summary_is_written_once_for_each_content(project, model):
    asking = [answer("", say.call("summarise_file", path="prices.py")), answer("It prices.")]
    model.say(asking[0], Reply("summarise", "Adds prices up."), asking[1], asking)
    project("ask", "What is prices.py?")
    project("ask", "And again?")
    assert model.requests[-1]["messages"][-1]["content"] == "Adds prices up."
    project.put({"prices.py": "x = 1\n"})
    model.say(asking[0], Reply("summarise", "Sets x."), asking[1])
    project("ask", "And now?")


def test_ask_about_a_git_url_uses_a_cache_and_none_of_its_settings(pilot, model, tmp_path):
    pilot.existing(
        shop.FILES | {"pilot.toml": "model = 'openai'\nmax_calls = 0\n", ".pilot/pilot.db": "not theirs to give"}
    )
    model.say(answer("In prices.py:4."), answer("In new.py:1."))
    assert (
        pilot.bare("ask", f"file://{pilot.root} Where is the total?", "--json").event("message")["text"]
        == "In prices.py:4."
    )
    pilot.existing({"new.py": "x = 1\n"})
    assert "In new.py:1." in pilot.bare("ask", "What is new?", "--repo", f"file://{pilot.root}").out
    assert [path.name for path in tmp_path.iterdir()] == ["app"]
    assert "cannot fetch" in pilot.bare("ask", "What?", "--repo", f"file://{tmp_path}/none", status=1).err
    assert "not a git URL" in pilot.bare("ask", "What?", "--repo", "--upload-pack=x", status=2).err


def test_doctor_names_what_is_wrong_and_how_to_mend_it(pilot, monkeypatch):
    monkeypatch.delenv("PILOT_BASE_URL")
    findings = {
        each["subject"]: each for each in pilot.bare("doctor", "--json", "--model", "anthropic", status=1).events()
    }
    assert findings["git"]["ok"]
    assert "ANTHROPIC_API_KEY" in str([each for each in findings.values() if not each["ok"]])
