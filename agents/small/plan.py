"""A small model gets one task and one file, which Pilot names."""

import re

from pilot.checks.stack_detection import is_test_file, script_command
from pilot.context.context import Context
from pilot.schema.checks import Stack
from pilot.schema.plan import Decision, Plan, Task
from pilot.schema.state import State
from pilot.tools.draft import Draft

from .examples import headline

_SCRIPTS = {"Python": ("main.py", "python3"), "JavaScript": ("main.js", "node")}


def one_file_plan(state: State, context: Context) -> Plan:
    stack, specified = state.stack, state.with_spec_change()
    decisions: tuple[Decision, ...] = ()
    programs: tuple[str, ...] = ()
    path = main_file(state, context, state.wish)
    if not path:
        said = " ".join([state.wish, *(each.text for each in specified.spec.requirements)])
        language = "JavaScript" if re.search(r"(?i)\b(node\.?js|in node|javascript)\b", said) else "Python"
        language = next((each.answer for each in state.answers if each.answer in _SCRIPTS), language)
        path, program = _SCRIPTS[language]
        stack, programs = Stack(language=language, run=f"{program} {path}"), (program,)
        others = tuple(each for each in _SCRIPTS if each != language)
        why = "One file with no dependencies is what a small model can write."
        decisions = (Decision(topic="Language", chosen=language, why=why, others=others),)
    built = {each for task in state.tasks if task.status != "todo" for each in task.requirements}
    if state.job.kind != "new":
        built |= {each.id for each in state.spec.requirements}
    unbuilt = [each for each in specified.spec.requirements if each.id not in built]
    task = Task(
        id=state.next_task_id,
        title=headline(unbuilt[0].text if unbuilt else state.wish),
        details=" ".join(each.text for each in unbuilt) or state.wish,
        requirements=tuple(each.id for each in unbuilt),
        files=(path,),
    )
    assigned = {
        check.id: task.id for check in specified.live_checks if check.task is None and check.how.kind != "shell"
    }
    return Plan(stack=stack, programs=programs, decisions=decisions, tasks=(task,), assigned=assigned)


def main_file(state: State, context: Context, query: str) -> str:
    """The source file that bears most on the query; empty if the project has none."""
    draft = Draft(context)
    hashes = draft.hashes()
    ranked = [*context.code_map.rank(hashes, draft.text, query), *sorted(hashes)]
    return next((path for path in ranked if script_command(path) and not is_test_file(path)), "")
