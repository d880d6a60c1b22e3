import socket

import pytest

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.scripted import Reply


def one_line(ran):
    [line] = ran.err.splitlines()
    return line


@pytest.mark.parametrize("description", ["", " \n", "\ufeff"])
def test_an_empty_description(pilot, description):
    assert "--from FILE" in one_line(pilot.new(description=description, status=2))
    assert not pilot.root.exists()


def test_a_missing_key(pilot, monkeypatch):
    monkeypatch.delenv("PILOT_BASE_URL")
    assert "ANTHROPIC_API_KEY" in one_line(pilot.new("--model", "anthropic", status=2))
    assert not pilot.root.exists()


def test_with_no_model_nothing_is_downloaded_unasked(pilot, monkeypatch):
    monkeypatch.delenv("PILOT_MODEL")
    monkeypatch.setattr("pilot.engine.first_model.detect", lambda _: None)
    assert "--model local" in one_line(pilot.new("--yes", status=2))


def test_an_unreachable_endpoint_loses_nothing(pilot, model, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        line = one_line(pilot.new("--base-url", f"http://{address}/v1", status=1))
    assert address in line
    assert "pilot resume -C app" in line
    model.say(calc.one_task())
    pilot("resume", "--yes")
    assert calc.DESCRIPTION in model.prompts()[0]


def test_a_wrong_key(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_KEY_VARIABLE", "MY_KEY")
    monkeypatch.setenv("MY_KEY", "wrong-key-1234567")
    model.say(Reply("Spec Writer", "Incorrect API key wrong-key-1234567", status=401))
    line = one_line(pilot.new(status=1))
    assert "MY_KEY" in line
    assert "wrong-key" not in line


def test_no_git(pilot, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Install" in one_line(pilot.new(status=None))
    assert not pilot.root.exists()


def test_a_folder_that_is_not_empty(pilot):
    pilot.put({"thesis.txt": "My only copy"})
    assert "pilot init" in one_line(pilot.new(status=2))
    assert [path.name for path in pilot.root.iterdir()] == ["thesis.txt"]


def test_bad_usage_is_an_error_event_too(pilot):
    assert pilot.bare("new", "--jsno", "--json", status=2).event("error")["exit_status"] == 2
    assert "not in a Pilot project" in pilot.bare("resume", status=2).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_descriptions_and_settings_read_the_same_however_they_were_saved(
    pilot, model, tmp_path, private_settings, encoding
):
    (tmp_path / "idea.txt").write_bytes("Калькулятор:\r\nadd 2 3 → 5 \r\n".encode(encoding))
    (private_settings / "config" / "pilot").mkdir(parents=True)
    (private_settings / "config" / "pilot" / "pilot.toml").write_bytes(" Max-Calls = 1\r\n".encode(encoding))
    model.say(say.questions())
    assert "1 model call" in pilot.bare("new", "--from", "idea.txt", status=1).err
    assert "[1] Калькулятор:\n[2] add 2 3 → 5\n" in model.prompts()[0]
    assert [path.name for path in (tmp_path / "workspace").iterdir()] == ["калькулятор-add-2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_cots = 3", "no setting `max_cots`. Did you mean `max_cost`?"),
        ("review = 'never'", "`review` is 'never'"),
        ("sandbox = 'off'", "a project cannot set `sandbox`"),
        ("base_url = 'http://127.0.0.1:1'", "a project cannot set `base_url`"),
        ("[models]\ndebuger = 'openai'", "Did you mean `debugger`?"),
        ("review = 'stuck'", "a project cannot set `review`"),
        ("model =\u00a0'openai'", "no-break space"),
        ("model = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(pilot, text, message):
    pilot.put({"pilot.toml": text})
    assert message in one_line(pilot("init", status=2))


def test_an_unusable_reply_on_record_is_asked_again_on_resume(pilot, model):
    model.say([Reply("Spec Writer", "I would rather not say {")] * 3)
    assert "no usable reply in 3 tries" in one_line(pilot.new("--yes", status=1))
    model.say(calc.one_task_planned()[:2])
    assert pilot("resume", status=3).question["text"] == "Is this what you want?"


def test_empty_replies_get_their_own_error(pilot, model):
    model.say([Reply("Spec Writer", "")] * 12)
    assert "empty" in one_line(pilot.new(status=1))
    assert 1 < len(model.requests) < 12
    model.replies.clear()


def test_a_reply_cut_off_in_mid_file_is_never_written(pilot, model):
    model.say(
        calc.one_task_planned(), Reply("Developer", "half.py\n```python\nprint(1)\n```\nb.py\n```\nx", stop="length")
    )
    model.say(Reply("Developer", f"<think>Hm.</think>calc.py\n```python\n{calc.CALC}```"), say.hunks(1), say.review())
    pilot.new("--yes")
    assert "Send less at a time" in model.prompts("Developer")[1]
    assert pilot.read("calc.py") == calc.CALC
    assert "half.py" not in pilot.files()


def test_an_answer_for_another_question_is_refused(pilot, model):
    model.say(say.questions(("Whole numbers?", "Yes", "No")))
    waiting = pilot.new(status=3).question["id"]
    assert waiting in one_line(pilot("resume", "--answer", "2", "--question", "q99.1", status=2))
    model.say(calc.one_task_planned()[1])
    pilot("resume", "--answer", "Only halves", "--question", waiting, status=3)
    assert "Whole numbers? → Only halves" in model.prompts()[-1]
