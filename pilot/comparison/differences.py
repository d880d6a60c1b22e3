"""What two states have settled differently."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pilot.base.data import Data
from pilot.schema.state import State

Kind = Literal["choice", "answer", "stack", "requirement", "task"]


class Difference(Data):
    """A side that has nothing on the topic has None."""

    kind: Kind
    topic: str
    a: str | None
    b: str | None


def differences(a: State, b: State) -> list[Difference]:
    return [
        *_differing("choice", _choices(a), _choices(b)),
        *_differing("answer", _answers(a, b), _answers(b, a)),
        *_differing("stack", _stack(a), _stack(b)),
        *_differing("requirement", _requirements(a, b), _requirements(b, a)),
        *_differing("task", _tasks(a), _tasks(b)),
    ]


def _differing(kind: Kind, a: Mapping[str, str], b: Mapping[str, str]) -> Iterator[Difference]:
    """A model that plans again may write a topic in another case."""
    ours, theirs = ({topic.casefold(): value for topic, value in side.items()} for side in (a, b))
    for key, topic in {topic.casefold(): topic for topic in (*a, *b)}.items():
        if ours.get(key) != theirs.get(key):
            yield Difference(kind=kind, topic=topic, a=ours.get(key), b=theirs.get(key))


def _choices(state: State) -> dict[str, str]:
    return {each.topic: each.chosen for each in state.decisions}


def _answers(state: State, other: State) -> dict[str, str]:
    """A design choice that the user has overruled is kept as an answer too, and is told once."""
    topics = {each.topic.casefold() for each in state.decisions} & {each.topic.casefold() for each in other.decisions}
    return {each.question: each.answer for each in state.answers if each.question.casefold() not in topics}


def _stack(state: State) -> dict[str, str]:
    stack = state.stack
    commands = {"Install": stack.install, "Run": stack.run, "Test": stack.test}
    return {name: command for name, command in commands.items() if command}


def _requirements(state: State, other: State) -> dict[str, str]:
    """One that has only been given another number is the same."""
    shared = {each.text for each in other.spec.requirements}
    return {each.id: each.text for each in state.spec.requirements if each.text not in shared}


def _tasks(state: State) -> dict[str, str]:
    return {task.title: "to do" if task.status == "todo" else task.status for task in state.tasks}
