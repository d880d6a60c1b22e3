"""Offers a refactoring task once tangled and repeated code has piled up."""

from pilot.checks.complexity import debt
from pilot.context.context import Context
from pilot.schema.plan import Task
from pilot.schema.questions import choose
from pilot.schema.state import State
from pilot.tools.draft import Draft

_TITLE = "Simplify tangled and repeated code"
_PILED_UP = 4
_MOST_NAMED = 8
_MOST_FILES = 300


def with_refactoring_offered(state: State, context: Context) -> State:
    """Only in an app that Pilot built and has checks for, and once in a job. Unattended, it is only mentioned."""
    paths = sorted(context.files.entries)
    is_offered = any(task.title == _TITLE for task in state.tasks)
    has_built = any(task.status == "done" for task in state.tasks)
    if is_offered or not (state.description and state.passed and has_built) or len(paths) > _MOST_FILES:
        return state
    draft = Draft(context)
    found = debt({path: draft.text(path) or "" for path in paths})
    if len(found) < _PILED_UP:
        return state
    listed = "\n".join(f"- {text}" for text in found[:_MOST_NAMED])
    question = choose(
        "Tangled or repeated code has piled up. Simplify it in one more task, guarded by the checks?",
        detail=listed,
        takes_text=False,
        later="Not now",
        refactor="Simplify it",
    )
    if context.is_attended and context.ask(question, routine=True).choice == "refactor":
        details = f"Change no behaviour, and no test or example. Simplify these:\n{listed}"
        return state.but(tasks=(*state.tasks, Task(id=state.next_task_id, title=_TITLE, details=details)))
    remark = f'{len(found)} places are tangled or repeated. To have them simplified: pilot change "{_TITLE}"'
    return state.but(remarks=(*state.remarks, remark))
