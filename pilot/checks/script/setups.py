"""Puts the steps of shared set-ups in place of an example's `use` lines."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from pilot.base.data import Data
from pilot.base.errors import Refused
from pilot.checks.script.parsing import parse_setup
from pilot.checks.script.printing import text_of
from pilot.checks.script.steps import SIGN_IN, can_fail, steps_of
from pilot.schema.examples import BrowserAction, Example, ExampleStep, Remember, Setup, Use

MOST_STEPS = 500


class Position(Data):
    """A step's number among those of its own text that try the app."""

    setup: str = ""
    number: int
    total: int


class PlacedStep(Data):
    step: ExampleStep
    positions: tuple[Position, ...]
    """In the example, and then in each set-up on the way to the step."""


def with_sign_in(setups: Sequence[Setup], sign_in: Sequence[BrowserAction]) -> tuple[Setup, ...]:
    """The set-ups, and a spec's shared sign-in steps as one more, unless one has taken its name."""
    if not sign_in or any(each.name == SIGN_IN.name for each in setups):
        return tuple(setups)
    return (Setup(name=SIGN_IN.name, script=text_of(sign_in)), *setups)


def expand(example: Example, setups: Sequence[Setup]) -> list[PlacedStep]:
    """All that the example does. It is refused if a set-up is unknown, cannot be read, or includes itself."""
    named = {each.name: each for each in setups}
    steps = list(islice(_placed(steps_of(example), named, "", ()), MOST_STEPS + 1))
    if len(steps) > MOST_STEPS:
        raise Refused(f"The example has more than {MOST_STEPS} steps. Split it.")
    return steps


def _placed(
    steps: Sequence[ExampleStep], setups: Mapping[str, Setup], name: str, above: tuple[Position, ...]
) -> Iterator[PlacedStep]:
    done, total = 0, max(sum(map(can_fail, steps)), 1)
    for step in steps:
        number = done if isinstance(step, Remember) else done + 1
        positions = (*above, Position(setup=name, number=min(max(number, 1), total), total=total))
        done += can_fail(step)
        if not isinstance(step, Use):
            yield PlacedStep(step=step, positions=positions)
        elif step.name not in setups:
            known = f", or use one of: {', '.join(setups)}" if setups else ""
            raise Refused(f"There is no set-up named {step.name}. Define it{known}.")
        elif any(each.setup == step.name for each in positions):
            raise Refused(f"The set-up {step.name} includes itself. Remove that `use` line.")
        else:
            yield from _placed(parse_setup(setups[step.name]), setups, step.name, positions)
