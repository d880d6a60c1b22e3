"""Typing to a build while it works, through a pseudo-terminal."""

import re
import signal
import threading
from dataclasses import replace

import pytest

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.screen import ENTER, Screen
from tests.support.scripted import Reply

WRITE = say.write("calc.py", calc.CALC)
TIDY = say.edit("prices.py", "amount * 2", "2 * amount")
CORRECTION = "Call the table OPERATIONS."
LINE, ESCAPE, CTRL_C = "> Type to steer", "\x1b", "\x03"


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


def held(reply, released, text="Let me **think**"):
    """It stops in mid-stream until it is released."""
    return replace(reply, text=text, midway=lambda: released.wait(90))


def building(pilot):
    return Screen("new", calc.DESCRIPTION, "--dir", pilot.root, "--yes")


def send(screen, pilot, text):
    screen.see(LINE)
    screen.process.send(text + ENTER)
    screen.until(lambda: pilot.query("SELECT 1 FROM inbox WHERE kind = 'message'"))


def test_a_correction_typed_in_mid_stream_is_in_the_next_request(pilot, model, released):
    model.say(calc.one_task_planned(), held(say.developer(WRITE), released), say.develops(), say.hunks(1))
    model.say(say.requests(f"change: {CORRECTION}"), say.review())
    screen = building(pilot)
    screen.see("  Let me think\n")
    send(screen, pilot, CORRECTION)
    screen.see(f"for the next turn: {CORRECTION}")
    released.set()
    assert screen.end() == 0
    assert [prompt.count(CORRECTION) for prompt in model.prompts("Developer")] == [0, 1]
    assert f"The user added: {CORRECTION}" in model.prompts("Task Reviewer")[0]
    assert f"You: {CORRECTION}" in screen.text
    assert LINE not in screen.text
    assert f"You: {CORRECTION}" in pilot.text("replay").out
    assert [(each.text, each.status) for each in pilot.state().requests] == [(CORRECTION, "handled")]


@pytest.mark.parametrize("was_heard", [False, True], ids=["before it is heard", "after it is heard"])
def test_after_a_kill_a_correction_is_neither_lost_nor_applied_twice(pilot, model, released, was_heard):
    second = threading.Event()
    model.say(calc.one_task_planned(), held(say.developer(WRITE), released))
    screen = building(pilot)
    screen.see("Let me think")
    send(screen, pilot, CORRECTION)
    if was_heard:
        model.say(held(say.develops(), second, "Renaming it"))
        released.set()
        screen.see("Renaming it")
    screen.process.kill(signal.SIGKILL)
    screen.end()
    second.set()
    model.say(say.develops(*[] if was_heard else [WRITE]), say.hunks(1))
    model.say(say.requests(f"change: {CORRECTION}"), say.review())
    resumed = pilot.text("resume", "--yes").out
    assert resumed.startswith("Developer: writing code")
    assert model.prompts("Developer")[-1].count(CORRECTION) == 1
    assert len(pilot.state().requests) == 1
    assert pilot.text("replay").out.count(f"You: {CORRECTION}") == 1


def test_esc_stops_the_call_and_asks_what_to_do(pilot, model, released):
    _, spec, plan = calc.one_task_planned()
    model.say(held(spec, released), spec, plan, say.developer(WRITE), held(say.develops(), released, "Hm"))
    model.say(held(say.develops(), released, "Again"))
    screen = building(pilot)
    screen.see("Let me think")
    screen.process.send(ESCAPE)
    screen.choose("Say what to do")
    screen.type("What should it do?", "Whole numbers only.")
    screen.see("  Hm\n")
    assert "[2] Whole numbers only." in model.prompts("Spec Writer")[1]
    screen.process.send("half a thou" + ESCAPE)
    screen.choose("Go on")
    assert "  half a thou" in screen.text
    screen.see("  Again\n")
    screen.process.send(ESCAPE)
    screen.choose("Stop for now")
    assert screen.end() == 3
    model.say(say.develops(), say.hunks(1), say.review())
    pilot("resume", "--yes")
    assert pilot.read("calc.py") == calc.CALC


def test_ctrl_c_in_a_chat_ends_the_turn_and_sigterm_the_chat(pilot, model, released):
    pilot.existing(shop.FILES)
    model.say(say.developer(TIDY), held(Reply("Developer"), released), Reply("Developer", "Use `tax`, or <b>."))
    model.say(held(Reply("Developer"), released, "Once more"))
    screen = Screen("chat", "Swap the factors", "-C", pilot.root)
    screen.see("Let me think")
    screen.process.send(CTRL_C)
    screen.see("None of its edits are kept")
    screen.type("you>", "never mind" + CTRL_C + "Which function?")
    screen.see("  Use tax, or <b>.")
    assert model.prompts()[-1].endswith("“Swap the factors”. None of its edits are kept.)\nWhich function?")
    screen.type("you>", "And?")
    screen.see("Once more")
    screen.process.kill(signal.SIGTERM)
    assert (screen.end(), pilot.read("prices.py")) == (130, shop.PRICES)


def test_tab_completes_an_attachment_and_a_command_waits_for_the_prompt(pilot, model, released):
    pilot.existing(shop.FILES | {"docs/old notes/wishes.txt": "Round half up.\n"})
    model.say(held(Reply("Developer"), released), Reply("Developer", "Read."))
    screen = Screen("chat", "Hello", "-C", pilot.root)
    screen.see(LINE)
    screen.process.send("/cost" + ENTER)
    screen.see("Commands work at the prompt")
    released.set()
    screen.type("you> /cost", "")
    screen.see("This chat: 1 call")
    screen.until(lambda: screen.text.endswith("you>"))
    screen.process.send("See @wishes\t")
    screen.type(r"See @docs/old\ notes/wishes.txt", "")
    screen.see("Attached docs/old notes/wishes.txt (1 line)")
    screen.type("you>", "/exit")
    assert screen.end() == 0


def test_a_long_check_shows_its_time_and_its_latest_line_without_secrets(pilot):
    pilot.existing({"slow.sh": "cat key.txt\nsleep 600\n", "key.txt": "12 of 40 with Zq8rT2mV9xK4pL7w\n"})
    pilot.put({".env": "TOKEN=Zq8rT2mV9xK4pL7w\n"})
    screen = Screen("fix", "--check", "sh slow.sh", "-C", pilot.root)
    screen.until(lambda: re.search(r"  sh slow.sh 0:\d\d\n  12 of 40 with \[\[REDACTED:TOKEN]]\n", screen.text))
    screen.process.send(CTRL_C)
    assert screen.end() == 130
