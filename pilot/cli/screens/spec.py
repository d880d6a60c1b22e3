"""A spec on one screen, and its examples on another."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.text import Text

from pilot.base.text import counted, one_line
from pilot.checks.descriptions import describe
from pilot.cli.console import coloured_diff, columns, heading, section
from pilot.schema.checks import Check
from pilot.schema.events import SpecProposed
from pilot.schema.spec import Requirement, Spec

_MOST_QUOTED = 8
_LINES_THAT_FIT = 10


def overview(event: SpecProposed) -> Iterator[RenderableType]:
    spec = event.spec
    yield heading(f"Spec: {spec.name}")
    if spec.summary:
        yield Text(spec.summary)
    if stated := [each for each in spec.requirements if not each.assumed]:
        yield section("Requirements", *_stated(stated))
    if assumed := [(each.id, each.text) for each in spec.requirements if each.assumed]:
        yield section("Assumed, since you did not say", columns(assumed, "yellow", ""))
    details = [
        spec.interface,
        *(each.script for each in spec.setups),
        *(f"\n{describe(each)}" for each in event.checks),
    ]
    if not event.checks or sum(len(text) // 80 + text.count("\n") + 1 for text in details if text) <= _LINES_THAT_FIT:
        yield from examples(spec, event.checks)
    else:
        yield Text(f"\nPilot will check this with {counted(len(event.checks), 'example')}.", "dim")
    if event.amended:
        yield section("Earlier examples change", *map(coloured_diff, event.amended))
    if event.obsolete:
        yield section("This makes obsolete", *(Text(each, "yellow") for each in event.obsolete))


def _stated(requirements: Sequence[Requirement]) -> Iterator[RenderableType]:
    """The user knows their own sentences, so those are cut short. What was reworded is shown whole."""
    quoted = [each for each in requirements if each.text == each.source]
    unshown = quoted[_MOST_QUOTED:]
    rows = (
        (each.id, Text(one_line(each.text, 300), no_wrap=True, overflow="ellipsis") if each in quoted else each.text)
        for each in requirements
        if each not in unshown
    )
    yield columns(rows, "cyan", "")
    if unshown:
        yield Text(f"and {len(unshown)} more, in your own words", "dim")


def examples(spec: Spec, checks: Sequence[Check]) -> Iterator[RenderableType]:
    if spec.interface:
        yield section("Interface", Text(spec.interface))
    if spec.setups:
        yield section("Shared set-up", columns(((each.name, each.script) for each in spec.setups), "cyan", "dim"))
    if checks:
        rows = ((each.id, Text.assemble(f"{each.title} ({each.origin})\n", (describe(each), "dim"))) for each in checks)
        yield section("Examples that Pilot will run", columns(rows, "cyan", ""))
