"""The build that these tests look at: a dropped hunk, a failed fix, markup in every text, and a rewind."""

from tests.cli import growing as team
from tests.support import calculator as calc
from tests.support import replies as say

MARKUP = "<img src=x onerror=alert(1)></textarea><b>'\""
ODD_NAME = '<i>notes & "more" #1.txt'


def ruling(verdict, reason):
    return team.calls("Hunk Reviewer", "rule_on_hunks", verdicts=[{"hunk": 1, "verdict": verdict, "reason": reason}])


def build(pilot, model):
    model.say(calc.three_tasks_planned((f"Whole numbers only? {MARKUP}", "Yes", "No")))
    writes = (
        say.write("calc.py", calc.WRONG),
        say.write(ODD_NAME, f"{MARKUP}\nПривет, 100%_\n"),
        say.write("junk.py", "x = 1\n"),
    )
    model.say(say.develops(*writes, summary=MARKUP))
    model.say(say.hunks(f"apply: {MARKUP}", "apply: It is the calculator.", "drop: Nothing needs it."))
    model.say(say.diagnosis("It subtracts.", "Multiply", "Add", "Negate"), say.fix("calc.py", "a - b", "a * b"))
    model.say(say.fix("calc.py", "a - b", "a + b"), ruling("apply", "It mends the sum."), team.assesses())
    model.say(say.built(calc.SUBTRACT), say.built(calc.MULTIPLY))
    pilot.new("--yes")
    pilot("rewind", "task-3", "--yes")
