"""The real screens, through a pseudo-terminal of 80 columns."""

import os
import subprocess
import threading

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.driver import COMMAND
from tests.support.screen import ENTER, UP, Screen
from tests.support.scripted import Reply


def test_a_build_from_first_question_to_commit(pilot, model, tmp_path):
    editor = tmp_path / "editor"
    editor.write_text("#!/bin/sh\nsed -i.old 's/Add numbers$/Sum numbers/' \"$1\"\n")
    editor.chmod(0o755)
    _, spec, plan = calc.one_task_planned(secrets=["API_KEY"])
    model.say(
        say.questions(("Whole numbers only?", "Yes", "No")), spec, plan, say.built(say.write("calc.py", calc.CALC))
    )
    model.say(say.interview(("What did it print?", "The sum", "An error")))
    screen = Screen("new", "--dir", pilot.root, EDITOR=str(editor), VISUAL="")
    screen.type("What should the app do?", calc.DESCRIPTION)
    screen.choose("Something else")
    screen.type("In your words:", "Halves too")
    screen.choose("Approve the spec")
    screen.choose("Edit the tasks")
    screen.see("1. Sum numbers")
    screen.choose("Approve the plan")
    screen.type("nothing to skip.", "hidden-value-123")
    screen.choose("See the diff")
    screen.see('+    "add": lambda')
    screen.choose("Run the app")
    screen.type("python3 calc.py", "add 40 2")
    screen.see("\n42\n")
    screen.choose("The sum")
    screen.choose("Review hunk by hunk")
    screen.see(",?]?")
    screen.process.send("?" + ENTER)
    screen.see("q - Drop this and all that remain")
    for number in range(1, 4):
        screen.until(lambda number=number: f"({number}/3)" in screen.text and screen.text.endswith(",?]?"))
        screen.process.send("y" + ENTER)
    screen.choose("Approve and commit")
    assert screen.end() == 0
    assert b"hidden-value" not in screen.raw
    assert b"Developer: writing code" in screen.raw.replace(b"\x1b[0m\x1b[2m", b"")
    assert "Halves too" in model.prompts("Developer")[0]
    assert pilot.subjects() == ["Sum numbers"]


def test_ctrl_c_stops_cleanly_and_says_how_to_resume(pilot, model):
    asked, released = threading.Event(), threading.Event()
    model.say(say.questions().during(lambda: (asked.set(), released.wait(90))))
    screen = Screen("new", calc.DESCRIPTION, "--dir", pilot.root, NO_COLOR="1")
    screen.see("Spec Writer: reading the request  0:")
    assert asked.wait(90)
    screen.process.sendintr()
    assert screen.end() == 130
    released.set()
    assert screen.text.endswith("Interrupted. Nothing is lost. To go on: pilot resume -C app")
    assert b"\x1b[36m" not in screen.raw
    model.say(calc.one_task())
    pilot("resume", "--yes")


def test_chat_has_history_and_lines(pilot, model):
    pilot.existing(shop.FILES)
    model.say(Reply("Developer", "First answer."), Reply("Developer", "Second answer."))
    screen = Screen("chat", "-C", pilot.root)
    screen.type("you>", "one\x1b\rtwo")
    screen.see("First answer.")
    screen.until(lambda: screen.text.endswith("you>"))
    screen.process.send(UP)
    screen.type("two", " three")
    screen.see("Second answer.")
    screen.type("you>", "/exit")
    assert screen.end() == 0
    assert model.requests[-1]["messages"][-1]["content"] == "one\ntwo three"


def test_with_no_model_a_key_can_be_entered(pilot, model, private_settings, monkeypatch):
    monkeypatch.delenv("PILOT_MODEL")
    monkeypatch.delenv("PILOT_BASE_URL")
    own_server = model.url.removesuffix("/v1")
    screen = Screen("new", "A tool", "--max-tokens", "1", OLLAMA_HOST=own_server, ANTHROPIC_BASE_URL=own_server)
    screen.see("GB")
    screen.choose("Enter an Anthropic key")
    screen.type("settings folder:", "sk-ant-typed-at-the-prompt")
    assert screen.end() == 1
    assert "cap of 1 tokens" in screen.text
    assert b"typed-at" not in screen.raw
    assert any(b"typed-at" in path.read_bytes() for path in private_settings.rglob("*") if path.is_file())


def test_a_console_that_is_not_utf_8(pilot, model):
    model.say(calc.one_task())
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    shown = subprocess.check_output([*COMMAND, "new", f"{calc.DESCRIPTION} Ça va", "--yes"], env=environment).decode(
        "ascii"
    )
    assert "+ add 2 3" in shown
    assert 'Commit "Add numbers"?' in shown


def test_bare_pilot_guides_and_the_shell_can_complete(pilot):
    assert "pilot new" in pilot.bare().out
    asked = {"_PILOT_COMPLETE": "complete_bash", "COMP_WORDS": "pilot rew", "COMP_CWORD": "1"}
    assert subprocess.run(COMMAND, env={**os.environ, **asked}, capture_output=True, text=True).stdout.split() == [
        "rewind"
    ]
