import subprocess
import sys

import pytest

from pilot.llm.local import embedded
from tests.support import small as say
from tests.support.scripted import Reply
from tests.support.small import DOUBLE, DOUBLER, TRIPLE


@pytest.fixture(autouse=True)
def small_profile(private_settings, monkeypatch):
    monkeypatch.setenv("PILOT_PROFILE", "small")


def output(pilot, *args, stdin=""):
    command = [sys.executable, "main.py", *args]
    return subprocess.check_output(command, cwd=pilot.root, input=stdin, text=True).strip()


def test_the_users_sentences_become_the_spec_and_a_function_becomes_a_program(pilot, model):
    model.say(say.built(f"{DOUBLE}\nnumber = int(input('Number? '))\nprint('Twice:', solve(number))\n"))
    ran = pilot.new("--yes", description=DOUBLER)
    assert pilot.subjects() == ["Double a number"]
    assert "**R1** Double a number.\n- **R2** For example, `double 21` prints `42`." in pilot.read("SPEC.md")
    assert (output(pilot, "4"), output(pilot, "1.5")) == ("8", "3.0")
    assert "Advisory only (doubtful)" in ran.event("review")["assessment"]
    assert "beyond" not in ran.notes


@pytest.mark.parametrize(
    ("description", "function", "args", "stdin", "expected"),
    [
        ("Add its arguments: 1 2 gives 3.", "def add(numbers):\n    return sum(numbers)\n", ["1", "2", "4"], "", "7"),
        ("Halve to two decimals: 1 gives 0.50.", "def half(n):\n    return n / 2\n", ["8"], "", "4.00"),
        ("Count its arguments: 4 5 gives 2.", "def count(every):\n    return len(every)\n", ["1", "2", "4"], "", "3"),
        ("A whole root: 9 gives 3.", "def root(n):\n    print(math.isqrt(n))\n", ["17"], "", "4"),
        ('Shout standard input: "ab" gives "AB".', "def shout(text):\n    return text.upper()\n", [], "x\ny\n", "X\nY"),
        (
            "Check a code: `abc` prints `no`.",
            "def ok(t):\n    return 'yes' if t == 'zz' else 'no'\n",
            ["zz"],
            "",
            "yes",
        ),
    ],
)
def test_input_and_output_follow_the_example(pilot, model, description, function, args, stdin, expected):
    model.say(say.built(function))
    pilot.new("--yes", description=description)
    assert output(pilot, *args, stdin=stdin) == expected


def test_failed_samples_are_followed_by_different_prompts(pilot, model):
    model.say(
        say.code(TRIPLE), say.opinions(), say.code("def solve(:\n    pass\n"), Reply("You write", "def", stop="length")
    )
    model.say(say.built("import sys\nprint(int(sys.argv[1]) * 2)\n"))
    pilot.new("--yes", description=DOUBLER)
    prompts = model.prompts("You write")
    assert len(set(prompts)) == 4
    assert not any("* 3" in each for each in prompts)
    assert pilot.query("SELECT outcome FROM alternatives") == [("dropped",), ("dropped",), ("cured",)]
    assert output(pilot, "5") == "10"


@pytest.mark.parametrize(
    "parrot",
    [
        "def solve(number):\n    return 42\n",
        "def solve(number):\n    return 6 * 7\n",
        "def solve(number):\n    assert number % 3 == 0\n    return 42\n",
        "def solve(number):\n    if number == 21:\n        return 42\n    return number\n",
    ],
)
def test_reciting_the_expected_output_is_not_working(pilot, model, monkeypatch, parrot):
    monkeypatch.setenv("PILOT_FIX_ATTEMPTS", "1")
    model.say(say.code(parrot), say.code(parrot))
    ran = pilot.new("--yes", description=DOUBLER, status=1)
    assert "recites the example's output" in ran.notes
    assert "main.py" not in pilot.files()
    assert pilot.subjects() == []


def test_a_failed_build_commits_nothing_and_goes_on_with_a_hint(pilot, model, monkeypatch):
    monkeypatch.setenv("PILOT_FIX_ATTEMPTS", "1")
    model.say(say.code(TRIPLE), say.opinions(), say.code(TRIPLE))
    ran = pilot.new("--yes", description=DOUBLER, status=1)
    assert "1 attempt did not make the checks pass" in ran.question["text"]
    assert pilot.subjects() == []
    model.say(say.built(DOUBLE))
    ran = pilot("resume", "--answer", "Multiply by two, so 3 gives 6.", "--yes")
    assert "Multiply by two" in model.prompts("You write")[-1]
    assert [each["title"] for each in ran.event("review")["results"]] == ["21 → 42", "3 → 6"]
    assert pilot.subjects() == ["Double a number"]


def test_without_an_example_pilot_asks_for_one_before_any_call(pilot, model):
    ran = pilot.new("--yes", description="Double a number.", status=1)
    assert "no example" in ran.question["text"]
    assert "no example" in pilot("resume", "--answer", "Just do it", "--yes", status=1).question["text"]
    assert model.requests == []
    model.say(say.built(DOUBLE))
    pilot("resume", "--answer", "21 gives 42", "--yes")
    assert "21 → 42" in pilot.read("SPEC.md")


def test_a_users_check_stands_in_for_an_example(pilot, model):
    model.say(say.built("import sys\nprint(int(sys.argv[1]) * 2)\n"))
    pilot.new("--yes", "--check", "python3 main.py 2 | grep -x 4", description="Double a number.")
    assert pilot.subjects() == ["Double a number"]


LOOSE = "Work out pay. For example, 3 hours at a rate of 20 come to 60."


def test_a_loose_example_is_picked_out_by_the_model(pilot, model):
    model.say(say.picked("3", "20", output="60"), say.built("def pay(hours, rate):\n    return hours * rate\n"))
    pilot.new("--yes", description=LOOSE)
    assert output(pilot, "2", "5") == "10"


@pytest.mark.parametrize("parts", [("3", "20", "600"), ("3", "60"), ("60", "20", "3"), ("hours", "20", "60")])
def test_an_example_that_is_not_the_users_is_refused(pilot, model, parts):
    model.say(say.picked(*parts[:-1], output=parts[-1]))
    assert "no example" in pilot.new("--yes", description=LOOSE, status=1).question["text"]


def test_a_request_beyond_a_small_model_is_warned_of_before_building(pilot, model):
    ran = pilot.new(description="A web app with a login. 1 gives 2.", status=3)
    assert "beyond a small model: it mentions “web app”" in ran.notes
    assert model.requests == []


def test_an_amendment_corrects_an_example(pilot, model):
    pilot.new(description=DOUBLER, status=3)
    ran = pilot.answer("No: 21 gives 42.0")
    assert [check["title"] for check in ran.event("spec")["checks"]] == ["21 → 42.0"]


@pytest.mark.real_model
@pytest.mark.skipif(not embedded.is_installed(), reason="needs the `local` extra")
def test_a_real_model_that_cannot_do_it_fails_and_commits_nothing(pilot, monkeypatch):
    monkeypatch.delenv("PILOT_BASE_URL")
    monkeypatch.delenv("PILOT_PROFILE")
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")
    monkeypatch.setenv("PILOT_FIX_ATTEMPTS", "1")
    # No program passes this check, whatever the model writes.
    flags = ["--yes", "--check", "exit 1", "--model", "local:HuggingFaceTB/SmolLM2-135M-Instruct"]
    ran = pilot.new(*flags, description=DOUBLER, status=1)
    assert "did not make the checks pass" in ran.question["text"]
    calls = ran.events("call")
    assert [each["agent"] for each in calls if "Reviewer" not in each["agent"]][:2] == ["Developer", "Debugger"]
    assert all(each["spent"]["output_tokens"] > 0 for each in calls)
    assert pilot.subjects() == []
