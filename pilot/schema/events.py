"""What a build reports. Events are printed by --json and stored for replay, so their shapes are public."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter

from pilot.base.data import Data
from pilot.base.text import counted, money
from pilot.schema.checks import Check, ReadmeTrial, Result, Stack
from pilot.schema.pages import Flaw, Page
from pilot.schema.plan import Decision, Fate, Task
from pilot.schema.spec import Spec
from pilot.schema.state import Account, Objection, UserRequest, Verdict


class Spending(Data):
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    """Dollars, for the calls whose price is known."""
    unpriced_calls: int = 0
    seconds: float = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def in_words(self) -> str:
        cached = f" ({self.cached_tokens:,} cached)" if self.cached_tokens else ""
        parts = [counted(self.calls, "call"), counted(self.tokens, "token") + cached]
        if self.cost or (self.calls and not self.unpriced_calls):
            parts.append(money(self.cost) + (f" and {self.unpriced_calls} unpriced" if self.unpriced_calls else ""))
        return ", ".join(parts)

    @staticmethod
    def total(parts: "Collection[Spending]") -> "Spending":
        return Spending(**{name: sum(getattr(part, name) for part in parts) for name in Spending.model_fields})


class StepStarted(Data):
    type: Literal["step"] = "step"
    step: int
    name: str
    agent: str
    doing: str
    task: int | None = None
    """The task's place in the plan, from 1."""
    tasks: int = 0


class TaskStarted(Data):
    type: Literal["task"] = "task"
    number: int
    tasks: int
    title: str


class Note(Data):
    type: Literal["note"] = "note"
    text: str
    warning: bool = False


class Said(Data):
    type: Literal["message"] = "message"
    agent: str
    text: str


class Attached(Data):
    type: Literal["attachment"] = "attachment"
    name: str
    kind: Literal["text", "image", "page"]
    size: str
    problem: str
    """Why agents cannot be shown it."""
    image: str = ""


class Called(Data):
    type: Literal["call"] = "call"
    call: int
    agent: str
    model: str
    spent: Spending
    total: Spending
    window: int = 0
    """How many tokens the model takes in one call."""


class ToolUsed(Data):
    type: Literal["tool"] = "tool"
    name: str
    subject: str
    error: str = ""


class CommandRan(Data):
    type: Literal["command"] = "command"
    command: str
    status: int
    output: str
    by_user: bool = False


class Checked(Data):
    type: Literal["check"] = "check"
    result: Result


class Swept(Data):
    type: Literal["sweep"] = "sweep"
    pages: tuple[Page, ...]
    flaws: tuple[Flaw, ...]
    older_flaws: int = 0
    """How many more the app had before the task."""
    gaps: tuple[str, ...] = ()


class Tested(Data):
    type: Literal["tested"] = "tested"
    summary: str
    findings: tuple[Check, ...]
    suggestions: tuple[str, ...]


class HandEdited(Data):
    type: Literal["hand_edit"] = "hand_edit"
    paths: tuple[str, ...]
    before: str
    after: str
    """The snapshots between which these files changed."""
    carried_from: int | None = None
    """The step from which a revision has brought them here."""


class Judged(Data):
    type: Literal["verdicts"] = "verdicts"
    verdicts: tuple[Verdict, ...]


class FixesListed(Data):
    type: Literal["alternatives"] = "alternatives"
    hypothesis: str
    fixes: tuple[str, ...]


class FixTried(Data):
    type: Literal["attempt"] = "attempt"
    number: int
    title: str
    outcome: str
    result: str
    diff: str


class Diff(Data):
    type: Literal["diff"] = "diff"
    text: str
    paged: bool = False


class SpecProposed(Data):
    type: Literal["spec"] = "spec"
    spec: Spec
    checks: tuple[Check, ...]
    obsolete: tuple[str, ...] = ()
    amended: tuple[str, ...] = ()
    """How earlier examples and set-ups change."""


class ExamplesShown(Data):
    type: Literal["examples"] = "examples"
    spec: Spec
    checks: tuple[Check, ...]


class PlanProposed(Data):
    type: Literal["plan"] = "plan"
    stack: Stack
    decisions: tuple[Decision, ...]
    tasks: tuple[Task, ...]
    model: str
    cost_range: tuple[float, float] | None
    cap: str


class TaskFate(Data):
    title: str
    fate: Fate
    why: str = ""


class RevisionProposed(Data):
    type: Literal["revision"] = "revision"
    title: str
    decisions: tuple[Decision, ...]
    """Others that change with it."""
    stack: dict[str, str]
    """Its fields that change, with their new values."""
    tasks: tuple[TaskFate, ...]
    estimate: Spending
    """What the tasks to redo cost when they were first built."""
    afresh: Spending
    """The same for all that a rewind would have built again."""
    data: tuple[str, ...]
    """Where the app has stored data. A revision does not convert it."""

    @property
    def facts(self) -> list[tuple[str, str]]:
        rows = [(each.topic, each.chosen) for each in self.decisions]
        rows += [(name.replace("_", " ").capitalize(), value or "none") for name, value in self.stack.items()]
        estimate = f"About {self.estimate.in_words}, as the tasks to redo cost at first." if self.estimate.calls else ""
        estimate = estimate or "No model call for what is kept."
        rows.append(("Estimate", f"{estimate} A kept task is redone too if it conflicts or its checks fail."))
        if self.afresh.calls:
            rows.append(("By rewind", f"All of it would be built again. It took {self.afresh.in_words}."))
        if self.data:
            rows.append(
                (
                    "Your data",
                    f"{', '.join(self.data)} is backed up and left in place. Do not count on its being converted.",
                )
            )
        return rows


class RequestsSplit(Data):
    type: Literal["requests"] = "requests"
    requests: tuple[UserRequest, ...]


class FileChanged(Data):
    path: str
    added: int
    removed: int
    why: str


class TaskReview(Data):
    type: Literal["review"] = "review"
    number: int
    tasks: int
    title: str
    account: Account
    files: tuple[FileChanged, ...]
    results: tuple[Result, ...]
    verdicts: tuple[Verdict, ...]
    assessment: str
    objections: tuple[Objection, ...]
    notes: tuple[str, ...]
    spent: Spending
    total: Spending
    sweep: Swept | None = None
    tested: Tested | None = None
    since_last: str = ""
    """A diff from what the user saw at this task's review before."""


class Replied(Data):
    type: Literal["answer"] = "answer"
    question: str
    asked: str
    text: str
    by: Literal["human", "default"]
    detail: str = ""
    """What the question was about, such as a command."""
    edits: str = ""
    """For a long text that the user was given to edit: the lines that they changed."""


class Committed(Data):
    type: Literal["commit"] = "commit"
    commit: str
    subject: str


class Finished(Data):
    type: Literal["done"] = "done"
    ok: bool = True
    summary: str
    run: str = ""
    start: str = ""
    """What the user types in the app's folder."""
    address: str = ""
    sign_in: str = ""
    readme: ReadmeTrial | None = None
    unverified: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    total: Spending


class FileFate(Data):
    path: str
    action: Literal["create", "change", "delete"]


class MovePreview(Data):
    type: Literal["preview"] = "preview"
    kind: str
    step: int
    files: tuple[FileFate, ...]
    commits: bool
    kept: tuple[str, ...]
    left_behind: tuple[str, ...]
    not_restored: tuple[str, ...]
    replaces: str | None = None
    """The commit of the move before, which leaves git's branch."""
    after: str = ""
    """What happened in that step."""
    requests: tuple[str, ...] = ()
    """What the user asked for since, which will be offered again."""

    @property
    def in_git(self) -> str:
        if self.replaces:
            fate = "is replaced by a new one" if self.commits else "is taken off git's branch"
            return f"The last move's unpushed commit, {self.replaces[:7]}, {fate}."
        return "A new commit records the difference; git's history is not rewritten." * self.commits


Event = Annotated[
    StepStarted
    | TaskStarted
    | Note
    | Said
    | Attached
    | Called
    | ToolUsed
    | CommandRan
    | Checked
    | Swept
    | Tested
    | HandEdited
    | Judged
    | FixesListed
    | FixTried
    | Diff
    | SpecProposed
    | ExamplesShown
    | PlanProposed
    | RevisionProposed
    | RequestsSplit
    | TaskReview
    | Replied
    | Committed
    | Finished
    | MovePreview,
    Field(discriminator="type"),
]
EVENTS: TypeAdapter[Event] = TypeAdapter(Event, config=ConfigDict(defer_build=True))
