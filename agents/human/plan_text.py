"""The plan as text that the human edits."""

import re

from pilot.base.errors import UsageError
from pilot.base.templates import render
from pilot.context.context import Context
from pilot.schema.plan import Plan, Task
from pilot.schema.questions import Question


def edited_plan(plan: Plan, context: Context) -> Plan:
    text = render("documents/plan", plan=plan) + "\n"
    text = context.ask(Question(kind="text", text="Edit the plan.", draft=text)).text
    try:
        return _read_plan(text, plan)
    except UsageError as error:
        context.note(f"{error} The plan is unchanged; your text is on record in step {context.step}.", warning=True)
        return plan


def _read_plan(text: str, plan: Plan) -> Plan:
    head, *sections = re.split(r"^## *", re.sub(r"(?s)<!--.*?-->", "", text), flags=re.MULTILINE)
    commands = {name: value.strip() for name, value in re.findall(r"^(install|run|test):(.*)$", head, re.MULTILINE)}
    known = {str(task.id): task for task in plan.tasks}
    last_id = max(task.id for task in plan.tasks) if plan.tasks else 0
    tasks: list[Task] = []
    for section in sections:
        heading, _, details = section.partition("\n")
        numbered = re.fullmatch(r"(?:\[(\d+)\])?\s*(.*?)\s*", heading)
        if not numbered or not numbered[2]:
            raise UsageError("A task has no title.")
        task = known.pop(numbered[1], None) or Task(id=(last_id := last_id + 1), title="")
        tasks.append(task.but(title=numbered[2], details=details.strip()))
    if not tasks:
        raise UsageError("No task is left: each starts with a line like `## Add a search`.")
    # The examples of a dropped task get no other: they never run, and their requirements are listed as unverified.
    return plan.but(stack=plan.stack.but(**commands), tasks=tasks, assigned=_reassigned(plan, tasks))


def _reassigned(plan: Plan, tasks: list[Task]) -> dict[str, int]:
    kept = {task.id for task in tasks}
    return {check: task for check, task in plan.assigned.items() if task in kept}
