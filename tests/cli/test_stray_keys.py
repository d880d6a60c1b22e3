"""Only an answer given to a question on show counts, and a question shows what it is about."""

import threading

import pytest

from tests.support import calculator as calc
from tests.support import replies as say
from tests.support import shop
from tests.support.screen import ENTER, Screen
from tests.support.scripted import Reply

DISCOUNT = say.write("discount.py", "RATE = 1\n")
MENU = "» Approve and commit"
HELD = "Nothing is chosen yet"


def typed_during(reply, model, keys, *words):
    """Starts Pilot, and presses these keys while the model is at work on `reply`."""
    asked, typed = threading.Event(), threading.Event()
    reply.during(lambda: (asked.set(), typed.wait(90)))
    screen = Screen(*words)
    assert asked.wait(90)
    screen.see("> Type to steer")
    screen.process.send(keys)
    screen.until(lambda: not keys or "> Type to steer" not in screen.text)
    typed.set()
    return screen


@pytest.fixture
def changing(pilot, model, monkeypatch):
    """A change that waits at its first question."""
    pilot.existing(shop.FILES)
    pilot("init")
    model.say(say.requests("change: Add a discount"))
    pilot("change", "Add a discount", status=3)
    pilot("answer", "approve")
    return pilot


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("wait, do not commix\x7ft", " it just yet\r", "Set aside: wait, do not commit it just yet"),
        ("wait", "\r", "  wait"),
        ("", "no\r", "Set aside: no"),
    ],
    ids=["straddling", "only its Enter after", "words in a menu"],
)
def test_words_never_approve_a_commit(changing, model, before, after, shown):
    model.say(replies := say.built(DISCOUNT))
    screen = typed_during(replies[-1], model, before, "resume", "-C", changing.root)
    screen.see(MENU)
    screen.process.send(after)
    screen.see(HELD)
    screen.choose("Stop for now")
    assert (screen.end(), changing.subjects()) == (3, ["Theirs"])
    assert shown in screen.text.splitlines()


def test_keys_approve_no_command_and_neither_do_those_that_the_last_menu_read(changing, model):
    first, second = (say.developer(say.call("run_command", command=f"touch {name}")) for name in ("one", "two"))
    model.say(first, second)
    screen = typed_during(first, model, "hold on", "resume", "-C", changing.root)
    screen.see("» Run it once")
    screen.process.send(ENTER)
    screen.see(HELD)
    assert "touch one" in screen.text
    assert "$ touch one" not in screen.text
    screen.process.send(ENTER + "and\r")
    screen.until(lambda: "touch two" in screen.text and "» Run it once" in screen.text)
    screen.process.sendintr()
    assert screen.end() == 130
    assert "$ touch one" in screen.text
    assert "$ touch two" not in screen.text
    assert changing.query("SELECT body ->> 'text' FROM inbox WHERE kind = 'message'") == [("and",)]


def test_a_message_begun_while_the_model_works_goes_on_at_the_chats_prompt(pilot, model):
    pilot.existing(shop.FILES)
    model.say(first := Reply("Developer", "First answer."), Reply("Developer", "Second answer."))
    screen = typed_during(first, model, "and wh", "chat", "Hello", "-C", pilot.root)
    screen.type("you> and wh", "y not")
    screen.see("Second answer.")
    screen.type("you>", "/exit")
    assert screen.end() == 0
    assert model.requests[-1]["messages"][-1]["content"] == "and why not"


def test_half_of_a_secret_is_neither_stored_nor_shown(pilot, model):
    model.say(calc.one_task_planned(secrets=["API_KEY"]), say.built(say.write("calc.py", calc.CALC)))
    pilot.new(status=3)
    pilot.answer("approve")
    screen = Screen("resume", "-C", pilot.root)
    screen.see("» Approve the plan")
    screen.process.send(ENTER + "hidden-")
    screen.type("nothing to skip.", "value-123")
    screen.see("Enter it again")
    screen.type("nothing to skip.", "hidden-value-123")
    screen.choose("Stop for now")
    assert (screen.end(), pilot.read(".env")) == (3, "API_KEY=hidden-value-123\n")
    assert b"hidden-" not in screen.raw


def test_the_echo_of_an_answer_shows_what_was_asked_about(changing, model):
    commands = [say.call("run_command", command=each) for each in ("echo one", "echo two\necho three")]
    model.say(say.developer(*commands), say.built(DISCOUNT))
    for shown in (changing.text("resume", "--yes").out, changing.text("replay").out):
        assert "Run this command? echo one → Run it once\n" in shown
        assert "Run this command? → Run it once\n  echo two\n  echo three\n" in shown
