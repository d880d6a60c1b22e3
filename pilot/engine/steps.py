"""What a step is: a function of the state and a context, which says what comes next."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from pilot.context import Context
from pilot.schema.state import State


@dataclass(frozen=True)
class Next:
    step: str
    state: State
    title: str = ""
    """What this step came to, for the log."""


@dataclass(frozen=True)
class GoBack:
    """Leave this line of history, and decide a marker's question anew."""

    marker: str
    instead: str
    state: State
    title: str = ""


@dataclass(frozen=True)
class End:
    state: State
    title: str = ""


Transition: TypeAlias = Next | GoBack | End


@dataclass(frozen=True)
class StepKind:
    agent: str
    doing: str
    run: Callable[[State, Context], Transition]
