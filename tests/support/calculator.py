"""A small app that many tests build: one task adds, and two more subtract and multiply."""

from tests.support import replies as say

DESCRIPTION = "A calculator: add 2 3 prints 5."
CALC = """import sys

OPERATIONS = {
    "add": lambda a, b: a + b,
}

name, a, b = sys.argv[1:]
print(OPERATIONS[name](int(a), int(b)))
"""
WRONG = CALC.replace("a + b", "a - b")
SUBTRACT = say.edit("calc.py", "}\n", '    "sub": lambda a, b: a - b,\n}\n')
MULTIPLY = say.edit("calc.py", "}\n", '    "mul": lambda a, b: a * b,\n}\n')
ADDING = say.example("R1", "add 2 3", "5", from_user=True)
LANGUAGE = say.choice("Language", "Python", "JavaScript")


def one_task_planned(**stack):
    plan = say.plan(say.task("Add numbers", "R1", "C1", "calc.py"), decisions=[LANGUAGE], **stack)
    return [say.questions(), say.spec(["It adds."], ADDING), plan]


def one_task(**stack):
    return [one_task_planned(**stack), say.built(say.write("calc.py", CALC))]


def three_tasks_planned(*questions, **stack):
    examples = [ADDING, say.example("R2", "sub 7 4", "3"), say.example("R3", "mul 6 7", "42")]
    tasks = [
        say.task("Add numbers", "R1", "C1", "calc.py"),
        say.task("Subtract numbers", "R2", "C2", "calc.py", needs=[1]),
        say.task("Multiply numbers", "R3", "C3", "calc.py", needs=[1]),
    ]
    spec = say.spec(["It adds.", "It subtracts.", "It multiplies."], *examples)
    return [say.questions(*questions), spec, say.plan(*tasks, decisions=[LANGUAGE], **stack)]


def three_tasks(*questions, **stack):
    work = [say.built(say.write("calc.py", CALC)), say.built(SUBTRACT), say.built(MULTIPLY)]
    return [three_tasks_planned(*questions, **stack), work]
