"""Proves that a stranger can start the app from its README, and has the Developer mend it once if not."""

import shlex

from pilot.base.templates import render
from pilot.checks.descriptions import program
from pilot.checks.script.steps import steps_of
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.checks import ReadmeTrial
from pilot.schema.examples import CommandExample, CommandRun
from pilot.schema.plan import Task
from pilot.schema.state import State

from ..small.strategy import SMALL, unless_small

_TITLE = "Make the README's steps work from a fresh clone"
_OUTCOMES = {"passed": "it works", "failed": "it still fails", "not_run": "not tried"}


def is_readme_due(state: State, context: Context) -> bool:
    """Only in an app that Pilot built, and only if something that bears on its set-up is new."""
    has_built = state.job.rules.takes_requests and any(task.status == "done" for task in state.tasks)
    if not (context.settings.fresh_clone and state.description and has_built):
        return False
    seen = state.readme_trial.stamp if state.readme_trial else state.readme_tried
    return context.fresh_clone.stamp(state.stack) != seen


def try_readme(state: State, context: Context) -> Next:
    stamp, obstacle = context.fresh_clone.stamp(state.stack), _obstacle(state, context)
    if obstacle:
        trial = ReadmeTrial(status="not_run", why=obstacle)
    else:
        trial = context.fresh_clone.follow_readme(state.stack, _first_use(state))
    if trial.status == "failed" and all(task.title != _TITLE for task in state.tasks):
        context.note(f"The README's steps fail in a fresh clone. {trial.why}", warning=True)
        details = render("developer/readme_failed", state=state, trial=trial)
        task = Task(id=state.next_task_id, title=_TITLE, details=details, files=("README.md",))
        # The cure may lie in the code alone, so the next trial is due whatever the task changes.
        return Next("start_task", state.but(tasks=(*state.tasks, task), readme_trial=None, readme_tried=""), "it fails")
    tried = state.readme_tried if trial.status == "not_run" else stamp
    return Next("finish", state.but(readme_trial=trial.but(stamp=stamp), readme_tried=tried), _OUTCOMES[trial.status])


def _first_use(state: State) -> str:
    """The opening of a passing example, where that is a plain, successful run."""
    for check in state.live_checks:
        if isinstance(check.how, CommandExample) and check.id in state.passed and not state.stack.serves:
            match steps_of(check.how)[0]:
                case CommandRun(args=args, stdin="", exit_status=0) if args:
                    return f"{program(state.stack.run)} {shlex.join(args)}"
    return ""


@unless_small(SMALL.readme_obstacle)
def _obstacle(state: State, context: Context) -> str:
    stack = state.stack
    if stack.secrets:
        return f"The app needs {', '.join(stack.secrets)}, which a clone does not have."
    if not context.settings.network and (stack.install or stack.serves):
        return "The network is off."
    return ""
