"""What the sweep and the Tester found."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from pilot.base.text import counted, one_line
from pilot.cli.console import columns
from pilot.schema.events import Swept, Tested

_MOST_FLAWS = 12


def sweep(event: Swept, *, with_pages: bool = False) -> Iterator[RenderableType]:
    paths = [page.path for page in event.pages if page.width == "desktop"]
    if paths:
        found = counted(len(event.flaws), "flaw") if event.flaws else "no flaws"
        older = f", besides {event.older_flaws} from before" if event.older_flaws else ""
        yield Text(f"{counted(len(paths), 'page')} at desktop and phone width: {found}{older}", "dim")
    if paths and with_pages:
        yield Text(one_line("  ".join(dict.fromkeys(paths)), 300))
    for flaw in event.flaws[:_MOST_FLAWS]:
        yield Text.assemble((f"{flaw.kind} ", "yellow"), f"{flaw.path}: {flaw.text}")
    if len(event.flaws) > _MOST_FLAWS:
        yield Text(f"and {len(event.flaws) - _MOST_FLAWS} more", "dim")
    yield from (Text(gap, "yellow") for gap in event.gaps)


def report(event: Tested, *, are_mended: bool = False) -> Iterator[RenderableType]:
    yield Text(event.summary)
    mark = Text("mended", "green") if are_mended else Text("found", "red")
    rows: list[tuple[RenderableType, RenderableType]] = [
        (mark, Text.assemble(f"{each.id} {each.title}", (f"\n{each.finding}", "dim"))) for each in event.findings
    ]
    yield columns([*rows, *((Text("suggests", "cyan"), text) for text in event.suggestions)], "", "")
