"""`@path` and addresses in the user's words."""

import base64
import io
from functools import partial

import pytest
from PIL import Image

from pilot.files.mentions import mention_of_upload
from pilot.websearch.fetch import fetch
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.scripted import Reply
from tests.websearch.conftest import site

__all__ = ["site"]
KEY = "sk-ant-api03-" + "Zq8x" * 12


def png(size=(40, 20), kind="PNG", **options):
    Image.new("RGB", size, "teal").save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def images_in(request):
    parts = (part for each in request["messages"] if isinstance(each["content"], list) for part in each["content"])
    return [base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in parts if "image_url" in part]


def attached(ran):
    return {each["name"]: each["problem"] or each["size"] for each in ran.events("attachment")}


@pytest.fixture
def asked(pilot, model):
    pilot.existing(shop.FILES)

    def ask(*words):
        model.say(Reply("answer a question", "So."))
        return pilot("ask", *words)

    return ask


def test_a_mock_up_is_stored_and_reaches_those_who_build_and_judge(pilot, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PILOT_TESTER", "true")
    (tmp_path / "mock up.png").write_bytes(png((4000, 1000)))
    (tmp_path / "rules.txt").write_bytes(f"Round half up.\r\nkey = {KEY}\r\n".encode("utf-16"))
    model.say(calc.one_task_planned()[:2])
    ran = pilot.new(description=f'{calc.DESCRIPTION} Like @"mock up.png", by @rules.txt.', status=3)
    assert attached(ran) == {"mock up.png": "4000 × 1000", "rules.txt": "2 lines"}
    (tmp_path / "mock up.png").unlink()
    model.say(calc.one_task_planned()[2], say.develops(say.write("calc.py", calc.CALC)), say.hunks(1))
    model.say(say.reports(), say.review())
    pilot("resume", "--yes")
    for role in ("Spec Writer", "Developer", "Tester", "Task Reviewer"):
        request = next(each for each in model.requests if role in model.role_of(each))
        assert [Image.open(io.BytesIO(each)).size for each in images_in(request)] == [(1568, 392)]
        assert "Round half up.\nkey = [[REDACTED:" in model.text_of(request)
    assert KEY not in str(pilot.query("SELECT text FROM messages"))


def test_what_cannot_be_attached_is_named_to_the_user_and_to_the_model(asked, pilot, model, tmp_path):
    files = {"cut.png": png()[:50], "paper.pdf": b"%PDF-1.7", "huge.log": b"x\n" * 1_100_000, ".env": b"A=b\n"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    (tmp_path / "notes").symlink_to(".env")
    causes = {"gone.png": "no such file", "cut.png": "damaged", "paper.pdf": "a PDF", "huge.log": "larger than"}
    causes |= {".env": "secrets", "notes": "secrets", "/dev/zero": "not a file"}
    found = attached(asked("Explain " + ", ".join(f"@{name}" for name in causes)))
    assert found.keys() == causes.keys()
    for name, cause in causes.items():
        assert cause in found[name]
        assert f"@{name}\nYou cannot be shown it, and they know. {found[name]}" in model.prompts()[0]


def test_other_uses_of_the_sign_attach_nothing(asked):
    words = "Ask @ann or bo@prices.py why @app.route and `@prices.py` need @types/node at http://localhost:3000/x"
    ran = asked(words)
    assert (attached(ran), ran.notes) == ({}, "")


def test_a_photo_is_turned_upright_and_loses_its_metadata(asked, model):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "Somebody's name"
    [(name, size)] = attached(
        asked(f"What is {mention_of_upload('a photo.jpg', png(kind='JPEG', exif=exif))}?")
    ).items()
    assert size == "20 × 40"
    assert model.prompts()[0].endswith(f"What is @{name}?")
    assert name.startswith("a_photo-")
    assert b"Somebody" not in images_in(model.requests[0])[0]


def test_a_model_that_cannot_see_is_named(pilot, model, tmp_path):
    pilot.existing(shop.FILES)
    (tmp_path / "shot.png").write_bytes(png())
    model.say(Reply("answer", "This model does not support image input", status=400), Reply("answer", "So."))
    assert "cannot see images, so it works without shot.png" in pilot("ask", "What is @shot.png?").notes


def test_a_chat_is_shown_each_attachment_once(pilot, model, tmp_path):
    pilot.existing(shop.FILES)
    (tmp_path / "one.png").write_bytes(png())
    (tmp_path / "two.png").write_bytes(png((9, 9)))
    model.say([Reply("Developer", "Seen.")] * 3)
    pilot("chat", "See @one.png", status=3)
    pilot.answer("And @two.png", "Well?")
    assert [len(images_in(request)) for request in model.requests] == [1, 2, 2]


def test_a_message_to_a_working_agent_brings_its_file(pilot, model, tmp_path):
    (tmp_path / "trace.log").write_text("KeyError: 'sub'\n")
    model.say(calc.one_task_planned(), Reply("Developer", "Overloaded", status=402))
    pilot.new("--yes", status=1)
    pilot("say", "Mind @trace.log")
    (tmp_path / "trace.log").unlink()
    model.say(say.developer(say.write("calc.py", calc.CALC)), say.develops(), say.hunks(1))
    model.say(say.requests("change: Mind @trace.log"), say.review())
    pilot("resume", "--yes")
    assert [model.prompts(role)[-1].count("KeyError: 'sub'") for role in ("Developer", "Task Reviewer")] == [1, 1]


def test_words_from_a_file_or_a_record_attach_nothing_from_elsewhere(pilot, model, tmp_path_factory, tmp_path):
    private = tmp_path_factory.mktemp("elsewhere") / "diary.txt"
    private.write_text("Dear diary\n")
    (tmp_path / "request.md").write_text(f"{calc.DESCRIPTION} See @{private}")
    model.say(calc.one_task_planned())
    ran = pilot.bare("new", "--from", "request.md", "--dir", pilot.root, "--json", status=3)
    assert "came from a file" in attached(ran)[str(private)]
    pilot.answer("approve")
    assert "Dear diary" not in "".join(model.prompts())


def test_a_page_is_fetched_once_with_consent_and_under_the_guards(asked, pilot, model, site, monkeypatch):
    url = site.serve("/api", "<h1>Rates</h1><p>Tax is 7 per cent.</p>").replace("127.0.0.1", "docs.test")
    assert "not a public address" in attached(asked(f"Is @{site.url('/api')} right?", "--yes"))[site.url("/api")]
    monkeypatch.setattr("pilot.context.attachments.fetch", partial(fetch, policy=site.policy))
    assert pilot("ask", f"Is @{url} right?", status=3).question["detail"] == url
    model.say([Reply("answer a question", "So.")] * 2)
    assert "chose not to" in attached(pilot.answer("no", status=0))[url]
    assert not site.requests
    pilot("ask", f"See (@{url}).", "--yes")
    assert "Tax is 7 per cent." in model.prompts()[-1]
    assert len(site.requests) == 1


def test_an_address_in_passing_is_fetched_only_if_a_person_says_so(asked, site, monkeypatch):
    monkeypatch.setattr("pilot.context.attachments.fetch", partial(fetch, policy=site.policy))
    ran = asked("Why is https://rates.example.co/api or https://example.com/a used?", "--yes")
    assert ran.notes == "Not fetched: https://rates.example.co/api. An @ before an address asks for its page."
    assert not site.lookups


def test_an_agent_reads_the_middle_of_a_long_text_and_copies_an_image_into_the_app(pilot, model, tmp_path):
    pilot.existing(shop.FILES)
    (tmp_path / "big.log").write_text("".join(f"entry {n}\n" for n in range(1, 50_001)))
    (tmp_path / "logo.jpg").write_bytes(logo := png(kind="JPEG"))
    middle = say.call("read_file", path="@big.log", first_line=25_000, last_line=25_001)
    model.say(say.developer(middle, say.call("rename_file", path="@logo.jpg", to="static/logo.jpg")))
    model.say(Reply("Developer", "Done."), say.hunks(1))
    ran = pilot("chat", "Use @logo.jpg, and see @big.log", "--yes")
    assert "big.log is long" in ran.notes
    assert ["entry 25000\n" in prompt for prompt in model.prompts("Developer")] == [False, True]
    assert pilot.files()["static/logo.jpg"] == logo


def test_a_file_of_the_project_is_shown_once_and_even_if_it_would_not_be_chosen(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_WINDOW", "16384")
    pilot.existing({f"m{n}.py": "# filler\n" * 200 + f"# The end of {n}.\n" for n in range(40)})
    model.say([Reply("Developer", "Seen.")] * 2)
    pilot("chat", "See @m37.py", status=3)
    pilot.answer("And @m28.py")
    assert [(text.count("of 37."), text.count("of 28.")) for text in model.prompts()] == [(1, 0), (1, 1)]


def test_a_bug_reports_attachment_reaches_the_interview_and_the_debugger(pilot, model, tmp_path):
    pilot.existing(shop.FILES)
    pilot("init")
    (tmp_path / "report.txt").write_text("The total was 7.\n")
    model.say(say.requests("bug: It is wrong, see @report.txt"), say.interview(), Reply("Debugger", status=402))
    pilot("change", "It is wrong, see @report.txt", status=3)
    pilot.answer("approve", status=1)
    assert ["The total was 7." in prompt for prompt in model.prompts()] == [True] * 3
