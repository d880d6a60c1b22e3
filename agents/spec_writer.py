"""The Spec Writer: asks what is unclear, then writes requirements and examples that can be run."""

import re
from collections.abc import Iterator

from pydantic import Field

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.base.text import counted
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.checks import Check
from pilot.schema.examples import BrowserAction, CommandExample, Example, HttpExample
from pilot.schema.state import Requirement, Spec, SpecChange, State, Unclear
from pilot.tools.briefing import briefing
from pilot.tools.draft import Draft

from .prompt_parts import prompt
from .small.strategy import SMALL, unless_small

MOST_QUESTIONS = 3


class Questions(Data):
    """Multiple-choice questions for the user."""

    questions: tuple[Unclear, ...]

    def check(self) -> None:
        if len(self.questions) > MOST_QUESTIONS:
            raise Refused(f"Ask at most {MOST_QUESTIONS} questions: those whose answers matter most.")
        if not all(2 <= len(each.options) <= 5 for each in self.questions):
            raise Refused("Give each question two to five options.")


class Acceptance(Data):
    title: str
    requirements: tuple[str, ...] = Field(description="Ids of the requirements that it shows to hold.")
    from_user: bool = Field(description="True if the user gave both its input and its result.")
    example: Example


class Written(Data):
    """A specification, or a change to one."""

    name: str
    summary: str
    interface: str
    requirements: tuple[Requirement, ...]
    sign_in: tuple[BrowserAction, ...] = ()
    examples: tuple[Acceptance, ...]
    obsolete: tuple[str, ...] = ()


def clarify(state: State, context: Context) -> Next:
    questions = _unclear(state, context)
    title = counted(len(questions), "question")
    return Next("answer" if questions else "write_spec", state.but(unclear=questions), title)


@unless_small(SMALL.questions)
def _unclear(state: State, context: Context) -> tuple[Unclear, ...]:
    asking = prompt("spec_writer/clarify", state, project=_project(state, context), most=MOST_QUESTIONS)
    return context.converse(asking).decide(Questions, Questions.check).questions


def write_spec(state: State, context: Context) -> Next:
    change = _written(state, context)
    title = f"{counted(len(change.spec.requirements), 'requirement')}, {counted(len(change.checks), 'example')}"
    # A later change is confirmed once, together with the tasks that follow from it.
    is_first = state.job.rules.founds and not state.spec.requirements
    return Next("approve_spec" if is_first else "plan", state.but(spec_change=change), title)


def _project(state: State, context: Context) -> object:
    return briefing(context, Draft(context), state.wish) if context.files.entries else None


@unless_small(SMALL.spec)
def _written(state: State, context: Context) -> SpecChange:
    taken = [each.id for each in state.spec.requirements] + [each for task in state.tasks for each in task.requirements]
    first = max((int(each[1:]) for each in taken), default=0) + 1
    asking = prompt("spec_writer/spec", state, project=_project(state, context), first_id=f"R{first}")
    written = context.converse(asking).decide(Written, lambda written: _vet(written, state, first))
    words = "\n".join([state.description, state.job.text, state.wish, *state.amendments])
    checks = [
        Check(
            id=f"C{number}",
            title=each.title,
            how=each.example,
            requirements=each.requirements,
            owner="user" if each.from_user and _stands_in(each.example, words) else "model",
        )
        for number, each in enumerate(written.examples, int(state.next_check_id[1:]))
    ]
    spec = Spec(
        name=written.name or state.spec.name,
        summary=written.summary or state.spec.summary,
        interface=written.interface or state.spec.interface,
        requirements=written.requirements,
        sign_in=written.sign_in or state.spec.sign_in,
    )
    orphans = [c.id for c in state.live_checks if c.requirements and set(c.requirements) <= set(written.obsolete)]
    return SpecChange(spec=spec, checks=tuple(checks), obsolete=tuple(dict.fromkeys([*written.obsolete, *orphans])))


def _vet(written: Written, state: State, first: int) -> None:
    ids = [each.id for each in written.requirements]
    if ids != [f"R{number}" for number in range(first, first + len(ids))]:
        raise Refused(f"Number the new requirements in order from R{first}, and list no others.")
    earlier = {each.id for each in state.spec.requirements}
    if not ids and not earlier and state.description:
        raise Refused("Write at least one requirement.")
    if unknown := set(written.obsolete) - earlier - {check.id for check in state.live_checks}:
        raise Refused(f"`obsolete` takes ids from the approved spec, which has no {', '.join(sorted(unknown))}.")
    for each in written.examples:
        if not each.requirements or not set(each.requirements) <= {*ids, *earlier} - set(written.obsolete):
            raise Refused(f"The example “{each.title}” must name one or more requirements that are in force.")
        _vet_example(each)


def _vet_example(acceptance: Acceptance) -> None:
    example = acceptance.example
    if not list(_parts(example)):
        raise Refused(f"The example “{acceptance.title}” does nothing.")
    if isinstance(example, CommandExample | HttpExample):
        for each in example.runs if isinstance(example, CommandExample) else example.exchanges:
            try:
                re.compile(each.output if each.match == "pattern" else "")
            except re.error as error:
                raise Refused(f"In “{acceptance.title}”, {each.output!r} is not a valid pattern: {error}.") from error


def _parts(example: Example) -> Iterator[str]:
    """Its inputs and its expected results."""
    if isinstance(example, CommandExample):
        yield from (part for run in example.runs for part in (*run.args, run.stdin, run.output))
    elif isinstance(example, HttpExample):
        yield from (part for each in example.exchanges for part in (each.path, each.body, each.output))
    else:
        yield from (step.value for step in example.steps)


def _stands_in(example: Example, words: str) -> bool:
    said = set(re.findall(r"\w+", words))
    used = {word for part in _parts(example) for word in re.findall(r"\w+", part)}
    return bool(used) and used <= said
