"""The record's tables. A change here needs a migration."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, ForeignKey, MetaData, Text, UniqueConstraint, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from pilot.schema.steps import Trait

FORMAT = "0002"
"""The newest migration, named here so that opening a current record need not import Alembic."""


_EMPTY = text("''")


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {str: Text, Any: JSON(none_as_null=True)}


class Blob(Table):
    """A file's content, compressed."""

    __tablename__ = "blobs"
    hash: Mapped[str] = mapped_column(primary_key=True)
    zlib: Mapped[bytes]


class TreeRow(Table):
    """A snapshot: all of its files, or how it differs from `base`."""

    __tablename__ = "trees"
    hash: Mapped[str] = mapped_column(primary_key=True)
    base: Mapped[str | None] = mapped_column(ForeignKey("trees.hash"))
    drift: Mapped[int]
    """Entries changed since the last full snapshot."""
    zlib: Mapped[bytes]


class Document(Table):
    """JSON that many rows share: a state, a part of one, or a set of tool schemas."""

    __tablename__ = "documents"
    hash: Mapped[str] = mapped_column(primary_key=True)
    json: Mapped[str]


class JobRow(Table):
    __tablename__ = "jobs"
    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    text: Mapped[str]
    caps: Mapped[Any]
    at: Mapped[datetime] = mapped_column(default=now)


class Step(Table):
    """One run of a step. Its state, files and git position are those after it."""

    __tablename__ = "steps"
    id: Mapped[int] = mapped_column(primary_key=True)
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("steps.id"), index=True)
    replaces_id: Mapped[int | None] = mapped_column(ForeignKey("steps.id"))
    """An abandoned run of the same step, whose model calls and answers this one may use."""
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    task: Mapped[int | None]
    name: Mapped[str]
    agent: Mapped[str]
    status: Mapped[str]
    """open, done or abandoned."""
    title: Mapped[str] = mapped_column(default="")
    next: Mapped[str | None]
    state: Mapped[str] = mapped_column(ForeignKey("documents.hash"))
    tree: Mapped[str] = mapped_column(ForeignKey("trees.hash"))
    base_tree: Mapped[str] = mapped_column(ForeignKey("trees.hash"))
    trial_tree: Mapped[str | None] = mapped_column(ForeignKey("trees.hash"))
    edited: Mapped[Any]
    git_branch: Mapped[str | None]
    git_head: Mapped[str | None]
    git_operation: Mapped[str | None]
    git_commit: Mapped[str | None]
    """The commit that this step made."""
    traits: Mapped[str] = mapped_column(default="", server_default=_EMPTY)
    """Separated by spaces."""
    at: Mapped[datetime] = mapped_column(default=now)

    def has(self, trait: Trait) -> bool:
        return trait in self.traits.split()


class Branch(Table):
    __tablename__ = "branches"
    name: Mapped[str] = mapped_column(primary_key=True)
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"))
    open_id: Mapped[int | None] = mapped_column(ForeignKey("steps.id"))
    """The unfinished step after `step_id`."""


class MarkerRow(Table):
    __tablename__ = "markers"
    name: Mapped[str] = mapped_column(primary_key=True)
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"), index=True)
    kind: Mapped[str]
    """answer, choice, fix, task or manual."""
    by: Mapped[str]
    topic: Mapped[str]
    chosen: Mapped[str]
    others: Mapped[Any]
    why: Mapped[str]


class FixRow(Table):
    """A candidate fix."""

    __tablename__ = "alternatives"
    id: Mapped[int] = mapped_column(primary_key=True)
    episode_id: Mapped[int] = mapped_column(ForeignKey("steps.id"), index=True)
    kind: Mapped[str]
    """fix, or sample for a fresh attempt at the task."""
    by: Mapped[str]
    title: Mapped[str]
    plan: Mapped[str]
    hypothesis: Mapped[str]
    outcome: Mapped[str] = mapped_column(default="untried")
    tried_in: Mapped[int | None] = mapped_column(ForeignKey("steps.id"))
    result: Mapped[str] = mapped_column(default="")
    diff: Mapped[str] = mapped_column(default="")
    fingerprint: Mapped[str] = mapped_column(default="")
    """Of the files that it led to."""
    signature: Mapped[str] = mapped_column(default="")
    """Of the failure that it led to."""


class Lesson(Table):
    """What a dead end taught. It outlives the rewind that left it."""

    __tablename__ = "lessons"
    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"))
    text: Mapped[str]


class Effect(Table):
    """Something that a step did to the world or learned from it."""

    __tablename__ = "effects"
    __table_args__ = (UniqueConstraint("step_id", "position"),)
    id: Mapped[int] = mapped_column(primary_key=True)
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"))
    position: Mapped[int]
    kind: Mapped[str]
    request_hash: Mapped[str]
    request: Mapped[Any] = mapped_column(nullable=True)
    finished: Mapped[bool] = mapped_column(default=False)
    result: Mapped[Any] = mapped_column(nullable=True)
    error: Mapped[str] = mapped_column(default="", server_default=_EMPTY)
    """Why it failed. A finished one was refused, and is refused again on a resume; any other is tried again."""
    trees: Mapped[Any] = mapped_column(nullable=True)
    """The files afterwards, where it changed them or found them changed."""
    seal: Mapped[str | None]
    """Shows that a consent was given by this user, and did not arrive with the record."""


class MessageRow(Table):
    """One message. Its hash covers its parent, so conversations share their beginnings."""

    __tablename__ = "messages"
    hash: Mapped[str] = mapped_column(primary_key=True)
    parent: Mapped[str | None] = mapped_column(ForeignKey("messages.hash"))
    role: Mapped[str]
    text: Mapped[str]
    parts: Mapped[Any] = mapped_column(nullable=True)
    """Tool calls, images and the provider's own blocks."""


class Call(Table):
    """One request to a model, whether or not it was answered."""

    __tablename__ = "calls"
    id: Mapped[int] = mapped_column(primary_key=True)
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"), index=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    task: Mapped[int | None]
    agent: Mapped[str]
    model: Mapped[str]
    prompt: Mapped[str] = mapped_column(ForeignKey("messages.hash"))
    options: Mapped[str] = mapped_column(ForeignKey("documents.hash"))
    reply: Mapped[str | None] = mapped_column(ForeignKey("messages.hash"))
    raw: Mapped[str]
    reasoning: Mapped[str]
    stop: Mapped[str | None]
    error: Mapped[str]
    input_tokens: Mapped[int]
    cache_read_tokens: Mapped[int]
    cache_write_tokens: Mapped[int]
    output_tokens: Mapped[int]
    reasoning_tokens: Mapped[int]
    cost: Mapped[float | None]
    seconds: Mapped[float]
    at: Mapped[datetime] = mapped_column(default=now)


class EventRow(Table):
    __tablename__ = "events"
    id: Mapped[int] = mapped_column(primary_key=True)
    step_id: Mapped[int] = mapped_column(ForeignKey("steps.id"), index=True)
    position: Mapped[int]
    """How many effects of the step came before it."""
    type: Mapped[str]
    json: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)


class Move(Table):
    """A rewind, switch, undo or revision. It is stored before any file changes, to be finished after a crash."""

    __tablename__ = "moves"
    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    from_branch: Mapped[str] = mapped_column(ForeignKey("branches.name"))
    from_id: Mapped[int] = mapped_column(ForeignKey("steps.id"))
    to_branch: Mapped[str] = mapped_column(ForeignKey("branches.name"))
    to_id: Mapped[int] = mapped_column(ForeignKey("steps.id"))
    plan: Mapped[Any]
    finished: Mapped[bool] = mapped_column(default=False)
    at: Mapped[datetime] = mapped_column(default=now)


class Letter(Table):
    """An answer, a message, a pause or a stop, sent to a build from outside it."""

    __tablename__ = "inbox"
    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    body: Mapped[Any]
    effect_id: Mapped[int | None] = mapped_column(ForeignKey("effects.id"))
    """The question that an answer is for."""
    seal: Mapped[str | None]
    status: Mapped[str] = mapped_column(default="waiting")
    """waiting, taken or dropped."""
    taken_in: Mapped[int | None] = mapped_column(ForeignKey("steps.id"))
    at: Mapped[datetime] = mapped_column(default=now)


class FactRow(Table):
    """What holds for the folder whatever the step: the current branch, what is installed."""

    __tablename__ = "facts"
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]
