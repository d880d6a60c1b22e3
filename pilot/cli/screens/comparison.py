"""Two branches side by side."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from pilot.base.text import counted, one_line
from pilot.cli.console import columns, section
from pilot.cli.screens.step import stat_screen
from pilot.comparison.differences import Difference
from pilot.comparison.overview import Overview
from pilot.comparison.trials import Evidence, Row

_MARKS = {"passed": Text("✓", "green"), "failed": Text("✗", "red"), "not_run": Text("–", "yellow")}
_OWNERS = {"a": " (A's)", "b": " (B's)", "both": ""}
_MOST_FILES = 30


def comparison_screen(
    overview: Overview, evidence: Evidence | None, saved: Sequence[Path], hints: Sequence[str]
) -> RenderableType:
    a, b = overview.a, overview.b
    parts: list[RenderableType] = [
        columns(((letter, _place(each.name, each.step)) for letter, each in (("A", a), ("B", b))), "bold cyan", ""),
        Text(f"They part after step {overview.parted_at}.", "dim"),
        section("Decisions that differ", _differences(overview.differences)),
        section("Checks, each run on both", *(_checks(evidence) if evidence else [Text("None was run.", "dim")])),
        section("Size and cost", _side_by_side(overview.measures)),
        section("Files, from A to B", *_files(overview)),
    ]
    if evidence and (pages := list(_pages(evidence, saved))):
        parts.append(section("Pages", *pages))
    notes = filter(None, [evidence.sandbox if evidence else "", *hints])
    return Group(*parts, *(Text(f"\n{note}", "dim") for note in notes))


def _place(name: str, step: int) -> str:
    return name if name == f"step {step}" else f"{name}, at step {step}"


def _side_by_side(rows: Iterable[Iterable[RenderableType]]) -> Table:
    table = Table(box=None, padding=(0, 2, 0, 0), header_style="bold cyan")
    table.add_column(style="dim", max_width=28, overflow="fold")
    for letter in "AB":
        table.add_column(letter, overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _differences(found: Sequence[Difference]) -> RenderableType:
    if not found:
        return Text("None.", "dim")
    return _side_by_side(
        (f"Task: {each.topic}" if each.kind == "task" else each.topic, each.a or "–", each.b or "–") for each in found
    )


def _checks(evidence: Evidence) -> Iterator[RenderableType]:
    rows = evidence.checks
    if not rows:
        yield Text("Neither side has any.", "dim")
        return
    listed = [row for row in rows if not row.passes_on_both]
    lines: list[Iterable[RenderableType]] = [(Text("A", "bold cyan"), Text("B", "bold cyan"), "")]
    told: set[str] = set()
    for row in listed:
        lines.append(
            (_MARKS[row.a.status], _MARKS[row.b.status], Text.assemble(row.title, (_OWNERS[row.owner], "dim")))
        )
        # One cause, such as a failed install, may keep every check from running.
        lines += [("", "", Text(reason, "dim")) for reason in _reasons(row) if reason not in told]
        told.update(_reasons(row) if "not_run" in (row.a.status, row.b.status) else ())
    if alike := len(rows) - len(listed):
        lines.append((_MARKS["passed"], _MARKS["passed"], counted(alike, "other check" if listed else "check")))
    yield columns(lines, "", "", "")
    yield Text(f"A {evidence.tallies.a}. B {evidence.tallies.b}.", "bold")


def _reasons(row: Row) -> list[str]:
    a, b = ("" if each.status == "passed" else one_line(each.remedy or each.summary, 300) for each in (row.a, row.b))
    return [f"Both: {a}"] if a and a == b else [f"{letter}: {text}" for letter, text in (("A", a), ("B", b)) if text]


def _files(overview: Overview) -> Iterator[RenderableType]:
    yield stat_screen(overview.files[:_MOST_FILES]) if overview.files else Text("They are the same.", "dim")
    if more := overview.files[_MOST_FILES:]:
        yield Text(f"and {counted(len(more), 'more file')}", "dim")


def _pages(evidence: Evidence, saved: Sequence[Path]) -> Iterator[RenderableType]:
    if saved:
        yield Text(f"{counted(len(saved), 'screenshot')} in {saved[0].parent}")
    for letter, seen in (("A", evidence.a), ("B", evidence.b)):
        yield from (Text(f"{letter}: {text}", "yellow") for text in (*seen.gaps, *(each.line for each in seen.flaws)))
