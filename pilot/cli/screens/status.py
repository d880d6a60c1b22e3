"""How `status` and `list` are drawn."""

import os
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from pilot.base.text import clipped, counted, money, one_line
from pilot.cli.console import columns, indented
from pilot.cli.screens.events import option_list
from pilot.schema.events import Spending
from pilot.timeline.views.status import App, Status

_PHASE_STYLES = {"done": "green", "running": "cyan", "failed": "red", "stuck": "red", "unreadable": "red"}
_TASK_MARKS = {"done": ("✓ ", "green"), "active": ("→ ", "cyan"), "todo": ("· ", "dim"), "skipped": ("– ", "yellow")}
_MOST_JOBS = 5


def status_screen(found: Status, resume: str) -> RenderableType:
    return Group(*_headline(found), *_requests(found), *_spending(found), *_way_on(found, resume))


def _headline(found: Status) -> Iterator[RenderableType]:
    phases = {
        "running": f"in use by {found.running}",
        "waiting": "waiting for your answer",
        "interrupted": f"interrupted at {found.next}" if found.next else "interrupted",
        "paused": f"paused before {found.next}",
    }
    phase = Text(phases.get(found.phase, found.phase), _PHASE_STYLES.get(found.phase, "yellow"))
    yield Text.assemble((one_line(found.name, 40), "bold"), ": ", phase)
    idle = "" if found.running else "; no Pilot is running"
    yield Text(f"Step {found.step} on the line of history “{found.branch}”{idle}", "dim")
    yield Text(one_line(f"pilot {found.job.kind} {found.job.text}", 300), "dim", no_wrap=True, overflow="ellipsis")
    if found.failure:
        yield Text(found.failure, "red")


def _requests(found: Status) -> Iterator[RenderableType]:
    if found.requests:
        yield Text("\nOpen requests", "bold")
        rows = ((f"{each.id}.", each.kind, one_line(each.text, 200)) for each in found.requests)
        yield columns(rows, "dim", "cyan", "")


def _spending(found: Status) -> Iterator[RenderableType]:
    if not found.tasks and not found.total.calls:
        return
    table = Table.grid(padding=(0, 0, 0, 2), expand=True)
    table.add_column(ratio=1, no_wrap=True, overflow="ellipsis")
    for _ in range(5):
        table.add_column(justify="right", no_wrap=True)
    tasks = [(Text.assemble(_TASK_MARKS[each.status], one_line(each.title)), each.spent) for each in found.tasks]
    agents = [(Text(name), spent) for name, spent in found.agents.items()]
    jobs = [(Text(one_line(f"{each.kind} {each.text}")), each.spent) for each in found.jobs[-_MOST_JOBS:]]
    jobs_title = f"Jobs (the last {_MOST_JOBS} of {len(found.jobs)})" if len(found.jobs) > _MOST_JOBS else "Jobs"
    headings = ["calls", "tokens in", "cached", "out", "cost"]
    for title, rows in (("Tasks", tasks), ("Agents", agents), (jobs_title, jobs if len(jobs) > 1 else [])):
        if rows:
            table.add_row()
            table.add_row(Text(title, "bold"), *(Text(each, "dim") for each in headings))
            headings = []
        for label, spent in rows:
            table.add_row(label, *_figures(spent))
    table.add_row()
    table.add_row("In all", *_figures(found.total), style="bold")
    yield table
    if found.total.unpriced_calls:
        yield Text(f"No price is known for {counted(found.total.unpriced_calls, 'call')}.", "dim")
    spent, caps = found.job.spent, found.caps
    dollars = "" if spent.unpriced_calls and not spent.cost else f"{money(spent.cost)} of {money(caps.max_cost)}, "
    used = f"{spent.calls:,} of {caps.max_calls:,} calls"
    if caps.caps_all_tokens or spent.unpriced_calls or not spent.cost:
        used = f"{spent.tokens:,} of {caps.max_tokens:,} tokens, {used}"
    yield Text(f"This job's cap: {dollars}{used}", "dim")


def _figures(spent: Spending) -> list[str]:
    counts = (spent.calls, spent.input_tokens, spent.cached_tokens, spent.output_tokens)
    return [*(f"{count:,}" for count in counts), _cost(spent)] if spent.calls else []


def _cost(spent: Spending) -> str:
    if spent.unpriced_calls:
        return f"{money(spent.cost)}+" if spent.cost else "–"
    return money(spent.cost)


def _way_on(found: Status, resume: str) -> Iterator[RenderableType]:
    if question := found.question:
        yield Text.assemble("\n", (question.text, "bold"), (f"  {question.id}", "dim"))
        if question.detail:
            yield indented(Text(clipped(question.detail, 800).rstrip()))
        yield indented(option_list(question))
        if found.running:
            yield Text(f"Answer it where that Pilot runs, or with: {resume.replace('resume', 'answer', 1)} ANSWER")
        elif question.kind in ("secret", "hunks"):
            yield Text(f"To answer: {resume}")
        else:
            yield Text(f"To answer: {resume} --answer {question.recommended or 'TEXT'}")
    elif found.phase in ("interrupted", "paused"):
        yield Text(f"\nTo go on: {resume}")


def apps_screen(apps: Sequence[App]) -> RenderableType:
    table = Table.grid(padding=(0, 0, 0, 2), expand=True)
    table.add_column(style="cyan", max_width=34, overflow="fold")
    for justify in ("left", "right", "right"):
        table.add_column(justify=justify, no_wrap=True)
    table.add_column(style="dim", ratio=1, no_wrap=True, overflow="ellipsis")
    table.add_row(*(Text(each, "dim default") for each in ("app", "state", "tasks", "cost", "about")))
    for app in apps:
        tasks = f"{app.tasks_done}/{app.tasks}" if app.tasks else ""
        phase = Text(app.phase, _PHASE_STYLES.get(app.phase, "yellow"))
        cost = _cost(app.total) if app.total.calls else ""
        table.add_row(os.path.relpath(app.path), phase, tasks, cost, one_line(app.about, 200))
    return table
