"""How each event and question is drawn."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from pilot.base.text import clipped, counted, money, one_line
from pilot.cli.console import coloured_diff, columns, heading, indented, section
from pilot.cli.screens import spec, testing
from pilot.cli.screens.handover import readme_line
from pilot.schema import events
from pilot.schema.checks import Result
from pilot.schema.questions import Question
from pilot.schema.state import Verdict

_MARKS = {"passed": Text("✓", "green"), "failed": Text("✗", "red"), "not_run": Text("–", "yellow")}
_OUTCOMES = {"cured": "green", "better": "green", "worse": "red"}
_ACTIONS = {"create": "green", "delete": "red", "change": "yellow"}
_FATES = {"keep": "green", "redo": "yellow", "drop": "red", "build": "cyan"}
_MOST_FILES = 30
_MOST_RESTORED = 20
_LONGEST_ALIGNED_PATH = 30
_SHOWN_OTHERWISE = ("finish", "report", "run_checks", "run_command", "state_hypothesis", "list_fixes", "write_fix")


def screen(event: events.Event) -> RenderableType | None:
    match event:
        case events.StepStarted() if event.agent not in ("You", "Pilot"):
            return Text.assemble((event.agent, "cyan"), (f": {event.doing}", "dim"))
        case events.TaskStarted():
            return heading(f"Task {event.number} of {event.tasks}: {event.title}")
        case events.Note():
            return Text(event.text, "yellow" if event.warning else "dim")
        case events.Said() if event.agent == "You":
            return Text.assemble(("You: ", "cyan"), event.text)
        case events.Said():
            from pilot.cli.markdown import Prose

            return indented(Prose(event.text))
        case events.Attached() if event.problem:
            return Text(f"Not attached: {event.name}. {event.problem}", "yellow")
        case events.Attached():
            return Text(f"Attached {event.name} ({event.size})", "dim")
        case events.ToolUsed() if event.name not in _SHOWN_OTHERWISE or event.error:
            line = f"{event.name.replace('_', ' ')} {one_line(event.subject, 56)}"
            return indented(Text.assemble((line, "dim"), (f"  {event.error}" if event.error else "", "yellow")))
        case events.CommandRan():
            return _command(event)
        case events.Checked():
            return indented(results([event.result]))
        case events.HandEdited():
            return Text(f"Your edits are on record: {one_line(', '.join(event.paths), 200)}", "dim")
        case events.Judged():
            return indented(Group(*_findings(event.verdicts)))
        case events.FixesListed():
            fixes = columns(((f"{number}.", title) for number, title in enumerate(event.fixes, 1)), "dim", "")
            return indented(Group(Text(f"Hypothesis: {event.hypothesis}"), fixes))
        case events.FixTried():
            outcome = Text(f"{event.outcome}: {event.result}", _OUTCOMES.get(event.outcome, "yellow"))
            title = Text(f"Attempt {event.number}: {event.title}", "bold")
            return indented(Group(title, coloured_diff(clipped(event.diff, 4000)), outcome))
        case events.Diff():
            return coloured_diff(event.text or "Nothing has changed.")
        case events.SpecProposed():
            return Group(*spec.overview(event))
        case events.ExamplesShown():
            return Group(*spec.examples(event.spec, event.checks))
        case events.Swept():
            return indented(Group(*testing.sweep(event)))
        case events.Tested():
            return indented(Group(*testing.report(event)))
        case events.PlanProposed():
            return Group(*_plan(event))
        case events.RevisionProposed():
            return Group(*_revision(event))
        case events.RequestsSplit():
            rows = ((f"{each.id}.", each.kind, each.text) for each in event.requests)
            return Group(heading("Your requests"), columns(rows, "dim", "cyan", ""))
        case events.TaskReview():
            return Group(*_review(event))
        case events.Replied() if event.text:
            return _reply(event)
        case events.Committed():
            return Text.assemble(("Committed ", "green"), (event.commit[:7], "yellow"), f" {event.subject}")
        case events.Finished():
            return Group(*_summary(event))
        case events.MovePreview():
            return _preview(event)
    return None


def _command(event: events.CommandRan) -> RenderableType:
    ending = [f"exit status {event.status}"] * bool(event.status)
    output = event.output if event.by_user else clipped(event.output, 600)
    return indented(
        Text("\n".join([f"$ {event.command}", *output.splitlines(), *ending]), "" if event.by_user else "dim")
    )


def _reply(event: events.Replied) -> RenderableType:
    detail, answer = event.detail.strip(), (one_line(event.text, 300), "cyan")
    if "\n" in detail:
        return Group(Text.assemble((f"{event.asked} → ", "dim"), answer), indented(Text(clipped(detail, 4000))))
    return Text.assemble((f"{event.asked} ", "dim"), f"{detail} " if detail else "", ("→ ", "dim"), answer)


def question_screen(question: Question, *, with_options: bool) -> RenderableType:
    parts: list[RenderableType] = [Text()]
    is_hunk = question.kind == "hunks"
    if is_hunk or with_options:
        first, _, rest = question.text.partition("\n")
        parts.append(Text.assemble((first, "bold"), (f"\n{rest}" if rest else "", "cyan")))
    if question.detail:
        is_diff = is_hunk or question.detail.startswith(("---", "- ", "diff "))
        parts.append(coloured_diff(question.detail) if is_diff else indented(Text(question.detail)))
    if question.earlier:
        parts.append(Text(f"Last time: {question.earlier}", "yellow"))
    if with_options:
        parts.append(indented(Text(question.draft) if question.draft else option_list(question)))
    return Group(*parts)


def option_list(question: Question) -> RenderableType:
    recommended = (question.recommended or "").split(",")
    rows = ((each.id, each.label + " (recommended)" * (each.id in recommended)) for each in question.options)
    return columns(rows, "cyan", "")


def results(found: Sequence[Result]) -> RenderableType:
    lines = (
        Text.assemble(each.title, (f"  {each.summary}", "dim" if each.status == "passed" else ""), f" {each.remedy}")
        for each in found
    )
    return columns(zip((_MARKS[each.status] for each in found), lines, strict=True), "", "")


def _findings(verdicts: Sequence[Verdict]) -> Iterator[RenderableType]:
    counts = Counter(each.verdict for each in verdicts)
    yield Text(f"{counted(len(verdicts), 'hunk')}: {', '.join(f'{n} {name}' for name, n in counts.items())}", "dim")
    for each in verdicts:
        if each.verdict != "apply":
            yield Text.assemble((f"{each.verdict} ", "yellow"), f"{each.path}: {each.reason}")


def _plan(event: events.PlanProposed) -> Iterator[RenderableType]:
    stack = event.stack
    yield heading("Plan")
    decisions = (
        (each.topic, Text.assemble(each.chosen, (f"  {each.why}{_runners_up(each.others)}", "dim")))
        for each in event.decisions
    )
    commands = (("Install", stack.install), ("Run", stack.run), ("Test", stack.test))
    yield columns([*decisions, *(row for row in commands if row[1])], "cyan", "")
    tasks = (
        (
            f"{number}.",
            Text.assemble(task.title, (f"  {', '.join(task.requirements)}\n{one_line(task.details, 220)}", "dim")),
        )
        for number, task in enumerate(event.tasks, 1)
    )
    yield section("Tasks", columns(tasks, "cyan", ""))
    estimate = " to ".join(dict.fromkeys(map(money, event.cost_range or ()))) or "no price is known"
    yield Text()
    yield columns([("Model", event.model), ("Estimate", estimate), ("Cap", event.cap)], "cyan", "")


def _revision(event: events.RevisionProposed) -> Iterator[RenderableType]:
    yield heading(f"Revision: {event.title}")
    tasks = (
        (
            Text(each.fate, _FATES[each.fate]),
            Text.assemble(each.title, (f"\n{one_line(each.why, 220)}".rstrip(), "dim")),
        )
        for each in event.tasks
    )
    yield columns(tasks, "", "")
    yield Text()
    yield columns(event.facts, "cyan", "")


def _runners_up(others: Sequence[str]) -> str:
    return f" (Or: {'; '.join(others)})" if others else ""


def _review(event: events.TaskReview) -> Iterator[RenderableType]:
    yield heading(f"Review {event.number} of {event.tasks}: {event.title}")
    if event.account.summary:
        yield Text(event.account.summary)
    yield section("Files", *_files(event.files))
    if event.since_last:
        yield section("Since you last looked", coloured_diff(event.since_last))
    yield section("Checks", results(event.results) if event.results else Text("There are none.", "yellow"))
    if event.sweep:
        yield section("Pages", *testing.sweep(event.sweep, with_pages=True))
    if event.tested:
        yield section("Tester", *testing.report(event.tested, are_mended=True))
    by_reviewer = [each for each in event.verdicts if each.by == "Hunk Reviewer"]
    findings = [("Hunk Reviewer", Group(*_findings(by_reviewer)))] if by_reviewer else []
    yield section(
        "Reviews",
        columns([*findings, ("Task Reviewer", event.assessment)], "cyan", ""),
        *(Text(f"{each.by} still objects: {each.text}", "red") for each in event.objections),
        *[Text(f"The Developer replies: {event.account.reply}")] * bool(event.account.reply),
        *(Text(note, "yellow") for note in event.notes),
    )
    if event.account.how_to_try:
        yield section("Try it", Text(event.account.how_to_try))
    yield Text(f"\nThis task: {event.spent.in_words}\nIn all:    {event.total.in_words}", "dim")


def _files(files: Sequence[events.FileChanged]) -> Iterator[RenderableType]:
    shown = files[:_MOST_FILES]
    sizes = [Text.assemble((f"+{f.added}", "green"), (f" -{f.removed}" if f.removed else "", "red")) for f in shown]
    if all(len(file.path) <= _LONGEST_ALIGNED_PATH for file in shown):
        yield columns(((file.path, size, file.why) for file, size in zip(shown, sizes, strict=True)), "", "", "dim")
    else:
        for file, size in zip(shown, sizes, strict=True):
            yield Group(Text.assemble(file.path, " ", size), indented(Text(file.why, "dim")))
    if len(files) > _MOST_FILES or not files:
        yield Text(f"and {len(files) - _MOST_FILES} more" if files else "Nothing has changed.")


def _summary(event: events.Finished) -> Iterator[RenderableType]:
    if event.ok:
        yield Text(f"\n{event.summary}", "bold green")
    if event.readme:
        yield readme_line(event.readme)
    if event.unverified:
        yield section(
            "Unverified: no example shows these", columns((each.split(" ", 1) for each in event.unverified), "cyan", "")
        )
    if event.remarks:
        yield section("For the record", *map(Text, event.remarks))
    if event.total.calls:
        yield Text(f"Spent: {event.total.in_words}", "dim")


def _preview(preview: events.MovePreview) -> RenderableType:
    files = preview.files
    rows = [(Text(each.action, _ACTIONS[each.action]), each.path) for each in files[:_MOST_RESTORED]]
    hint = " (--keep-mine brings them)" if preview.kind == "rewind" else ""
    lists = {
        "Your edits come along": preview.kept,
        f"Your edits stay behind, on record{hint}": preview.left_behind,
        "Your later requests will be offered again": preview.requests,
        "Not restored (ignored, secret or too large)": preview.not_restored,
    }
    return Group(
        Text(f"To step {preview.step}: {counted(len(files), 'file')} to restore", "bold"),
        columns(rows, "", ""),
        *(Text(f"{title}: {one_line(', '.join(paths), 300)}") for title, paths in lists.items() if paths),
        *[Text(preview.in_git, "dim")] * bool(preview.in_git),
        Text("Installed packages are not restored, and money spent stays spent.", "dim"),
    )
