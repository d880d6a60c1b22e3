"""What a small model says, for scripts."""

from tests.support.replies import decision
from tests.support.scripted import Reply

DOUBLER = "Double a number. For example, `double 21` prints `42`."
DOUBLE = "def solve(number):\n    return number * 2\n"
TRIPLE = "def solve(number):\n    return number * 3\n"


def code(text):
    return Reply("You write", f"Here it is:\n```\n{text}```\nThat is all.")


def opinions(count=1):
    return [decision("You review", verdict="doubtful", reason="It may be wrong.")] * count


def picked(*inputs, output):
    return decision("You copy", inputs=inputs, output=output)


def built(text):
    """A sample that passes, and the opinions on its one hunk and on the task."""
    return [code(text), *opinions(2)]
