"""How `why` and `bisect` are drawn."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from rich.console import Group, RenderableType
from rich.text import Text

from pilot.base.text import clipped, one_line
from pilot.cli.console import coloured_diff, columns
from pilot.cli.screens.step import verdict_line
from pilot.store.tables import Step
from pilot.timeline.views.step import Details
from pilot.timeline.views.why import Explanation

if TYPE_CHECKING:
    from pilot.shell.runner import Outcome

Phrase: TypeAlias = Callable[[str], str]
"""Turns words into a `pilot` command that works from where the user stands."""


def why_screen(found: Explanation, pilot: Phrase) -> RenderableType:
    line = Text.assemble((f"{found.path}:{found.line}", "bold"), f"  {clipped(found.text.strip(), 300)}\n")
    return Group(line, columns(_reasons(found, pilot), "cyan", ""))


def _reasons(found: Explanation, pilot: Phrase) -> Iterator[tuple[str, RenderableType]]:
    renamed = "" if found.written_as.rpartition(":")[0] == found.path else f", as {found.written_as}"
    yield "Written", _origin(found) + renamed
    for verdict in found.verdicts:
        yield "Verdict", verdict_line(verdict)
    if found.fix:
        yield "Fix", Text.assemble(found.fix.chosen, (f"\n{found.fix.why}", "dim"))
    if found.task:
        yield "Task", found.task.title
    for each in found.requirements:
        yield "Requirement", Text.assemble(f"{each.id} {each.text}", (f"\nfrom “{each.source}”", "dim"))
    cited = [each for each in found.answers if each.cited]
    for answer in cited or found.answers:
        how = ["" if answer.by == "human" else "taken by default", "" if cited else "no requirement quotes it"]
        note = f"\n[{answer.marker}] {'; '.join(filter(None, how))}".rstrip()
        yield "Answer", Text.assemble(f"{answer.question} → {answer.answer}", (note, "dim"))
    for decision in found.decisions:
        yield (
            "Decision",
            Text.assemble(one_line(f"{decision.topic}: {decision.chosen}", 300), (f"\n{decision.why}".rstrip(), "dim")),
        )
    if found.adapted:
        yield "Adapted", found.adapted
    for title in found.carried:
        yield "Carried", f"through the revision {title}"
    for words in found.feedback:
        yield "At review", one_line(words, 300)
    if found.request:
        yield "Request", one_line(found.request, 300)
    if found.commit and found.origin not in ("git", "adopted"):
        yield "Commit", Text(found.commit[:7], "yellow")
    if found.origin in ("git", "adopted") and found.commit:
        path, _, line = found.written_as.rpartition(":")
        yield "More", Text(f"git blame -L {line},{line} {found.commit[:7]} -- {path}", "dim")
    elif found.origin not in ("adopted", "unrecorded"):
        yield "More", Text(pilot(f"show {found.author_step or found.step}"), "dim")


def _origin(found: Explanation) -> str:
    step = f"step {found.step}"
    if found.author_step:
        return f"by the {found.author} at step {found.author_step}, and let in at {step}"
    return {
        "pilot": f"by {found.author} at {step} ({found.step_name})",
        "applied": f"at {step}, from a reply that you gave to `pilot apply`",
        "hand": f"by hand, and put on record at {step}",
        "git": f"outside Pilot: it came by git at {step}",
        "adopted": f"before Pilot came: it was adopted at {step}",
        "unrecorded": f"after {step}, the last on record: by hand, by git or by a step that is under way",
    }[found.origin]


def probe_line(step: Step, outcome: "Outcome") -> RenderableType:
    ending = "passes" if outcome.ok else "timed out" if outcome.timed_out else f"fails, exit status {outcome.status}"
    mark = ("✓", "green") if outcome.ok else ("✗", "red")
    return Text.assemble(mark, f" step {step.id} {ending}", (f"  {step.name}", "dim"))


def breakage_screen(culprit: Details, author: Step | None, diff: str, output: str, pilot: Phrase) -> RenderableType:
    rows: list[tuple[str, RenderableType]] = [("Task", culprit.task)] if culprit.task else []
    rows += [("Written", f"by the {author.agent} at step {author.id}")] if author else []
    rows += [("Verdict", verdict_line(each)) for each in culprit.verdicts if each.verdict != "drop"][:5]
    rows += [("Output", Text(output, "dim"))] if output else []
    return Group(
        Text.assemble((f"\nStep {culprit.step} broke it", "bold"), f" ({one_line(f'{culprit.name} {culprit.title}')})"),
        columns(rows, "cyan", ""),
        Text(),
        coloured_diff(clipped(diff, 4000)),
        Text(f"\nMore: {pilot(f'show {author.id if author else culprit.step}')}", "dim"),
    )
