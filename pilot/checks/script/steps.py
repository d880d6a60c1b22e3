"""An example as one flat list of steps, and what can be told from those."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from pilot.schema.examples import (
    BrowserAction,
    BrowserExample,
    Clock,
    CommandExample,
    CommandRun,
    Example,
    ExampleStep,
    Exchange,
    FailedStart,
    Fixture,
    HttpExample,
    Interlude,
    Received,
    Restart,
    ServiceReply,
    Use,
    Variable,
)

SIGN_IN = Use(name="sign-in")
"""How a browser example's `signed_in` is written."""
UPGRADE = Restart(kind="upgrade")


def steps_of(example: Example) -> list[ExampleStep]:
    own: Sequence[ExampleStep]
    opening: list[ExampleStep] = [*example.files]
    if isinstance(example, BrowserExample):
        own = example.steps
        opening += [SIGN_IN] if example.signed_in else []
    else:
        own = example.runs if isinstance(example, CommandExample) else example.exchanges
    placed: list[tuple[int, ExampleStep]] = [(each.after, each.step) for each in example.interludes]
    placed += enumerate(own)
    return [*opening, *(step for _, step in sorted(placed, key=lambda pair: pair[0]))]


def example_of(steps: Sequence[ExampleStep]) -> Example:
    """A browser example if it has any step in a browser, and otherwise an HTTP example if it needs the server."""
    files = tuple(takewhile(lambda step: isinstance(step, Fixture), steps))
    steps = steps[len(files) :]
    if any(isinstance(step, BrowserAction) for step in steps):
        signed_in = steps[0] == SIGN_IN
        return BrowserExample.model_validate(
            {"files": files, "signed_in": signed_in, **_sorted(steps[signed_in:], "steps", BrowserAction)}
        )
    if any(isinstance(step, Exchange | FailedStart) for step in steps):
        return HttpExample.model_validate({"files": files, **_sorted(steps, "exchanges", Exchange)})
    return CommandExample.model_validate({"files": files, **_sorted(steps, "runs", CommandRun)})


def _sorted(steps: Sequence[ExampleStep], field: str, sort: type) -> dict[str, object]:
    own: list[ExampleStep] = []
    interludes = []
    for step in steps:
        if isinstance(step, BrowserAction | sort):
            own.append(step)
        else:
            interludes.append(Interlude.model_validate({"after": len(own), "step": step}))
    return {field: own, "interludes": interludes}


def can_fail(step: ExampleStep) -> bool:
    """Whether the step tries the app. These are the steps that a failure counts; the others only prepare them."""
    return isinstance(step, CommandRun | Exchange | BrowserAction | FailedStart | Received)


def expects_refusal(example: Example) -> bool:
    """Whether one of its own steps expects input to be refused. To keep someone out is not that."""
    return any(map(_is_refusal, steps_of(example)))


def _is_refusal(step: ExampleStep) -> bool:
    if isinstance(step, Exchange):
        return 400 <= step.status < 500 and step.status not in (401, 403, 404)
    return step.exit_status != 0 if isinstance(step, CommandRun | FailedStart) else False


def has_upgrade(example: Example) -> bool:
    return UPGRADE in steps_of(example)


def setups_used(example: Example) -> tuple[str, ...]:
    """The names in its own `use` lines."""
    return tuple(dict.fromkeys(step.name for step in steps_of(example) if isinstance(step, Use)))


def stated_values(example: Example) -> list[str]:
    """Its inputs and its expected results."""
    return [value for step in steps_of(example) for value in _values(step) if value]


def _values(step: ExampleStep) -> Iterator[str]:
    match step:
        case CommandRun():
            yield from (*step.args, step.stdin, step.output, *(each.output for each in step.also))
        case Exchange():
            yield from (step.path, step.body, step.output, *(each.output for each in step.also))
        case BrowserAction() | Variable():
            yield step.value or ""
        case Clock():
            yield step.moment
        case Fixture():
            yield step.text
        case ServiceReply():
            yield from (step.path, step.body)
        case Received():
            yield from (step.path, step.output)
        case FailedStart():
            yield step.output
