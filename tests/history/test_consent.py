"""No command runs on the strength of a record alone, or a second time without a word."""

import json
import shutil

import pytest

from pilot.shell.sandbox.grants import Grants, save_grants
from tests.history.crashing import kill_at
from tests.support import calculator as calc
from tests.support import replies as say
from tests.support.driver import Pilot

COMMAND = "echo ran >> ran.log"


@pytest.fixture
def asked(built, model):
    """Waiting to be told whether COMMAND may run."""
    built("undo", "--yes")
    save_grants(built.root, Grants(commands=("python3 calc.py",)))
    model.say(say.developer(say.call("run_command", command=COMMAND)))
    assert built("resume", status=3).question["detail"] == COMMAND
    return built


def has_run(pilot):
    """It would have run in a working copy, so only the record shows it."""
    return bool(pilot.query("SELECT 1 FROM effects WHERE kind = 'command' AND result LIKE '%ran.log%'"))


def test_a_command_runs_once_it_is_allowed(asked, model):
    model.say(say.developer(say.call("say_blocked", why="That is all.")))
    asked.answer("once", status=1)
    assert has_run(asked)


@pytest.mark.parametrize("elsewhere", ["in another folder", "by another user"])
def test_a_consent_in_a_copied_record_is_asked_for_again(asked, model, tmp_path, monkeypatch, elsewhere):
    kill_at(asked, ("develop", "record", "question"), "resume", "-C", asked.root, "--answer", "always")
    copy = asked
    if elsewhere == "in another folder":
        copy = Pilot(shutil.copytree(asked.root, tmp_path / "copy"), model)
    else:
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "another-user"))
    assert copy("resume", status=3).question["detail"] == COMMAND
    assert not has_run(copy)
    assert COMMAND not in "".join(file.read_text() for file in tmp_path.glob("another-user/pilot/grants/*"))


def test_a_copied_record_does_not_bring_the_plans_commands_with_it(built, model, tmp_path):
    copy = Pilot(shutil.copytree(built.root, tmp_path / "copy"), model)
    copy("undo", "--yes")
    model.say(say.built(calc.MULTIPLY)[:2])
    assert copy("resume", status=3).question["detail"] == "python3 calc.py"
    model.say(say.review())
    copy.answer("once")
    copy.put({"mine.txt": "This has the checks run again.\n"})
    second = Pilot(shutil.copytree(copy.root, tmp_path / "second"), model)
    ran = copy.answer("approve", status=None)
    assert "check" in ran.steps
    assert "Run this command?" not in ran.out
    assert second.answer("approve").question["detail"] == "python3 calc.py"


def test_a_forged_permission_is_not_believed(asked):
    asked.query("""UPDATE effects SET result = '[true,""]' WHERE kind = 'permission' AND result LIKE '[false%'""")
    asked.query("DELETE FROM effects WHERE NOT finished")
    assert asked("resume", status=3).question["detail"] == COMMAND
    assert not has_run(asked)


def test_a_forged_question_cannot_turn_a_no_into_a_yes(asked):
    [(stored,)] = asked.query("SELECT request FROM effects WHERE NOT finished")
    forged = json.loads(stored) | {"options": [{"id": "once", "label": "decline"}]}
    asked.query("UPDATE effects SET request = ? WHERE NOT finished", json.dumps(forged))
    assert "your answer was not used" in asked.answer("decline").notes
    assert not has_run(asked)


@pytest.mark.parametrize("in_between", [False, True])
def test_a_command_that_a_kill_cut_short_is_not_run_again_silently(asked, model, in_between):
    kill_at(asked, ("develop", "record", "command begun"), "resume", "-C", asked.root, "--answer", "once")
    if in_between:
        asked.put({"mine.txt": "This closes the step.\n"})
        asked("mark", "later")
        model.say(say.developer(say.call("run_command", command=COMMAND)))
    assert "was interrupted" in asked("resume", status=3).question["text"]
    model.say(say.built(calc.MULTIPLY))
    asked("resume", "--yes")
    assert "was interrupted" in model.prompts("Developer")[-1]
    assert not has_run(asked)


def test_a_link_in_the_records_folder_is_not_followed(adopted, tmp_path):
    (adopted.root / ".pilot" / "backups").symlink_to(tmp_path)
    assert "symbolic link" in adopted("rewind", "start", "--yes", status=2).event("error")["message"]
