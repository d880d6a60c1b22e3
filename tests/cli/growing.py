"""An app that later requests change, and the team's decisions as real tool calls."""

import shutil

import pytest

from tests.support import replies as say
from tests.support.scripted import Reply

DESCRIPTION = "A greeter. It greets whoever is named."
APP = """import sys


def greet(name):
    return f"Hello, {name}"


if __name__ == "__main__":
    print(greet(*sys.argv[1:]))
"""
TESTS = """import unittest

from greet import greet


class Greeting(unittest.TestCase):
    def test_nobody(self):
        self.assertEqual(greet(""), "Hello, ")
"""
FILES = {"greet.py": APP, "test_greet.py": TESTS, ".gitignore": "__pycache__/\n"}
STACK = {"language": "Python", "run": "python3 greet.py", "test": "python3 -m unittest"}

# A request that contradicts the test above.
STRANGERS = "Without a name, greet a stranger."
GREETS_STRANGERS = say.edit("greet.py", "{name}", "{name or 'stranger'}")
TEST_FOLLOWS = say.edit("test_greet.py", '"Hello, "', '"Hello, stranger"')

_built = []


def calls(role, tool, /, **arguments):
    return Reply(role, calls=[say.call(tool, **arguments)])


def specifies(*requirements, **fields):
    """Each requirement is its id and the sentences that it points at, or all of its fields."""
    listed = [each if isinstance(each, dict) else {"id": each[0], "sentences": each[1]} for each in requirements]
    return calls("Spec Writer", "write_spec", requirements=listed, **fields)


def plans(*tasks, **fields):
    return calls("Architect", "write_plan", tasks=tasks, **fields)


def no_faults():
    return calls("Hunk Reviewer", "rule_on_hunks", verdicts=[])


def assesses(*objections, **fields):
    return calls("Task Reviewer", "assess_task", assessment="It does the task.", objections=objections, **fields)


def builds(*edits, **assessment):
    return [say.develops(*edits), no_faults(), assesses(**assessment)]


def small_change():
    return calls("Spec Writer", "sort_requests", requests=[{"sentences": "1", "kind": "change", "replans": False}])


def asks(role, question, *options):
    return calls(role, "ask_user", questions=[{"question": question, "options": options}])


def is_blocked(role, why="The disk is full."):
    return calls(role, "say_blocked", why=why)


def first_version(*examples, **spec):
    examples = examples or [say.example("R1", "Ann", "Hello, Ann")]
    ids = " ".join(f"C{number}" for number in range(1, len(examples) + 1))
    return [
        specifies(("R1", "2"), name="Greeter", summary="Greets.", examples=examples, **spec),
        plans(say.task("Greet", "R1", ids), stack=STACK),
        builds(say.write("greet.py", APP), say.write("test_greet.py", TESTS)),
    ]


def word_for(word):
    """The app learns a word that it answers in capitals."""
    return say.edit(
        "greet.py",
        "def greet(name):\n",
        f'def greet(name):\n    if name == "{word}":\n        return "{word.upper()}"\n',
    )


def example_of(word, requirement):
    return say.example(requirement, word, word.upper())


@pytest.fixture
def greeter(pilot, model, tmp_path_factory):
    """Built by Pilot from sentences 1 and 2, with R1 and C1. It is built once, and copied for each test."""
    if not _built:
        model.say(first_version())
        pilot.new("--yes", description=DESCRIPTION)
        model.requests.clear()
        _built.append(shutil.move(pilot.root, tmp_path_factory.mktemp("greeter")))
    shutil.copytree(_built[0], pilot.root, symlinks=True)
    return pilot


@pytest.fixture
def users_greeter(pilot):
    """The same files, written by the user."""
    pilot.existing(FILES)
    pilot("init")
    return pilot
