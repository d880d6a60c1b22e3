"""The spec fits one screen. Its examples are a choice away, and its assumptions can be struck out."""

from tests.support import replies as say
from tests.support.screen import Screen

DESCRIPTION = " ".join(
    f"It does thing {number}, and it does so in a long sentence{' again' * 20}." for number in range(30)
)
ASSUMED = ["It starts with sample data.", "It asks before it deletes.", "Only members may read."]


def long_spec():
    stated = [{"id": f"R{number}", "sentences": str(number)} for number in range(1, 31)]
    assumed = [{"id": f"R{number}", "text": text} for number, text in enumerate(ASSUMED, 31)]
    examples = [say.scripted(f"R{number}", f"GET /things/{number} -> 200") for number in range(1, 31)]
    examples += [
        say.scripted("R31", "GET /samples -> 200"),
        say.scripted("R1 R31", "GET /both -> 200"),
        say.scripted("R33", "GET /private -> 401"),
    ]
    return say.decision(
        "Spec Writer", name="Things", requirements=[*stated, *assumed], examples=examples, interface="A route.\n" * 20
    )


def test_one_screen_then_the_examples_then_striking_out(pilot, model):
    model.say(long_spec())
    out = pilot.bare("new", DESCRIPTION, "--dir", pilot.root, status=3).out
    screen = out[out.index("Spec: ") :]
    assert len(screen.splitlines()) <= 32
    assert all(text in screen for text in (*ASSUMED, "See the 33 examples", "22 more"))
    assert "GET /things/30" not in screen
    shown = pilot.text("resume", "--answer", "examples", status=3).out
    assert all(text in shown for text in ("GET /things/30", "A route.", "Is this what you want?"))

    question = pilot.answer("strike").question
    assert (question["kind"], [each["label"] for each in question["options"]]) == ("many", ASSUMED)
    assert pilot.answer("none").question["text"] == "Is this what you want?"
    model.say(say.decision("Spec Writer", requirements=[]))
    spec = pilot.answer("strike", "r31, R32").event("spec")
    assert [each["text"] for each in spec["spec"]["requirements"] if each["assumed"]] == ASSUMED[2:]
    assert {each["id"]: each["requirements"] for each in spec["checks"][30:]} == {"C32": ["R1"], "C33": ["R33"]}
    assert f"I do not want these, so leave out every trace of them:\n- {ASSUMED[0]}" in pilot.state().words[-1]


def test_striking_out_in_a_terminal_shows_each_assumption_whole(pilot, model):
    words = [f"w{number}" for number in range(60)]
    requirements = [{"id": "R1", "sentences": "1"}, {"id": "R2", "text": " ".join(words)}]
    model.say(say.decision("Spec Writer", requirements=requirements), say.decision("Spec Writer", requirements=[]))
    screen = Screen("new", "A tool.", "--dir", pilot.root)
    screen.choose("Strike out")
    screen.until(lambda: "w59" in screen.text.partition("do you not want?")[2])
    assert screen.text.partition("○")[2].split() == words
    screen.process.send(" ")
    screen.see("●")
    screen.process.send("\r")
    screen.choose("Stop for now")
    assert screen.end() == 3
    assert [each.id for each in pilot.state().spec_change.spec.requirements] == ["R1"]
