"""The state of a build: all that one step hands to the next. Field names are a stored format."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from pilot.base.data import Data, Entry
from pilot.schema.attachments import Attachment
from pilot.schema.checks import Check, Linter, ReadmeTrial, Result, Stack, Suspect
from pilot.schema.jobs import JOB_KINDS, JobKind, JobName
from pilot.schema.pages import Flaw, Page
from pilot.schema.plan import Decision, Plan, Reopened, Task
from pilot.schema.revision import Revision
from pilot.schema.spec import Answered, Requirement, Spec, SpecChange, Unclear


class Job(Data):
    """What the user asked for by one command. Spending caps cover a job, across resumes and forks."""

    id: int = 0
    kind: JobName
    text: str = ""
    commits: bool = True
    tree: str = ""
    """The files as the job found them. Tests among them are the user's."""
    git_branch: str | None = None
    interrupts: int | None = None
    """The step at which an unfinished build waits for this job to end."""
    is_aside: bool = False
    """It runs while another process builds, and is on no line of history."""
    paused_at: int | None = None
    """The step at which a cap or the model stopped a `fix`, whose progress was then taken off the files."""
    stack_before: Stack | None = None
    """Where a flag has replaced a command for this job."""
    commands: dict[str, str] = {}
    """The install, run, test and lint commands that the user has named. No plan changes them."""
    overruled: dict[str, str | bool] = {}
    """The fields of the stack as they were without those."""
    linters: tuple[Linter, ...] = ()
    environment: str = ""
    """The Python environment that was activated when it began."""
    failure: str = ""
    """Why it ended without success."""

    @property
    def rules(self) -> JobKind:
        return JOB_KINDS[self.kind]


class UserRequest(Data):
    """One single thing that the human asked for."""

    id: int
    kind: Literal["bug", "change", "feature", "question"]
    text: str
    sentences: tuple[int, ...] = ()
    replans: bool = False
    """Whether it alters the spec, the stack or the plan."""
    task: int = 0
    """The task that was under way when it was made."""
    was_heard: bool = False
    """The agent at work on that task was told at once."""
    status: Literal["open", "active", "handled"] = "open"

    @property
    def changes_spec(self) -> bool:
        return self.kind == "feature" or (self.kind == "change" and self.replans)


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
    reply: str = ""
    """To a finding that the author holds to be mistaken."""


class Dispute(Data):
    """A claim that a check, and not the code, is wrong."""

    check: str
    why: str


class Fact(Data):
    """Something that the Debugger has looked up. It holds for as long as its file is unchanged."""

    call: str
    text: str
    path: str = ""
    blob: str = ""
    pictures: tuple[str, ...] = ()


class Fix(Data):
    """One alternative, with what came of it."""

    id: int = 0
    kind: Literal["fix", "sample"] = "fix"
    by: str = "Debugger"
    title: str
    plan: str = ""
    hypothesis: str = ""
    outcome: Literal["untried", "cured", "unconfirmed", "better", "same", "worse", "duplicate", "dropped"] = "untried"
    tried_in: int | None = None
    result: str = ""
    diff: str = ""
    fingerprint: str = ""
    signature: str = ""


class Debugging(Data):
    episode: int
    """The step that began it; its alternatives are stored under this."""
    began_with: str = ""
    """The first failure, for the reviewer to judge its cure by."""
    signature: str = ""
    """Of the failure that the untried alternatives are meant for."""
    hypothesis: str = ""
    discarded: tuple[str, ...] = ()
    facts: tuple[Fact, ...] = ()
    suspects: tuple[Suspect, ...] = ()
    recent: tuple[str, ...] = ()
    tried: int = 0
    outcomes: tuple[str, ...] = ()
    cycles: int = 0
    retreats: int = 0
    """How often it has gone back a state since the last fix was tried."""
    searched: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    picked: int | None = None


class Sweep(Data):
    """The latest look at every page, and what the Developer has heard of earlier ones."""

    tree: str = ""
    pages: tuple[Page, ...] = ()
    flaws: tuple[Flaw, ...] = ()
    """Only those that the task has brought."""
    gaps: tuple[str, ...] = ()
    told: tuple[str, ...] = ()
    """The key of a flaw, for each time that it went to the Developer."""
    rounds: int = 0


class FirstReview(Data):
    """The snapshots between which lay the first change that was reviewed for a task."""

    before: str
    after: str


class CommitMessage(Data):
    text: str = ""
    by: Literal["model", "user", "pilot"] = "pilot"
    is_stale: bool = False
    """Whether the user has edited the change since it was written."""
    refusal: str = ""
    """What git's commit-msg hook said against it."""
    reworded: bool = False
    """Whether a model has already had its try at satisfying that hook."""

    @property
    def subject(self) -> str:
        return self.text.partition("\n")[0]


class Work(Data):
    """Progress on the task at hand."""

    task: int = 0
    repairing: bool = False
    """Whether the Debugger wrote the proposal, whose cure must then be confirmed by a run of its own."""
    account: Account = Account()
    proposal: tuple[Proposed, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    first_review: FirstReview | None = None
    feedback: tuple[str, ...] = ()
    """What the author must address next."""
    hints: tuple[str, ...] = ()
    asked: tuple[str, ...] = ()
    """What the human asked for at review; it now belongs to the task."""
    heard: tuple[Answered, ...] = ()
    """Messages that an agent heard at work, each with what it said next. They have yet to be split."""
    report: str = ""
    """A fault that the human saw and no check shows."""
    log: str = ""
    """What the app logged when the human last tried it."""
    hunk_rounds: int = 0
    task_rounds: int = 0
    debugging: Debugging | None = None
    disputes: tuple[Dispute, ...] = ()
    results: tuple[Result, ...] = ()
    failed_before: tuple[str, ...] = ()
    """Checks that `fix` found failing, and was not asked about."""
    spec_before: Entry | None = None
    """`State.spec_file` when the task began."""
    began: str = ""
    """The files once Pilot had written its own for the task."""
    checked: str = ""
    """The tree that `results` describe."""
    sweep: Sweep = Sweep()
    tested: str = ""
    """What the Tester says that it tried."""
    weakened: tuple[str, ...] = ()
    """Changes that made model-written tests weaker, for the Task Reviewer to judge."""
    allowed_tests: tuple[str, ...] = ()
    protected_tests: tuple[str, ...] = ()
    """The user's test files that they have agreed, or not agreed, to have weakened."""
    reviewed: bool = False
    assessment: str = ""
    is_undone: bool = False
    """Whether the Task Reviewer still holds that the task has not been done."""
    approved: str = ""
    """The fingerprint of the changes that the human approved."""
    objections: tuple[Objection, ...] = ()
    """What the reviewers still object to when their rounds are used up."""
    notes: tuple[str, ...] = ()
    """Whatever else the human should know at review."""
    rewritten: tuple[str, ...] = ()
    """The files as the pre-commit hook left them, each time that it changed them."""
    looked_at: str = ""
    """The files as they were when the human last reviewed this task."""
    hunks_seen: str = ""
    """The fingerprint of the changes that the human has been through hunk by hunk."""
    message: CommitMessage = CommitMessage()
    stays_uncommitted: bool = False
    stuck: str = ""
    carried: tuple[Proposed, ...] = ()
    """What a revision has brought along of an approved task. Only what differs from it is reviewed."""
    left_out: tuple[Proposed, ...] = ()
    """What did not fit."""


class Chat(Data):
    exchange: str = ""
    """The stored message with which the conversation so far ends."""
    news: str = ""
    """What became of the model's last edits."""
    shown: tuple[Attachment, ...] = ()
    """Those that the conversation so far holds."""
    read_only: bool = False
    rules: dict[str, str] = {}
    """`Context.rules_seen`, for the conversation so far."""
    said: tuple[str, ...] = ()
    turns: int = 0
    """How many of `said` belong to this chat."""


class State(Data):
    version: Literal[1] = 1
    job: Job
    description: str = ""
    """The user's own words for the app; empty for a project that Pilot adopted."""
    words: tuple[str, ...] = ()
    """All that the user has asked for, message by message."""
    wish: str = ""
    """The words that are being split, specified or planned."""
    attachments: tuple[Attachment, ...] = ()
    """What the user has shown in this job."""
    arriving: tuple[Attachment, ...] = ()
    """What the job's first words name. Its first step takes these in."""
    answers: tuple[Answered, ...] = ()
    amendments: tuple[str, ...] = ()
    """What the human has asked to change in the spec or plan that is being written."""
    unclear: tuple[Unclear, ...] = ()
    """Questions still to be put to the human."""
    spec: Spec = Spec()
    spec_change: SpecChange | None = None
    checks: tuple[Check, ...] = ()
    stack: Stack = Stack()
    commands: dict[str, str] = {}
    """Those that flags gave to `new` or `init`."""
    sign_in: str = ""
    """How a newcomer gets into the app, such as the name and password of a sample account."""
    decisions: tuple[Decision, ...] = ()
    ignore: tuple[str, ...] = ()
    plan: Plan | None = None
    spec_file: Entry | None = None
    """SPEC.md as Pilot last wrote it, so that the user's edits to it can be told apart."""
    reopened: Reopened | None = None
    revision: Revision | None = None
    """One that is being worked out, and has changed nothing yet."""
    postponed: tuple[str, ...] = ()
    """What the user asked for on a line of history that they left. It is offered again when the work ends."""
    tasks: tuple[Task, ...] = ()
    requests: tuple[UserRequest, ...] = ()
    work: Work = Work()
    chat: Chat = Chat()
    baseline: Result | None = None
    """The project's tests before this job touched anything."""
    tested_tree: str = ""
    """The files that the Tester last used in this job."""
    suggestions: tuple[str, ...] = ()
    """The Tester's, which the user has not taken up."""
    passed: tuple[str, ...] = ()
    """Checks that passed at the last commit."""
    retired: tuple[str, ...] = ()
    """The highest ids that earlier jobs gave to a check and a requirement. None is ever used again."""
    remarks: tuple[str, ...] = ()
    """Objections overruled and checks withdrawn or waived: the final summary names them."""
    programs: tuple[str, ...] = ()
    """What must be installed on the machine, by this job's plan."""
    readme_trial: ReadmeTrial | None = None
    """This job's."""
    readme_tried: str = ""
    """The stamp of the last trial that ran, in this job or an earlier one."""

    @property
    def task(self) -> Task:
        return next(task for task in self.tasks if task.id == self.work.task)

    @property
    def begun(self) -> list[Task]:
        """The tasks that a new plan leaves in place."""
        return [task for task in self.tasks if task.status != "todo" or task.id == self.work.task or task.carried]

    @property
    def todo(self) -> tuple[Task, ...]:
        return tuple(task for task in self.tasks if task.status == "todo")

    @property
    def is_last_task(self) -> bool:
        return all(task.id == self.work.task for task in self.todo)

    @property
    def commits_task(self) -> bool:
        """What was not in git before a revision is not committed by it."""
        return self.job.commits and (self.task.carried is None or self.task.carried.commits)

    @property
    def lasting_stack(self) -> Stack:
        """A command that a flag gave outlasts its job only once finished work rests on it."""
        is_relied_on = any(task.status == "done" for task in self.tasks)
        return (self.stack if is_relied_on else self.job.stack_before or self.stack).but(**self.job.overruled)

    @property
    def next_task_id(self) -> int:
        return max((task.id for task in self.tasks), default=0) + 1

    @property
    def next_request_id(self) -> int:
        return max((request.id for request in self.requests), default=0) + 1

    @property
    def live_checks(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if not check.withdrawn)

    @property
    def findings(self) -> tuple[Check, ...]:
        """The Tester's, for the task at hand."""
        return tuple(check for check in self.live_checks if check.finding and check.task == self.work.task)

    @property
    def next_check_id(self) -> str:
        return f"C{self._highest('C', self.checks) + 1}"

    @property
    def next_requirement_id(self) -> str:
        return f"R{self._highest('R', self.spec.requirements) + 1}"

    @property
    def last_ids(self) -> tuple[str, str]:
        """The highest that a check and a requirement have had."""
        return f"C{self._highest('C', self.checks)}", f"R{self._highest('R', self.spec.requirements)}"

    def _highest(self, letter: str, present: Sequence[Check | Requirement]) -> int:
        ids = (
            *self.retired,
            *self.passed,
            *(each for task in self.tasks for each in task.requirements),
            *(each.id for each in present),
        )
        return max((int(each[1:]) for each in ids if each.startswith(letter)), default=0)

    def with_spec_change(self) -> "State":
        change = self.spec_change
        if change is None:
            return self
        requirements = {each.id: each for each in (*self.spec.requirements, *change.spec.requirements)}
        spec = change.spec.but(
            requirements=[each for name, each in requirements.items() if name not in change.obsolete]
        )
        checks = {each.id: each for each in (*self.checks, *change.checks)}.values()
        marked = [each.but(withdrawn="obsolete") if each.id in change.obsolete else each for each in checks]
        return self.but(spec=spec, checks=marked, spec_change=None)

    def with_plan(self, plan: Plan) -> "State":
        topics = {each.topic for each in plan.decisions}
        return self.but(
            plan=None,
            amendments=(),
            stack=plan.stack,
            ignore=plan.ignore,
            programs=plan.programs,
            decisions=(*(each for each in self.decisions if each.topic not in topics), *plan.decisions),
            tasks=(*self.begun, *plan.tasks),
            checks=[each.but(task=plan.assigned.get(each.id, each.task)) for each in self.checks],
        )

    def with_words(self, *messages: str) -> "State":
        """A message counts again if the user has said something else in between."""
        words = filter(None, [*(self.words or [self.description]), *messages])
        return self.but(words=[each for each, _ in groupby(words)])

    def with_answer(self, answered: Answered) -> "State":
        return self.but(answers=(*(each for each in self.answers if each != answered), answered))

    def having_decided(self, question: str, answer: str) -> "State":
        """It replaces any earlier answer to that question."""
        others = (each for each in self.answers if each.question != question)
        return self.but(answers=(*others, Answered(question=question, answer=answer)))

    def working(self, **changes: object) -> "State":
        return self.but(work=self.work.but(**changes))

    def having_heard(self, messages: Sequence[str], reply: str = "") -> "State":
        """What the user says to an agent at work belongs to its task, until it has been split."""
        if not messages:
            return self
        heard = (Answered(question=text, answer=reply.strip()) for text in messages)
        return self.working(asked=(*self.work.asked, *messages), heard=(*self.work.heard, *heard))

    def with_remark(self, text: str) -> "State":
        """For both the task's review and the final summary."""
        return self.but(remarks=(*self.remarks, text)).working(notes=(*self.work.notes, text))

    def with_task(self, changed: Task) -> "State":
        return self.but(tasks=[changed if task.id == changed.id else task for task in self.tasks])

    def with_check(self, changed: Check) -> "State":
        return self.but(checks=[changed if check.id == changed.id else check for check in self.checks])
