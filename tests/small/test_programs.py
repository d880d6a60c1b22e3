import subprocess
import sys

import pytest

from pilot.agents.small.scaffold import program_around
from pilot.base.errors import Refused
from pilot.schema.examples import CommandRun


def run(code, *args):
    program = program_around(code, [CommandRun(args=args, match="exact", output="")], "")
    return subprocess.check_output([sys.executable, "-c", program, *args], text=True, stdin=subprocess.DEVNULL).strip()


def test_the_outermost_function_is_called_and_trial_calls_are_dropped():
    code = "RATE = 3\n\ndef inner(n):\n    return n * RATE\n\ndef outer(n):\n    return inner(n) + 1\n"
    assert run(f"{code}\nn = input()\nprint(outer(n))\n", "2") == "7"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("re.sub('-', '', text)", "20200301"),
        ("Counter(text)['0']", "4"),
        ("datetime.strptime(text, '%Y-%m-%d').month", "3"),
        ("datetime.date.fromisoformat(text).month", "3"),
    ],
)
def test_forgotten_imports_are_added(expression, expected):
    assert run(f"def solve(text):\n    return {expression}\n", "2020-03-01") == expected


def test_a_dependency_is_refused():
    with pytest.raises(Refused, match="needs numpy"):
        run("def solve(text):\n    import numpy\n    return text\n", "a")
