import pytest

from tests.support import small as say
from tests.support.small import DOUBLE, DOUBLER

SHAPES = '''def area(width, height):
    """The area of a rectangle."""
    return width + height


def perimeter(width, height):
    return 2 * (width + height)
'''
AREA = "def area(width, height):\n    return width * height\n"
TEST = """import unittest

from shapes import area, perimeter


class Shapes(unittest.TestCase):
    def test_area(self):
        self.assertEqual(area(2, 3), 6)

    def test_perimeter(self):
        self.assertEqual(perimeter(2, 3), 10)
"""
UNRELATED = "def area_code():\n    return 44\n"


@pytest.fixture(autouse=True)
def small_profile(private_settings, monkeypatch):
    monkeypatch.setenv("PILOT_PROFILE", "small")


@pytest.fixture
def doubler(pilot, model):
    model.say(say.built(DOUBLE))
    pilot.new("--yes", description=DOUBLER)
    return pilot.read("main.py")


def test_a_change_builds_on_the_file_and_keeps_the_earlier_example(pilot, model, doubler):
    model.say(say.code(doubler), say.built("def solve(number):\n    return abs(number) * 2\n"))
    ran = pilot("change", "Ignore the sign: -2 gives 4.", "--yes")
    assert "It changes nothing" in ran.notes
    assert doubler in model.prompts("You write")[1]
    assert [each["title"] for each in ran.event("review")["results"]] == ["21 → 42", "-2 → 4"]
    assert pilot.subjects() == ["Double a number", "Ignore the sign: -2 gives 4"]


def test_an_overturned_example_goes_only_with_consent(pilot, model, doubler):
    pilot("change", "Triple it instead: 2 gives 6.", status=3)
    model.say(say.built(doubler.replace("* 2", "* 3")))
    pilot.answer("approve", "obsolete", "approve", "withdraw", "approve", status=0)
    assert "21 → 42" not in pilot.read("SPEC.md")
    assert "* 3" in pilot.git("show", "HEAD:main.py")


def test_examples_that_contradict_each_other_end_the_sampling(pilot, model, doubler):
    model.say(say.code(doubler.replace("* 2", "* 3")), say.opinions())
    ran = pilot("change", "Triple it instead: 21 gives 63.", "--yes", status=1)
    assert "C1 and C2 expect different results" in ran.question["text"]
    assert pilot.subjects() == ["Double a number"]


def test_an_example_given_at_review_becomes_a_check(pilot, model):
    model.say(say.built(DOUBLE))
    pilot.new(description=DOUBLER, status=3)
    pilot.answer("approve", "approve")
    model.say(say.built(pilot.read("main.py").replace("* 2", "* 3")))
    ran = pilot.answer("Triple it instead: 21 gives 63.", "approve")
    assert [each["title"] for each in ran.event("review")["results"]] == ["21 → 63"]
    pilot.answer("approve", status=0)
    assert "* 3" in pilot.git("show", "HEAD:main.py")


def test_fix_rewrites_what_the_failing_test_imports_and_keeps_the_rest(pilot, model):
    pilot.existing({"area_codes.py": UNRELATED, "shapes.py": SHAPES, "test_shapes.py": TEST})
    model.say(say.code(SHAPES), say.built(f"{AREA}\nprint(area(1, 2))\n"))
    pilot("fix", "--yes")
    shown, unseen = model.prompts("You write")
    assert SHAPES in shown
    assert "self.assertEqual(area(2, 3), 6)" in shown
    assert "The area of a rectangle." in unseen
    assert "return width + height" not in unseen
    assert pilot.read("shapes.py") == AREA + SHAPES[SHAPES.index("\n\ndef perimeter") :]
    assert pilot.git("status", "--porcelain") == " M shapes.py\n"


def test_in_a_large_file_only_one_function_is_shown_and_replaced(pilot, model):
    filler = "".join(f"\n\ndef unit_{n}():\n    return {n}\n" for n in range(100))
    pilot.existing({"shapes.py": SHAPES + filler, "test_shapes.py": TEST})
    model.say(say.built(AREA))
    pilot("fix", "--yes")
    assert "unit_" not in model.prompts("You write")[0]
    assert pilot.read("shapes.py").startswith(AREA)
    assert pilot.read("shapes.py").endswith(filler)


def test_fix_in_javascript_keeps_the_exports(pilot, model):
    source = "function twice(n) {\n  return n + 2;\n}\n\nmodule.exports = { twice };\n"
    test = "const { twice } = require('./twice');\nrequire('node:test')('twice', () => {\n"
    test += "  require('node:assert').equal(twice(3), 6);\n});\n"
    pilot.existing({"package.json": '{"scripts": {"test": "node --test"}}', "twice.js": source, "twice.test.js": test})
    model.say(say.built("function twice(n) {\n  return n * 2;\n}\n"))
    pilot("fix", "--yes")
    assert pilot.read("twice.js") == source.replace("+ 2", "* 2")


def test_a_fix_that_fails_leaves_the_files_as_they_were(pilot, model):
    pilot.existing({"shapes.py": SHAPES, "test_shapes.py": TEST})
    before = pilot.files()
    model.say(say.code("def test_area():\n    pass\n"), say.code(AREA.replace("*", "-")))
    ran = pilot("fix", "--yes", "--attempts", "2", status=1)
    assert "Not fixed" in ran.event("done")["summary"]
    assert pilot.files() == before
