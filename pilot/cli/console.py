"""The console that everything is drawn on. Whatever it is given stays text: no markup, no control sequences."""

from collections.abc import Iterable
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, ConsoleRenderable, Group, RenderableType, RenderHook, RenderResult
from rich.padding import Padding
from rich.rule import Rule
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from pilot.cli.output import safe

_DIFF_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@@": "cyan"}


def open_console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    console.push_render_hook(_Defuse())
    return console


class _Defuse(RenderHook):
    def process_renderables(self, renderables: list[ConsoleRenderable]) -> list[ConsoleRenderable]:
        return [_Defused(each) for each in renderables]


@dataclass
class _Defused:
    inner: ConsoleRenderable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        line: list[Segment] = []
        for segment in console.render(self.inner, options):
            if segment.text == "\n":
                # Tables pad their lines, and the padding would end up in logs and in what is copied.
                while line and not line[-1].control and not line[-1].text.strip(" "):
                    line.pop()
                line[-1:] = [last._replace(text=last.text.rstrip(" ")) for last in line[-1:]]
            line.append(segment if segment.control else segment._replace(text=safe(segment.text)))
        yield from line


def columns(rows: Iterable[Iterable[RenderableType]], *styles: str) -> Table:
    """Aligned rows without borders, one style for each column. Only the last column wraps."""
    table = Table.grid(padding=(0, 1))
    for place, style in enumerate(styles, 1):
        table.add_column(style=style, no_wrap=place < len(styles), overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def indented(inner: RenderableType) -> RenderableType:
    return Padding(inner, (0, 0, 0, 2), expand=False)


def heading(title: str) -> RenderableType:
    return Group(Text(), Rule(Text(title, "bold"), align="left", style="dim"))


def section(title: str, *parts: RenderableType) -> RenderableType:
    return Group(Text(f"\n{title}", "bold"), indented(Group(*parts)))


def coloured_diff(diff: str) -> Text:
    lines = diff.rstrip("\n").split("\n")
    styles = (next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "") for line in lines)
    return Text("\n").join(Text(line, style) for line, style in zip(lines, styles, strict=True))
