"""How `show` draws one step."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from pilot.base.text import counted
from pilot.cli.console import coloured_diff, columns, heading, indented
from pilot.cli.screens.events import results, screen
from pilot.llm.messages import Message, ToolCall
from pilot.schema.state import Verdict
from pilot.timeline.views.conversations import arguments
from pilot.timeline.views.step import Details, FileStat, ModelCall

_PROMPT_LINES, _OUTPUT_LINES, _DIFF_LINES = 8, 30, 200
_LINE_CHARACTERS = 100
_SHOWN_ELSEWHERE = ("step", "task", "call", "tool", "command", "check", "verdicts", "alternatives", "attempt", "answer")
_VERDICT_STYLES = {"apply": "green", "drop": "red", "rework": "yellow"}
_DIFF_TITLES = {"proposed": "Proposed, not yet written", "committed": "Committed"}


def step_screen(found: Details, saved: Sequence[Path], *, full: bool) -> RenderableType:
    return Group(*_StepScreen(found, full).parts(saved))


def stat_screen(files: Sequence[FileStat]) -> RenderableType:
    return columns(((f"+{each.added}", f"-{each.removed}", each.path) for each in files), "green", "red", "")


def verdict_line(verdict: Verdict) -> Text:
    return Text.assemble((verdict.verdict, _VERDICT_STYLES[verdict.verdict]), f" ({verdict.by}): {verdict.reason}")


class _StepScreen:
    def __init__(self, found: Details, full: bool) -> None:
        self._found, self._full, self._was_cut = found, full, False

    def parts(self, saved: Sequence[Path]) -> Iterator[RenderableType]:
        found = self._found
        yield Text.assemble((f"Step {found.step}: {found.name}", "bold"), f"  {found.title}")
        yield columns((row for row in self._facts() if row[1]), "cyan", "")
        for exchange in found.calls:
            yield from _section(f"Call {exchange.call}", self._exchange(exchange))
        told = (screen(event) for event in found.events if event.type not in _SHOWN_ELSEWHERE)
        yield from (part for part in told if part is not None)
        yield from _section("Questions", self._questions())
        yield from _section("Verdicts", self._verdicts())
        yield from _section("Commands", self._commands())
        yield from _section("Checks", self._checks(saved))
        yield from _section("Alternatives", self._alternatives())
        yield from _section("Failures", (Text(each, "red") for each in found.failures))
        if found.diff:
            diff = coloured_diff(self._cut(found.diff, _DIFF_LINES))
            yield from _section(_DIFF_TITLES.get(found.change, "Diff"), iter([diff]))
        if self._was_cut:
            yield Text("\n--full shows what is left out.", "dim")

    def _facts(self) -> Iterator[tuple[str, str]]:
        found = self._found
        when = f"{datetime.fromisoformat(found.at).astimezone():%Y-%m-%d %H:%M:%S}"
        yield "By", f"{found.agent}, {when}" + (f", after step {found.parent}" if found.parent else "")
        yield "Status", {"done": "", "open": "unfinished"}.get(found.status, found.status)
        yield "Task", found.task or ""
        yield "Commit", found.commit or ""
        yield "Spent", found.spent.in_words if found.spent.calls else ""
        for each in found.markers:
            decision = f"{each.topic} → {each.chosen}" if each.chosen else ""
            others = f"Also on offer: {'; '.join(each.others)}" if each.others else ""
            yield "Marker", "\n".join(filter(None, [f"[{each.name}] {decision}", each.why, others]))

    def _exchange(self, exchange: ModelCall) -> Iterator[RenderableType]:
        cost = exchange.spent.in_words.partition(", ")[2]
        follows = f"; continues call {exchange.continues}" if exchange.continues else ""
        yield Text(f"{exchange.model}, {cost}, {exchange.spent.seconds:.1f} s{follows}", "dim")
        for message in exchange.messages:
            yield Text(message.role, "cyan")
            yield indented(Text(self._cut(_spoken(message), _PROMPT_LINES), "dim"))
        if exchange.reasoning:
            yield Text("reasoning", "cyan")
            yield indented(Text(self._cut(exchange.reasoning, _PROMPT_LINES), "dim"))
        if exchange.reply:
            yield Text("reply" if exchange.stop == "done" else f"reply ({exchange.stop})", "bold cyan")
            yield indented(Text(self._cut(_spoken(exchange.reply), _DIFF_LINES)))
        if exchange.error:
            yield Text(exchange.error, "red")

    def _questions(self) -> Iterator[RenderableType]:
        for each in self._found.questions:
            question = each.question
            yield Text.assemble((question.text, "bold"), (f"  {question.id}", "dim"))
            if question.detail:
                yield indented(Text(self._cut(question.detail, _OUTPUT_LINES)))
            yield indented(columns(((option.id, option.label) for option in question.options), "cyan", ""))
            if each.answer is None:
                yield Text("Not answered.", "yellow")
            else:
                who = "You answered" if each.answer.by == "human" else "Taken by default"
                yield Text.assemble(f"{who}: ", (each.answer.spoken(question), "cyan"))

    def _verdicts(self) -> Iterator[RenderableType]:
        for each in self._found.verdicts:
            yield Text.assemble((each.path, "bold"), (f" {each.header}", "cyan"))
            yield indented(verdict_line(each))
            # An applied hunk stands in the diff below.
            if each.verdict != "apply" or not self._found.diff:
                yield indented(coloured_diff(self._cut(each.text, _OUTPUT_LINES)))

    def _commands(self) -> Iterator[RenderableType]:
        for each in self._found.commands:
            ending = "interrupted" if each.status is None else f"exit status {each.status}"
            output = [self._cut(text, _OUTPUT_LINES) for text in (each.stdout, each.stderr) if text.strip()]
            yield Text(f"$ {each.command}")
            yield indented(Text("\n".join([*output, ending]), "dim"))

    def _checks(self, saved: Sequence[Path]) -> Iterator[RenderableType]:
        for each in self._found.checks:
            yield results([each])
            if each.evidence:
                yield indented(Text(self._cut(each.evidence, _OUTPUT_LINES), "dim"))
        yield from (Text(f"Saved {path}") for path in saved)
        if not saved and (count := len(self._found.screenshots)):
            yield Text(f"{counted(count, 'screenshot')} on record; to save: --screenshots DIR", "dim")

    def _alternatives(self) -> Iterator[RenderableType]:
        hypothesis = ""
        for each in self._found.alternatives:
            if each.hypothesis != hypothesis:
                yield Text(f"Hypothesis: {(hypothesis := each.hypothesis)}")
            outcome = f"  {each.outcome} at step {each.tried_in}" if each.tried_in else f"  {each.outcome}"
            yield Text.assemble((each.title, "bold"), (outcome, "green" if each.outcome == "cured" else "yellow"))
            yield indented(Text("\n".join(filter(None, [each.plan, each.result])), "dim"))
            if each.tried_in == self._found.step and each.diff and not self._found.diff:
                yield indented(coloured_diff(self._cut(each.diff, _DIFF_LINES)))

    def _cut(self, text: str, most_lines: int) -> str:
        text = text.rstrip("\n")
        head = "\n".join(text.split("\n")[:most_lines])[: most_lines * _LINE_CHARACTERS]
        if self._full or len(text) - len(head) < _LINE_CHARACTERS:
            return text
        self._was_cut = True
        return f"{head.rstrip()}\n[… {len(text) - len(head):,} more characters]"


def _spoken(message: Message) -> str:
    images = [f"[{counted(len(message.images), 'image')}]"] if message.images else []
    return "\n".join(filter(None, [message.text.strip(), *images, *map(_tool_call, message.tool_calls)]))


def _tool_call(call: ToolCall) -> str:
    lines = [f"→ {call.name}"]
    for name, value in arguments(call.arguments):
        text, label = value.rstrip("\n"), f"  {name}:" if name else " "
        lines += [label, *(f"    {line}" for line in text.split("\n"))] if "\n" in text else [f"{label} {text}"]
    return "\n".join(lines)


def _section(title: str, parts: Iterator[RenderableType]) -> Iterator[RenderableType]:
    if listed := list(parts):
        yield Group(heading(title), *listed)
