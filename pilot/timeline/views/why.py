"""Traces a line to its hunk's verdict, its task, its requirements and the human's answers."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.base.text import counted, well_formed
from pilot.files.disk import read_file
from pilot.files.file import File
from pilot.files.hunks import line_origins
from pilot.files.secrets.redactor import is_secret_file
from pilot.files.text import readable, split_lines, without_end
from pilot.project.project import Project
from pilot.schema.events import Replied
from pilot.schema.plan import Decision, Task
from pilot.schema.spec import Requirement
from pilot.schema.state import State, Verdict
from pilot.schema.steps import GIT_CHANGE, MOVES, REVISION, Trait
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.step_contents import events_of, parent_of, verdicts_of
from pilot.timeline.views.blame import Place, first_written, is_hand_edit

Origin = Literal["pilot", "applied", "hand", "git", "adopted", "unrecorded"]


class GivenAnswer(Data):
    question: str
    answer: str
    step: int
    marker: str
    by: Literal["human", "default"]
    cited: bool
    """Whether a requirement of the task quotes it. The others were only known to whoever wrote the line."""


class Explanation(Data):
    path: str
    line: int
    text: str
    step: int
    """The step that wrote the line to the file."""
    step_name: str
    origin: Origin
    """Applied: by `pilot apply`. Adopted: there before the record began. Unrecorded: newer than `step`, the last."""
    written_as: str
    """Its path and line number at that step."""
    author: str = ""
    author_step: int | None = None
    """The step whose conversation drafted it."""
    verdicts: tuple[Verdict, ...] = ()
    """The verdict that let it in, then any that the human gave at review."""
    fix: Decision | None = None
    task: Task | None = None
    requirements: tuple[Requirement, ...] = ()
    answers: tuple[GivenAnswer, ...] = ()
    feedback: tuple[str, ...] = ()
    """What the human had asked for at the task's review."""
    decisions: tuple[Decision, ...] = ()
    """Those that the task's code spells out."""
    adapted: str = ""
    """If it was written to adapt the task to a revision: what the user had decided anew."""
    carried: tuple[str, ...] = ()
    """The revisions that have brought it along since."""
    request: str = ""
    commit: str | None = None
    """The task's commit, or git's HEAD when the line arrived."""


def explain(record: Record, step: Step, path: str, line: int) -> Explanation:
    """Why line `line`, counted from 1, of `path` stands as it does after `step`."""
    text = _line_of(recorded_file(record, step, path), path, line)
    writer, place, end, carried_in = first_written(record, step, Place(path, line))
    origin = _origin(record, writer, place)
    found = Explanation(
        path=well_formed(path),
        line=line,
        text=text,
        step=writer.id,
        step_name=writer.name,
        origin=origin,
        written_as=f"{well_formed(place.path)}:{place.line}",
        carried=tuple(_revision_of(record, each).title for each in reversed(carried_in)),
    )
    if origin in ("git", "adopted"):
        return found.but(commit=writer.git_head)
    if origin == "hand":
        return found.but(author="You")
    later = _rest_of_task(record, writer, end)
    verdicts = _verdicts(record, writer, later, place, text)
    state = record.content.state(writer.state)
    found = found.but(
        verdicts=verdicts,
        request=state.job.text,
        commit=next((each.git_commit for each in [writer, *later] if each.git_commit), None),
        **_purpose(record, writer, state),
    )
    if origin == "applied":
        return found
    if verdicts and verdicts[0].by == "You":
        return found.but(origin="hand", author="You")
    return found.but(**_authorship(record, writer))


def recorded_file(record: Record, step: Step, path: str) -> File:
    file = record.content.file(record.content.tree(step.tree).get(path))
    if file is None:
        raise UsageError(f"{path} is not on record at step {step.id}. Ignored, secret and very large files never are.")
    return file


def _line_of(file: File, path: str, line: int) -> str:
    text = readable(file)
    if text is None:
        raise UsageError(f"{path} is a binary file, so it has no lines.")
    lines = split_lines(text)
    if not 1 <= line <= len(lines):
        raise UsageError(f"{path} has {counted(len(lines), 'line')}, so there is no line {line}.")
    return without_end(lines[line - 1])


def _origin(record: Record, writer: Step, place: Place) -> Origin:
    if parent_of(record, writer) is None:
        return "adopted"
    if is_hand_edit(record, writer, place):
        return "hand"
    if writer.name in (GIT_CHANGE, *MOVES):
        return "git"
    return "applied" if writer.has(Trait.APPLIES) else "pilot"


def _revision_of(record: Record, step: Step) -> Step:
    return next((each for each in record.history.line(step) if each.name == REVISION), step)


def _rest_of_task(record: Record, writer: Step, last: Step) -> list[Step]:
    """The steps of the writer's task that follow it on the way to `last`, oldest first."""
    since = list(takewhile(lambda each: each.id >= writer.id, record.history.line(last)))[::-1]
    if not since or since[0].id != writer.id:
        return []
    of_task = takewhile(lambda each: not each.has(Trait.STARTS_UNIT), since[1:])
    return [each for each in of_task if each.job_id == writer.job_id]


def _verdicts(record: Record, writer: Step, later: Sequence[Step], place: Place, text: str) -> list[Verdict]:
    def on_file(verdicts: Sequence[Verdict]) -> list[Verdict]:
        return [each for each in verdicts if each.path == well_formed(place.path) and each.verdict != "drop"]

    def rank(verdict: Verdict) -> tuple[bool, int]:
        return f"+{text}" not in verdict.text.split("\n"), _distance(verdict, place.line)

    # Pilot's verdicts on its own files, such as SPEC.md, are in the state and in no event.
    own = (
        record.content.state(writer.state).work.verdicts
        if writer.has(Trait.STARTS_UNIT)
        else verdicts_of(record, writer)
    )
    found = sorted(on_file(own), key=rank)[:1]
    for step in later:
        by_human = [each for each in on_file(verdicts_of(record, step)) if each.by == "You" and not rank(each)[0]]
        found += sorted(by_human, key=rank)[:1] if found else []
    return found


def _distance(verdict: Verdict, line: int) -> int:
    """Only roughly where the hunk lies, since its header counts hunks above it that were dropped."""
    match = re.search(r"\+(\d{1,9}),(\d{1,9})", verdict.header)
    start, length = map(int, match.groups()) if match else (1, 0)
    return max(start - line, line - (start + length - 1), 0)


def drafted_in(record: Record, writer: Step) -> Step | None:
    """Code is drafted in one step, and reaches the files in the review that follows."""
    earlier = record.history.line(writer) if writer.has(Trait.ADMITS) else ()
    return next((each for each in earlier if each.has(Trait.DRAFTS)), None)


def _authorship(record: Record, writer: Step) -> dict[str, object]:
    author = drafted_in(record, writer)
    if author is None:
        return {"author": writer.agent}
    marker = next((each for each in record.history.markers(author.id, author.id) if each.kind == "fix"), None)
    fix = marker and Decision.model_validate(marker, from_attributes=True)
    return {"author": author.agent, "author_step": author.id, "fix": fix}


def _purpose(record: Record, writer: Step, state: State) -> dict[str, object]:
    task = next((each for each in state.tasks if each.id == (state.work.task or writer.task)), None)
    if task is None:
        return {}
    requirements = [each for each in state.spec.requirements if each.id in task.requirements]
    answers = _answers(record, writer, requirements)
    return {
        "task": task,
        "requirements": requirements,
        "answers": answers,
        "decisions": [each for each in state.decisions if task.rests_on(each.topic)],
        "adapted": task.carried.revision if task.carried else "",
        "feedback": state.work.asked,
    }


def _answers(record: Record, writer: Step, requirements: Sequence[Requirement]) -> list[GivenAnswer]:
    sources = [_words(each.source) for each in requirements]
    answers = []
    for marker in {each.topic: each for each in record.history.decisions(writer) if each.kind == "answer"}.values():
        step = record.history.step(marker.step_id)
        replies = [event for event in events_of(record, step) if isinstance(event, Replied)]
        # A bare "Yes" stands in too many sentences to count as quoted.
        quotable = [words for words in map(_words, (marker.topic, marker.chosen)) if len(words.strip()) > 3]
        answers.append(
            GivenAnswer(
                question=marker.topic,
                answer=marker.chosen,
                step=marker.step_id,
                marker=marker.name,
                by=replies[-1].by if replies else "human" if step.has(Trait.REVISES) else "default",
                cited=any(words in source for words in quotable for source in sources),
            )
        )
    return answers


def _words(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])


def explain_on_disk(project: Project, path: str, line: int) -> Explanation:
    """The file may have changed since the last step."""
    record, head = project.record, project.record.history.head
    recorded = record.content.file(record.content.tree(head.tree).get(path))
    if recorded is None and (is_secret_file(path) or project.worktree.scanner.ignore().covers(path)):
        raise UsageError(f"{path} is ignored or secret, so Pilot keeps no history of it.")
    file = read_file(project.root / path)
    if file is None:
        raise UsageError(f"There is no file {path} in the project. For one that has gone, add --at STEP.")
    file = record.content.shown(file)
    text = _line_of(file, path, line)
    if (index := line_origins(recorded, file)[line - 1]) is not None:
        return explain(record, head, path, index + 1).but(line=line)
    name = well_formed(path)
    return Explanation(
        path=name,
        line=line,
        text=text,
        step=head.id,
        step_name=head.name,
        origin="unrecorded",
        written_as=f"{name}:{line}",
    )
