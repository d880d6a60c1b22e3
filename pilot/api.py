"""All that a front end can do to a project. Front ends parse, ask and show; the rest starts here.

A job returns when it is done. It raises Waiting at a question that nobody answers, Stopped when it is told to stop, and
PilotError when it fails. In each case `resume` goes on.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from threading import Event as Signal
from typing import Any

from pilot.base.errors import PilotError, Refused, UsageError
from pilot.base.paths import RECORD_FOLDER
from pilot.base.templates import stray_overrides
from pilot.context import data_changes
from pilot.context.budget import CAPS, OverBudget
from pilot.context.inbox import Inbox
from pilot.context.intake import Intake
from pilot.context.questions import post_answer
from pilot.context.redaction import Redactor, secrets_of, survey
from pilot.context.reviews import post_review
from pilot.context.session import Session
from pilot.engine import agreed_moves, fix, interruptions, jobs, launches, revising
from pilot.engine.aside import ask_aside
from pilot.engine.first_model import choose_model
from pilot.engine.steps import Flow
from pilot.engine.user import User
from pilot.files.edits.parser import parse_edits
from pilot.git.clones import url_in
from pilot.git.repository import require_git
from pilot.llm.errors import ModelError
from pilot.llm.providers.registry import open_model
from pilot.project.config import load_settings, remember_model
from pilot.project.project import Project, reading, writing
from pilot.schema.attachments import Utterance
from pilot.schema.events import Note
from pilot.schema.questions import Question, Review, choose
from pilot.schema.settings import Settings
from pilot.schema.state import Job, State
from pilot.schema.steps import REWIND, SWITCH, UNDO
from pilot.shell.runner import Outcome
from pilot.shell.sandbox.grants import Grants
from pilot.store.lock import Busy, lock_holder
from pilot.store.tables import Move
from pilot.timeline.moves import moves
from pilot.timeline.moves.plan import MovePlan, to_branch, to_target, to_undo
from pilot.timeline.pull_request.branch import PullRequest, prepare_pull_request
from pilot.timeline.snapshot import record_present


@dataclass
class Pilot:
    root: Path
    user: User
    flags: dict[str, Any] = field(default_factory=dict)
    """Settings that were given for this run; None where one was not."""
    is_resumable: bool = False
    """Whether the last job left something for `resume`."""
    is_driving: bool = False
    """Whether a job's steps are running here now, so that `say` and `stop` would reach them."""
    stopping: Signal | None = None
    """Once set, it stops this object's job, even one that has yet to begin. `stop` reaches whichever is running."""

    # Jobs. Each holds the project's lock while it runs.

    def new(self, description: str, checks: Sequence[str] = ()) -> None:
        require_git()
        settings = load_settings(None, self.flags)
        model = settings.model or choose_model(self.user, settings, self.flags)
        open_model(model, settings)
        with self._session(create=True) as session:
            session.settings = session.settings.model_copy(update={"model": model})
            session.project.create_repository()
            self._begin(session, Job(kind="new", text=description), checks)
            self.user.frontend.show(Note(text=f"Building in {self.root}"))
            self._drive(session)

    def init(self) -> None:
        with self._session(create=True) as session:
            if not session.project.record.history.is_empty:
                jobs.adopt_again(session, self._flow)
                return
            question = choose(
                "There is no git repository here. Without one, Pilot keeps its history but makes no commits.",
                takes_text=False,
                create="Create one, and commit the files as they are",
                without="Go on without",
            )
            can_answer = self.user.assume_yes or self.user.frontend.present
            if session.project.repository is None and can_answer and self.user.ask(question).choice == "create":
                jobs.start_repository(session)
            self._begin(session, Job(kind="init"))

    def change(self, request: str, checks: Sequence[str] = ()) -> None:
        self._run(Job(kind="change", text=request), checks, create=False)

    def fix(self, files: Sequence[Path], checks: Sequence[str], *, commits: bool, out: Path | None = None) -> None:
        paths = fix.paths_in(self.root, files)
        if out:
            out.mkdir(parents=True, exist_ok=True)
        with self._session(create=True) as session:
            job_id = fix.begin(session, self._flow, paths, checks, commits=commits, caps=self._caps)
            try:
                self._drive(session)
            finally:
                if out:
                    fix.write_results(session.project, job_id, out)

    def test(self, words: str = "", *, run: str = "", serves: bool = False, mends: bool = True) -> None:
        """`run` replaces the command that starts the app, and `serves` says whether that starts a server."""
        with self._session(create=True) as session:
            job = Job(kind="test", text=words, commits=mends)
            self._begin(session, job, prepare=partial(jobs.startable, session=session, run=run, serves=serves))
            self._drive(session)

    def apply(self, reply: str, name: str) -> None:
        try:
            if not parse_edits(reply):
                raise UsageError(
                    f"{name} holds no edits. Each needs a path, then a fenced file or a SEARCH/REPLACE block."
                )
        except Refused as refusal:
            raise UsageError(f"Nothing was written. {refusal}") from refusal
        with self._session(create=True) as session:
            job = Job(kind="apply", text=Path(name).name, commits=False)
            self._begin(session, job, prepare=lambda state: state.but(wish=session.redact(reply)))
            self._drive(session)

    def chat(self, first_message: str = "", *, read_only: bool = False) -> None:
        self._run(Job(kind="chat", text=first_message), prepare=lambda s: s.but(chat=s.chat.but(read_only=read_only)))

    def ask(self, question: str) -> None:
        """It also works while another process builds."""
        job = Job(kind="ask", text=question, commits=False)
        if not self.is_running:
            return self._run(job)
        with reading(self.root) as project:
            session = self._session_in(project, self._settings())
            return ask_aside(session, self._flow, self._said(session, job), self._caps)

    def revise(self, marker: str | None = None, to: str = "", *, drop: str = "") -> None:
        """Take a decision differently, or take a task out, and carry all the work since to a new branch."""
        with self._session() as session:
            revising.begin(self.user, session, self._flow, marker, session.redact(to), drop, caps=self._caps)
            self._drive(session)

    def resume(self, answer: str | None = None, question_id: str | None = None) -> None:
        with self._session(resuming=True) as session:
            record, history = session.project.record, session.project.record.history
            moves.finish_interrupted(session)
            fix.take_up_again(session, self._flow)
            if answer is not None:
                post_answer(self._intake(session.project), answer, question_id)
            elif self.user.assume_yes:
                jobs.retry_if_stuck(session)
            if history.head.next is None and record.present_state.postponed:
                self._begin(session, Job(kind="change"))
            if history.head.next is None:
                if (last := record.present_state.job).failure:
                    raise PilotError(
                        f"There is nothing to resume: `pilot {last.kind}` ended in failure. {last.failure}"
                    )
                self.user.frontend.show(
                    Note(text='Nothing is unfinished here. To go further: pilot change "what you want"')
                )
                return
            jobs.warn_of_another_environment(session)
            with record.transaction():
                job = history.job(history.head.job_id)
                job.caps = {**job.caps, **self._caps}
            self._drive(session)

    # The inbox. These need no lock, so they work from any thread or process while a build runs.

    @property
    def is_running(self) -> bool:
        return lock_holder(self.root / RECORD_FOLDER) is not None

    def answer(self, typed: str, question_id: str | None = None) -> Question:
        with reading(self.root) as project:
            return post_answer(self._intake(project), typed, question_id)

    def review(self, review: Review, report: str = "") -> Question:
        """Answer the review of a task or a chat turn with all its hunks at once, or with a report about the app."""
        with reading(self.root) as project:
            return post_review(self._intake(project), review, report)

    def say(self, message: str) -> None:
        with reading(self.root) as project:
            if project.record.history.head.next is None:
                raise UsageError(
                    'Nothing is under way here, so nobody would hear that. Use: pilot change "what you want"'
                )
            Inbox(project).post_message(self._intake(project).utterance(message))

    def stop(self, *, to_ask: bool = False) -> bool:
        """Whether there was anything to stop. With `to_ask`, the build asks its user what to do and can then go on."""
        with reading(self.root) as project:
            if is_running := self.is_running:
                Inbox(project).post("pause" if to_ask else "stop", {})
        return is_running

    # History.

    def mark(self, name: str) -> int:
        with self._session() as session:
            return moves.mark(session, name).step_id

    def rewind(self, target: str | None, *, keep_mine: bool = False) -> Move | None:
        def plan_in(project: Project) -> MovePlan:
            return to_target(project, target or agreed_moves.pick_target(self.user, project), keep_mine=keep_mine)

        return self._move(REWIND, target, plan_in)

    def undo(self) -> Move | None:
        return self._move(UNDO, None, to_undo)

    def switch(self, branch: str) -> Move | None:
        return self._move(SWITCH, branch, partial(to_branch, name=branch))

    def pull_request(self, base: str | None = None, branch: str | None = None) -> PullRequest:
        with self._session() as session:
            return prepare_pull_request(session, base, branch)

    def accept(self, name: str) -> tuple[list[str], Path]:
        """Apply what an agent's command did to ignored files. Names them, and the folder with their backups."""
        with self._session() as session:
            return data_changes.accept(session.project.root, name)

    # The app and commands, in the user's own folder.

    def start_app(self, *, restarts: bool = True) -> int:
        with reading(self.root) as project:
            return launches.launch_app(
                self.user, Session(project, self._settings(), self.user.frontend), restarts=restarts
            )

    def run_command(self, command: str, *, real_data: bool = False) -> Outcome:
        launches.confirm_if_destructive(self.user, command, self.root)
        # A running build holds the lock, and takes its own snapshots.
        with suppress(Busy), self._session(create=True) as session:
            if session.project.record.history.is_empty:
                self._begin(session, Job(kind="init"), is_asked_for=False)
            moves.finish_interrupted(session)
            record_present(session.project)
        with reading(self.root) as project:
            session = Session(project, self._settings(), self.user.frontend)
            return launches.launch_command(session, command, real_data=real_data)

    def grant(self, named: Mapping[str, Sequence[str | Path]], *, revoke: bool = False) -> Grants:
        return launches.change_grants(self.root, named, revoke=revoke)

    @cached_property
    def _flow(self) -> Flow:
        # The source lies in agents/, where a type checker knows it under that name.
        flow: Flow = import_module("pilot.agents").FLOW
        return flow

    @property
    def _caps(self) -> dict[str, object]:
        return {name: self.flags[name] for name in CAPS if self.flags.get(name) is not None}

    def _settings(self, *, resuming: bool = False) -> Settings:
        return load_settings(self.root, self.flags, resuming=resuming)

    def _intake(self, project: Project) -> Intake:
        return Intake(project, Redactor(secrets_of(self.root, survey(self.root), self._settings())), self.user.folder)

    @contextmanager
    def _session(self, *, create: bool = False, resuming: bool = False) -> Iterator[Session]:
        settings = self._settings(resuming=resuming)
        with writing(self.root, create=create) as project:
            session = self._session_in(project, settings)
            with session.inbox.watched(), closing(session.mcp_servers):
                yield session

    def _session_in(self, project: Project, settings: Settings) -> Session:
        user, chooser = self.user, partial(choose_model, self.user, flags=self.flags)
        session = Session(
            project, settings, user.frontend, user.assume_yes, user.waits, chooser, self.flags, user.folder
        )
        session.inbox.stop = self.stopping or session.inbox.stop
        return session

    def _move(self, kind: str, target: str | None, plan_in: Callable[[Project], MovePlan]) -> Move | None:
        with self._session() as session:
            made = agreed_moves.move(self.user, session, self._flow, kind, target, plan_in)
            record = session.project.record
            self.is_resumable = bool(record.history.head.next or record.present_state.postponed)
            return made

    def _said(self, session: Session, job: Job) -> Utterance:
        said = replace(self._intake(session.project), is_quoted=self.user.is_quoting).utterance(job.text)
        # An address that opens a question names the repository that it is about.
        repository = url_in(job.text) if job.rules.read_only else None
        return said.but(attachments=[each for each in said.attachments if each.name != repository])

    def _begin(self, session: Session, job: Job, checks: Sequence[str] = (), **options: Any) -> None:
        if job.rules.has_words:
            said = self._said(session, job)
            job, options["attachments"] = job.but(text=said.text), said.attachments
        jobs.begin(session, job, self._flow, checks=checks, caps=self._caps, **options)

    def _run(self, job: Job, checks: Sequence[str] = (), *, create: bool = True, **options: Any) -> None:
        with self._session(create=create) as session:
            self._begin(session, job, checks, **options)
            self._drive(session)

    def _drive(self, session: Session) -> None:
        frontend, history = self.user.frontend, session.project.record.history
        self.is_resumable = self.is_driving = True
        remember_model(
            self.root, session.settings, is_chosen=bool(self.flags.get("model") or self.flags.get("base_url"))
        )
        for warning in stray_overrides():
            frontend.show(Note(text=warning, warning=True))
        try:
            state = self._steps(session)
            if state.job.rules.converses and state.wish:
                job, caps = Job(kind="change", text=state.wish), history.job(state.job.id).caps
                jobs.begin(session, job, self._flow, caps=caps, attachments=state.attachments)
                state = self._steps(session)
        finally:
            self.is_driving = False
            frontend.busy("")
        self.is_resumable = bool(state.job.paused_at)
        if state.job.failure:
            raise PilotError(state.job.failure)

    def _steps(self, session: Session) -> State:
        try:
            return interruptions.run(session, self._flow)
        except (ModelError, OverBudget) as error:
            if not fix.give_up_for_now(session, self._flow, str(error)):
                raise
            return interruptions.run(session, self._flow)
