"""The state of a build: all that one step hands to the next. Field names are a stored format."""

from typing import Literal

from pilot.checking import Check, Result, Stack
from pilot.data import Data, Entry


class Job(Data):
    """What the user asked for by one command. Spending caps cover a job, across resumes and forks."""

    id: int
    kind: Literal["new", "init", "change", "fix", "apply", "chat", "ask"]
    text: str = ""
    commits: bool = True


class Answered(Data):
    question: str
    answer: str


class Requirement(Data):
    id: str
    text: str
    source: str
    """The user's words that it rests on."""


class Spec(Data):
    name: str = ""
    summary: str = ""
    interface: str = ""
    requirements: tuple[Requirement, ...] = ()


class Decision(Data):
    """A choice that was made, with what else was on offer."""

    topic: str
    chosen: str
    why: str = ""
    others: tuple[str, ...] = ()


class Task(Data):
    id: int
    title: str
    details: str = ""
    kind: Literal["build", "fix"] = "build"
    requirements: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    needs: tuple[int, ...] = ()
    status: Literal["todo", "done", "skipped"] = "todo"


class Request(Data):
    """One single thing that the human asked for."""

    id: int
    kind: Literal["bug", "change", "feature", "question"]
    text: str
    status: Literal["open", "handled"] = "open"


class Proposed(Data):
    """A change to one file that no reviewer has seen yet."""

    path: str
    before: Entry | None
    after: Entry | None


class Verdict(Data):
    path: str
    header: str
    text: str
    """The hunk itself."""
    verdict: Literal["apply", "drop", "rework"]
    reason: str
    by: str


class Objection(Data):
    by: str
    text: str


class FileNote(Data):
    path: str
    why: str


class Account(Data):
    """What the author of a change says of it."""

    summary: str = ""
    files: tuple[FileNote, ...] = ()
    how_to_try: str = ""


class Dispute(Data):
    """A claim that a check, and not the code, is wrong."""

    check: str
    why: str


class Work(Data):
    """Progress on the task at hand."""

    task: int = 0
    author: Literal["developer", "debugger", "user"] = "developer"
    account: Account = Account()
    proposal: tuple[Proposed, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    feedback: tuple[str, ...] = ()
    """What the author must address next."""
    hints: tuple[str, ...] = ()
    hunk_rounds: int = 0
    task_rounds: int = 0
    samples: int = 0
    fixes_tried: int = 0
    episode: int | None = None
    """The step that began the current round of debugging; its alternatives are stored under it."""
    hypothesis: str = ""
    facts: tuple[str, ...] = ()
    disputes: tuple[Dispute, ...] = ()
    results: tuple[Result, ...] = ()
    checked: str = ""
    """The tree that `results` describe."""
    assessment: str = ""
    objections: tuple[Objection, ...] = ()
    """What the reviewers still object to when their rounds are used up."""
    notes: tuple[str, ...] = ()
    """Whatever else the human should know at review."""
    stuck: str = ""


class State(Data):
    version: Literal[1] = 1
    job: Job
    description: str = ""
    """The user's own words for the app; empty for a project that Pilot adopted."""
    answers: tuple[Answered, ...] = ()
    amendments: tuple[str, ...] = ()
    """What the human has asked to change in the spec or plan that is being written."""
    spec: Spec = Spec()
    checks: tuple[Check, ...] = ()
    stack: Stack = Stack()
    decisions: tuple[Decision, ...] = ()
    ignore: tuple[str, ...] = ()
    tasks: tuple[Task, ...] = ()
    requests: tuple[Request, ...] = ()
    work: Work = Work()
    baseline: Result | None = None
    """The project's tests before this job touched anything."""
    passed: tuple[str, ...] = ()
    """Checks that passed at the last commit."""
    remarks: tuple[str, ...] = ()
    """Objections overruled and checks withdrawn or waived: the final summary names them."""

    @property
    def task(self) -> Task:
        return next(task for task in self.tasks if task.id == self.work.task)

    @property
    def todo(self) -> tuple[Task, ...]:
        return tuple(task for task in self.tasks if task.status == "todo")

    @property
    def live_checks(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if not check.withdrawn)

    def working(self, **changes: object) -> "State":
        return self.but(work=self.work.but(**changes))

    def with_task(self, changed: Task) -> "State":
        return self.but(tasks=[changed if task.id == changed.id else task for task in self.tasks])

    def with_check(self, changed: Check) -> "State":
        return self.but(checks=[changed if check.id == changed.id else check for check in self.checks])
