"""What a step is: a function of the state and a context, which says what comes next."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from pilot.context.context import Context
from pilot.llm.messages import Schema
from pilot.schema.jobs import JOB_KINDS, JobName
from pilot.schema.state import State
from pilot.schema.steps import Trait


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
class Revise:
    """Leave this line of history, and carry its work to a new one as `state.revision` says."""

    state: State
    title: str = ""


@dataclass(frozen=True)
class End:
    state: State
    title: str = ""


Transition: TypeAlias = Next | GoBack | Revise | End


class UndoWanted(Exception):
    """The user wants a chat's last turn taken back. The step that raises this leaves nothing on the line of history."""

    def __init__(self, *, read_only: bool) -> None:
        self.read_only = read_only


@dataclass(frozen=True)
class StepKind:
    agent: str
    doing: str
    run: Callable[[State, Context], Transition]
    leads_to: str
    """The steps that it may name as the next, separated by spaces."""
    traits: tuple[Trait, ...] = (Trait.ROUTINE,)


@dataclass(frozen=True)
class Flow:
    """Every step, and the ways in. It checks itself when it is made."""

    steps: Mapping[str, StepKind]
    entrances: Mapping[JobName, str | None]
    reopening: str
    """Follows a rewind to a decision."""
    rebuilding: str
    """Follows the move with which a revision begins."""
    giving_up: str
    """Follows a `fix` that a cap or the model has stopped."""
    ending_turn: str
    """Follows Ctrl-C in a turn of a chat."""
    team_tools: Sequence[Schema] = ()

    def __post_init__(self) -> None:
        reached: set[str] = set()
        waiting = [*filter(None, self.entrances.values())]
        waiting += [self.reopening, self.rebuilding, self.giving_up, self.ending_turn]
        while waiting:
            if (name := waiting.pop()) not in self.steps:
                raise ValueError(f"The table of steps leads to {name!r}, but has no such step.")
            if name not in reached:
                reached.add(name)
                waiting += self.steps[name].leads_to.split()
        if unreached := self.steps.keys() - reached:
            raise ValueError(f"No step leads to {min(unreached)!r}. Name it in the row of the step before it.")
        if shut_out := JOB_KINDS.keys() - self.entrances.keys():
            raise ValueError(f"The job {min(shut_out)!r} has no entrance.")

    def following(self, name: str, transition: Transition) -> str | None:
        if not isinstance(transition, Next):
            # If the way back turns out to be barred, the step runs again.
            return None if isinstance(transition, End) else name
        if transition.step not in self.steps[name].leads_to.split():
            raise ValueError(f"The step {name!r} went on to {transition.step!r}, which its row does not name.")
        return transition.step
