"""What the record says about a folder now, as far as a conversation needs it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pilot.base.errors import UsageError
from pilot.base.paths import record_file
from pilot.context.redaction import mask_for
from pilot.files.file import Change
from pilot.project.project import reading
from pilot.schema.questions import Question
from pilot.schema.state import Job, State


@dataclass(frozen=True)
class Standing:
    name: str
    state: State | None = None
    """None if nothing is on record."""
    question: Question | None = None
    is_unfinished: bool = False
    job_to_come: int = 1
    """The job that the next prompt belongs to."""

    @property
    def job(self) -> Job | None:
        return self.state.job if self.state else None


def standing_of(root: Path) -> Standing:
    if not record_file(root).is_file():
        return Standing(root.name)
    # A record that holds no build yet is refused as bad usage.
    with suppress(UsageError), reading(root) as project:
        history, state = project.record.history, project.record.present_state
        pending, is_unfinished = history.pending_question(), history.head.next is not None
        return Standing(
            name=state.spec.name or root.name,
            state=state,
            question=Question.model_validate(pending.request) if pending else None,
            is_unfinished=is_unfinished,
            job_to_come=state.job.id if is_unfinished else history.jobs()[-1].id + 1,
        )
    return Standing(root.name)


def uncommitted_work(root: Path) -> list[Change]:
    """Pilot's own, with secrets masked."""
    with reading(root) as project:
        content, trees = project.record.content, project.record.history.latest_trees()
        content.shown = mask_for(root).file
        return content.changes(trees.base, trees.disk)
