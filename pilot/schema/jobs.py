"""All that differs between the kinds of job."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

JobName: TypeAlias = Literal["new", "init", "change", "fix", "test", "apply", "chat", "ask", "revise"]


@dataclass(frozen=True)
class JobKind:
    founds: bool = False  # It builds a whole app from nothing.
    adopts: bool = False  # It only puts an existing folder on record.
    on_the_side: bool = False  # It may interrupt an unfinished build, which goes on afterwards.
    read_only: bool = False
    has_words: bool = False  # Its text is a message of the user's, which may name attachments.
    takes_requests: bool = False  # The user's feedback is split into requests, which can change the plan.
    runs_own_tests: bool = False  # To start it is to allow the project's own tests to run.
    repairs: bool = False  # Its one task is to make failing checks pass. If it cannot, it puts the files back.
    inspects: bool = False  # It looks for faults in the app as it stands, so an old one counts too.
    converses: bool = False  # The user's next message follows each change.
    revises: bool = False  # It works out a revision, and leaves the line as it found it. Agreed, it becomes a build.


JOB_KINDS: dict[JobName, JobKind] = {
    "new": JobKind(has_words=True, founds=True, takes_requests=True),
    "init": JobKind(adopts=True),
    "change": JobKind(has_words=True, takes_requests=True, runs_own_tests=True),
    "fix": JobKind(on_the_side=True, runs_own_tests=True, repairs=True),
    "test": JobKind(has_words=True, takes_requests=True, runs_own_tests=True, inspects=True),
    "apply": JobKind(on_the_side=True),
    "chat": JobKind(has_words=True, on_the_side=True, converses=True),
    "ask": JobKind(has_words=True, on_the_side=True, read_only=True),
    "revise": JobKind(on_the_side=True, revises=True),
}
