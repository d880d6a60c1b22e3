"""How `log` is drawn. It lays out its own lines, since a table of thousands of rows takes Rich seconds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields

from rich.cells import cell_len, set_cell_size
from rich.console import Group, RenderableType
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from pilot.base.text import counted, money, one_line
from pilot.schema.events import Spending
from pilot.schema.steps import Trait
from pilot.timeline.views.log import Node, Row, total_of

_DIM, _MARKER, _COMMIT = Style(dim=True), Style(color="magenta"), Style(color="yellow")
_BRANCH, _CURRENT = Style(color="cyan"), Style(color="green", bold=True)
_DEEPEST = 6
_COST_WIDTH = 10
_LEAST_TITLE = 16
_LABELS = {"start_task": "task", "chat_turn": "chat", "hand_edit": "hand edit", "git_change": "git"}


def entry(node: Node) -> dict[str, object]:
    markers = [
        {"name": each.name, "kind": each.kind, "topic": each.topic, "chosen": each.chosen} for each in node.markers
    ]
    shown = {each.name: getattr(node, each.name) for each in fields(node)}
    return {"type": "log", **shown, "traits": node.traits.split(), "markers": markers}


def log_screen(rows: Sequence[Row], branch: str, total: Spending, width: int) -> RenderableType:
    digits = len(str(max(row.nodes[-1].id for row in rows)))
    segments = [segment for row in rows for segment in _lines(row, branch, digits, width)]
    steps = sum(len(row.nodes) for row in rows)
    hint = " (--all unfolds them)" if steps > len(rows) else ""
    return Group(Segments(segments), Text(f"\n{counted(steps, 'step')}{hint}\nSpent: {total.in_words}", "dim"))


def _lines(row: Row, branch: str, digits: int, width: int) -> Iterator[Segment]:
    node, depth = row.nodes[0], min(row.depth, _DEEPEST)
    rails = "│ " * (depth - 1) + "├─" if row.forks else "│ " * depth
    is_folded = len(row.nodes) > 1
    style = _DIM if node.is_routine else Style(bold=True) if Trait.STARTS_UNIT in node.traits else None
    if is_folded:
        names = Counter(each.name for each in row.nodes)
        words = ", ".join(name if count == 1 else f"{name} x{count}" for name, count in names.items())
        dot, words = Segment("│ ", _DIM), f"{node.id}-{row.nodes[-1].id} {words}"
    else:
        dot = Segment("◆ ", _MARKER) if node.markers else Segment("○ " if node.is_routine else "● ", style)
        words = _words(node)
    start = [Segment(f"{'' if is_folded else node.id:>{digits}} ", _DIM), Segment(rails, _DIM), dot]
    room = width - digits - len(rails) - 3 - _COST_WIDTH
    tags = _tags(node, branch)
    # Names are for typing, so they are never cut: those that find no room go on lines of their own.
    inline = tags if _length(tags) <= room - _LEAST_TITLE else []
    text = [Segment(_fitted(words, room - _length(inline)), style), *inline]
    yield from (*start, *text)
    if cost := _cost(total_of(row.nodes)):
        yield Segment(cost.rjust(room - _length(text) + _COST_WIDTH), _DIM)
    yield Segment.line()
    margin = Segment(f"{'':>{digits}} {'│ ' * (depth + 1)}", _DIM)
    for marker in node.markers:
        if marker.kind == "choice":
            tag = Segment(f" [{one_line(marker.name, 90)}]", _MARKER)
            choice = _fitted(f"  {one_line(f'{marker.topic}: {marker.chosen}', 200)}", room - tag.cell_length)
            yield from (margin, Segment(choice), tag, Segment.line())
    for tag in [] if inline else tags:
        yield from (margin, Segment(" "), tag, Segment.line())


def _words(node: Node) -> str:
    label, title = _LABELS.get(node.name, node.name), node.title
    if node.status != "done":
        title = "unfinished" if node.status == "open" else node.status
    elif answer := next((each for each in node.markers if each.kind == "answer"), None):
        title = f"{one_line(answer.topic, 32)} → {answer.chosen}"
    elif node.commit and node.commit.startswith(title):
        title = ""
    return one_line(f"{label}: {title}" if title else label, 300)


def _tags(node: Node, branch: str) -> list[Segment]:
    tags = [(node.commit[:7], _COMMIT)] if node.commit else []
    tags += [(f"[{each.name}]", _MARKER) for each in node.markers if each.kind != "choice"]
    tags += [(f"({name}, now)", _CURRENT) if name == branch else (f"({name})", _BRANCH) for name in node.branches]
    return [Segment(f" {one_line(text, 90)}", style) for text, style in tags]


def _cost(spent: Spending) -> str:
    if spent.unpriced_calls:
        return f"{spent.tokens / 1000:.{int(spent.tokens < 100_000)}f}k tok"
    return money(spent.cost) if spent.calls else ""


def _length(segments: Sequence[Segment]) -> int:
    return sum(segment.cell_length for segment in segments)


def _fitted(text: str, room: int) -> str:
    return text if cell_len(text) <= room else set_cell_size(text, max(room - 1, 0)).rstrip() + "…"
