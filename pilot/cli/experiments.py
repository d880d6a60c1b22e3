"""The prompt lab in a terminal: amends a conversation, runs it, and draws the replies."""

import json
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from pilot.base.errors import UsageError
from pilot.base.text import counted, money
from pilot.cli.console import columns
from pilot.cli.invocation import Invocation
from pilot.cli.user_text import read_document
from pilot.lab import experiment as lab
from pilot.lab.runner import LabRunner
from pilot.lab.subjects import parse_json, plain_message, read_messages
from pilot.llm.messages import Message, Request
from pilot.schema.events import Note

_NARROWEST_REPLY = 48


def amended(
    original: lab.Subject | None,
    source: str | None,
    said: Sequence[str],
    edits: Sequence[int],
    temperature: float | None,
) -> lab.Subject:
    """Messages from a file take the place of a call's own; its schema and tools stay."""
    subject = lab.Subject(**dict(original)) if original else lab.Subject(request=Request(messages=()))
    messages = list(subject.request.messages)
    if source:
        messages = list(read_messages(parse_json(read_document(source), "Standard input" if source == "-" else source)))
    messages += [Message(role="user", text=text) for text in said]
    if not messages:
        raise UsageError("Name a stored call (`pilot show STEP` lists them), or give --from FILE or --say TEXT.")
    if beyond := [number for number in edits if not 1 <= number <= len(messages)]:
        raise UsageError(f"There is no message {beyond[0]}: the conversation has {counted(len(messages), 'message')}.")
    for number in edits:
        from pilot.cli.keyboard import in_editor

        messages[number - 1] = messages[number - 1].model_copy(update={"text": in_editor(messages[number - 1].text)})
    changes = {"messages": tuple(messages), **({} if temperature is None else {"temperature": temperature})}
    return subject.but(request=subject.request.model_copy(update=changes))


def print_messages(call: Invocation, subject: lab.Subject) -> None:
    messages = [plain_message(message) for message in subject.request.messages]
    if call.as_json:
        call.report({"type": "messages", "messages": messages}, str)
    else:
        print(json.dumps(messages, indent=2))


def run(
    call: Invocation,
    runner: LabRunner,
    subject: lab.Subject,
    against: Sequence[str],
    times: int,
    original: lab.Subject | None,
) -> int:
    """Exits with 1 unless every run got a reply."""
    names = [runner.found_model(subject.agent), *against]
    for model, place in runner.destinations(names, subject.agent):
        call.frontend.show(Note(text=f"Model: {model} → {place}"))
    batch = runner.start(subject, names, times, original)

    def show_progress() -> None:
        call.frontend.busy(f"{len(batch.experiment.runs)} of {batch.experiment.planned} runs done. {batch.notice}")

    try:
        experiment = batch.wait(show_progress)
    finally:
        batch.stop()
        call.frontend.busy("")
    report(call, experiment)
    return int(sum(run.reply is not None for run in experiment.runs) < experiment.planned)


def report(call: Invocation, experiment: lab.Experiment) -> None:
    groups = [
        {"runs": [experiment.runs.index(run) for run in group.runs], "as_recorded": group.as_recorded}
        for group in experiment.groups()
    ]
    fields = {**experiment.model_dump(mode="json"), "groups": groups, "spent": experiment.spent}
    call.report({"type": "experiment", **fields}, lambda: Group(*_drawn(experiment, call.console.width)))


def report_list(call: Invocation, experiments: Sequence[lab.Experiment]) -> None:
    fields = {"id", "at", "call", "models", "times", "edit"}
    listed = [each.model_dump(mode="json", include=fields) for each in experiments]
    rows = [(str(each.id), f"{each.at.astimezone():%Y-%m-%d %H:%M}", _listed(each)) for each in experiments]
    call.report(
        {"type": "experiments", "experiments": listed},
        lambda: columns(rows, "cyan", "dim", "") if rows else "No experiment has been saved yet.",
    )


def _listed(experiment: lab.Experiment) -> str:
    heading = f"{experiment.title} ({experiment.times} × {', '.join(experiment.models)})"
    return f"{heading}\n{experiment.edit}".rstrip()


def _drawn(experiment: lab.Experiment, width: int) -> Iterator[RenderableType]:
    yield Text(f"Experiment {experiment.id}: {experiment.title}", "bold")
    if experiment.edit:
        yield Text(experiment.edit, "dim")
    panels = [_panel(group) for group in experiment.groups()]
    across = max(min(width // _NARROWEST_REPLY, len(panels)), 1)
    grid = Table.grid(expand=True)
    for _ in range(across):
        grid.add_column(ratio=1)
    for start in range(0, len(panels), across):
        grid.add_row(*panels[start : start + across])
    yield grid
    scores = Table(
        "Model", "Replies", "Different", "Valid", "Tokens", "Time each", "Cost", box=None, header_style="dim"
    )
    for score in experiment.scores():
        spent = score.spent
        scores.add_row(
            score.model,
            f"{score.replies} of {experiment.times}",
            str(score.different),
            f"{score.valid} of {score.judged}" if score.judged else "–",
            f"{spent.tokens:,}",
            f"{spent.seconds / spent.calls:.1f} s" if spent.calls else "–",
            "unknown" if spent.unpriced_calls else money(spent.cost),
        )
    yield scores
    yield Text(f"Spent: {experiment.spent.in_words}", "dim")


def _panel(group: lab.Group) -> Panel:
    first = group.runs[0]
    verdict = "no reply" if first.reply is None else {True: "valid", False: "invalid", None: ""}[first.valid]
    title = ", ".join(filter(None, [counted(len(group.runs), "run"), verdict, "as recorded" * group.as_recorded]))
    body = [Text(first.error or first.problem, "red")] if first.error or first.problem else []
    if first.reply:
        body += [Text(first.reply.text.strip())] if first.reply.text.strip() else []
        body += [Text.assemble((call.name, "cyan"), f" {call.arguments}") for call in first.reply.tool_calls]
    models = [run.model for run in group.runs]
    body.append(Text(", ".join(f"{models.count(model)} × {model}" for model in dict.fromkeys(models)), "dim"))
    colour = "green" if first.valid else "red" if first.error or first.problem else "dim"
    return Panel(Group(*body), title=Text(title), title_align="left", border_style=colour)
