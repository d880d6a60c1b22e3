"""The Architect: chooses the stack and the commands, and orders the work into small tasks."""

import re
from collections import Counter
from collections.abc import Sequence

from pydantic import Field

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import counted, one_line
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.checks import ShellCheck, Stack
from pilot.schema.examples import CommandExample
from pilot.schema.plan import Decision, Plan, Task
from pilot.schema.state import State
from pilot.shell.destructive.analysis import why_destructive
from pilot.tools.decisions import Outcome, decide
from pilot.tools.draft import Draft
from pilot.tools.remember import requests_heard
from pilot.tools.tool import ToolContext

from .prompt_parts import LOOKING, project_for, team_prompt
from .small.strategy import SMALL, unless_small

MOST_TASKS = 30
_LOOK = "look"


class Planned(Data):
    title: str = Field(description="Also the commit's subject: an imperative of at most 60 characters.")
    details: str = ""
    requirements: tuple[str, ...] = ()
    examples: tuple[str, ...] = Field(default=(), description="Ids of the examples that first pass with this task.")
    files: tuple[str, ...] = Field(default=(), description="Files to create or change.")
    needs: tuple[int, ...] = Field(default=(), description="Earlier tasks that it builds on, by place here, from 1.")


class Blueprint(Outcome):
    """For the Architect: how the app, or a change to it, is built. Leave out what stays as it is."""

    tool_name = "write_plan"
    decisions: tuple[Decision, ...] = ()
    stack: Stack | None = None
    programs: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    tasks: tuple[Planned, ...]
    reverses: str = ""


def plan(state: State, context: Context) -> Next:
    if messages := requests_heard(state, context):
        return Next("write_spec", state.but(amendments=(*state.amendments, *messages)), "amended")
    made = _designed(state, context)
    made = made.but(stack=made.stack.overruled(state.job.commands))
    for decision in made.decisions:
        context.mark(decision.topic.casefold(), "choice", decision)
    return Next("approve_plan", state.but(plan=made), counted(len(made.tasks), "task"))


@unless_small(SMALL.plan)
def _designed(state: State, context: Context) -> Plan:
    specified = state.with_spec_change()
    settled = {0, *(task.id for task in state.begun)}
    open_checks = [c for c in specified.live_checks if c.task not in settled and not isinstance(c.how, ShellCheck)]
    built = {each for task in state.begun for each in task.requirements}
    added = state.spec_change.spec.requirements if state.spec_change else ()
    planned = {each.id for each in added} | {each for task in state.todo for each in task.requirements}
    unbuilt = [
        each.id
        for each in specified.spec.requirements
        if each in added or (each.id not in built and (each.id in planned or state.job.rules.founds))
    ]
    if _is_built_already(state):
        assigned = {each.id: state.work.task for each in open_checks}
        return Plan(stack=state.stack, ignore=state.ignore, tasks=(), assigned=assigned)
    if title := _needs_no_plan(state):
        task = Task(id=state.next_task_id, title=one_line(title), requirements=tuple(unbuilt))
        return Plan(
            stack=state.stack, ignore=state.ignore, tasks=(task,), assigned={each.id: task.id for each in open_checks}
        )
    unassigned = [check.id for check in open_checks]
    agent, needs_look = ToolContext(context, state, Draft(context)), _needs_look(specified)
    asking = team_prompt(
        "architect/plan",
        specified,
        project_for(state, context, agent.draft),
        toolchains=context.commands.toolchains(),
        begun=state.begun,
        unbuilt=unbuilt,
        open_checks=open_checks,
        obsolete=[
            each for each in state.spec.requirements if each.id not in {kept.id for kept in specified.spec.requirements}
        ],
        lessons=context.memory.lessons(),
        needs_look=needs_look,
    )

    def tasks_of(blueprint: Blueprint) -> tuple[Planned, ...]:
        """An only task has everything to do, which need not be typed."""
        if len(blueprint.tasks) != 1:
            return blueprint.tasks
        [only] = blueprint.tasks
        return (only.but(requirements=only.requirements or unbuilt, examples=only.examples or unassigned),)

    def vet(blueprint: Blueprint) -> None:
        vet_stack((blueprint.stack or state.stack).overruled(state.job.commands), specified)
        if needs_look and not _has_look(blueprint.decisions):
            raise Refused(f'The app has pages, so add a decision with the topic "{_LOOK}": its visual direction.')
        _vet_tasks(tasks_of(blueprint), specified, unbuilt, unassigned)

    blueprint = decide(context.converse(asking), agent, [Blueprint], vet, LOOKING)
    blueprint = blueprint.but(tasks=tasks_of(blueprint))
    first = max((task.id for task in state.begun), default=0) + 1
    tasks = [
        Task(
            id=number,
            title=" ".join(each.title.split()),
            details=each.details,
            requirements=each.requirements,
            files=each.files,
            needs=tuple(first + place - 1 for place in each.needs if 0 < place <= number - first),
        )
        for number, each in enumerate(blueprint.tasks, first)
    ]
    standing = {(each.topic, each.chosen) for each in state.decisions}
    return Plan(
        stack=blueprint.stack or state.stack,
        programs=blueprint.programs,
        decisions=tuple(each for each in blueprint.decisions if (each.topic, each.chosen) not in standing),
        ignore=blueprint.ignore or state.ignore,
        tasks=tuple(tasks),
        assigned={check: number for number, each in enumerate(blueprint.tasks, first) for check in each.examples},
        reverses=blueprint.reverses,
    )


def _is_built_already(state: State) -> bool:
    """The spec only follows what the user told the Developer during the last task."""
    active = [each for each in state.requests if each.status == "active" and each.task == state.work.task]
    is_heard = bool(active) and all(each.was_heard for each in active)
    return is_heard and state.is_last_task and not state.amendments


def _needs_no_plan(state: State) -> str:
    """The title of a clear one-task change to an app whose stack is settled."""
    is_settled = bool(state.stack.test) and not (state.todo or state.plan or state.amendments)
    return state.spec_change.task if state.spec_change and is_settled else ""


def _needs_look(state: State) -> bool:
    """Whether this plan gives an app of Pilot's own its first pages."""
    is_new = [check.task is None for check in state.live_checks if check.how.kind == "browser"]
    return bool(state.description and is_new) and all(is_new) and not _has_look(state.decisions)


def _has_look(decisions: Sequence[Decision]) -> bool:
    return any(each.topic.casefold() == _LOOK for each in decisions)


def vet_stack(stack: Stack, state: State) -> None:
    for command in (stack.install, stack.run, stack.test):
        if command not in (state.stack.install, state.stack.run, state.stack.test) and (
            why := why_destructive(command)
        ):
            raise Refused(f"`{command}` cannot be one of the project's commands. {why}")
    kinds = {check.how.kind for check in state.live_checks}
    if not stack.run and (state.description or kinds - {"shell"}):
        raise Refused("Give the `run` command: the user and the examples need it.")
    if kinds & {"http", "browser"} and not stack.serves:
        raise Refused("The examples need a server: set `serves`, and have `run` listen on 127.0.0.1 at $PORT.")
    if (
        stack.serves
        and any(isinstance(check.how, CommandExample) for check in state.live_checks)
        and kinds == {"command"}
    ):
        raise Refused("The examples run a command-line program, so `serves` must be false.")
    for name in filter(None, (stack.data_variable, *stack.secrets)):
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise Refused(f"{name!r} is not the name of an environment variable.")
    if stack.data_paths and not stack.data_variable and state.description:
        raise Refused("The app stores data, so name the `data_variable` that moves it.")


def _vet_tasks(tasks: tuple[Planned, ...], state: State, unbuilt: list[str], open_checks: list[str]) -> None:
    if len(tasks) > MOST_TASKS or not (tasks or state.tasks):
        raise Refused(f"Plan between one and {MOST_TASKS} tasks.")
    named = {each for task in tasks for each in task.requirements}
    if unknown := named - {each.id for each in state.spec.requirements}:
        raise Refused(f"There is no requirement {', '.join(sorted(unknown))}.")
    if missing := [each for each in unbuilt if each not in named]:
        raise Refused(f"No task builds {', '.join(missing)}.")
    if Counter(each for task in tasks for each in task.examples) != Counter(open_checks):
        raise Refused(
            f"Give each of these examples, and no other, to exactly one task: {', '.join(open_checks) or 'none'}."
        )
