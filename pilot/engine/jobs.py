"""The entrances to the step machine. Each starts a job: one thing that the user asked for."""

from collections.abc import Callable, Mapping, Sequence

from pilot.base.errors import UsageError
from pilot.base.text import one_line
from pilot.context.commands import grant_commands
from pilot.context.session import Session
from pilot.engine import project_commands
from pilot.engine.steps import Flow
from pilot.files.file import Change
from pilot.schema.attachments import Attachment
from pilot.schema.checks import Check, ShellCheck, names_port
from pilot.schema.events import Note
from pilot.schema.questions import Question
from pilot.schema.spec import Spec
from pilot.schema.state import Chat, Job, State
from pilot.schema.steps import INTERRUPTED, Trait
from pilot.shell.python_environments import activated_environment
from pilot.store.history import FIRST_BRANCH, Trees
from pilot.store.tables import JobRow, Step
from pilot.timeline import snapshot
from pilot.timeline.moves import moves


def begin(
    session: Session,
    job: Job,
    flow: Flow,
    *,
    checks: Sequence[str] = (),
    caps: Mapping[str, object] = {},
    attachments: Sequence[Attachment] = (),
    prepare: Callable[[State], State] = lambda state: state,
    is_asked_for: bool = True,
) -> None:
    """Put the job on record. `orchestrator.run` then works through it.

    A folder that is not on record is first adopted, by a job that is not asked for and that no flag applies to.
    """
    project = session.project
    record, history = project.record, project.record.history
    if history.is_empty and not (job.rules.founds or job.rules.adopts):
        begin(session, Job(kind="init"), flow, is_asked_for=False)
    runs_checks = is_asked_for and (job.commits or job.rules.runs_own_tests)
    if runs_checks:
        project_commands.allow_typed(session, checks)
    adopting = history.is_empty
    if not adopting:
        moves.finish_interrupted(session)
        snapshot.record_present(project, session.frontend)
        interrupted = _interrupted_step(session, job)
        job = job.but(interrupts=interrupted or (history.head.id if job.rules.revises else None))
    with record.transaction():
        tree = project.worktree.snapshot(near=None) if adopting else history.head.tree
        row = record.add(JobRow(kind=job.kind, text=session.redact(job.text), caps=dict(caps)))
        position = project.git_position()
        job = job.but(id=row.id, text=row.text, tree=tree, git_branch=position.branch)
        first = State(job=job, description=job.text if job.rules.founds else "", wish=job.text)
        state = (first if adopting else _carried_over(session, job)).but(arriving=attachments)
        state = prepare(
            project_commands.with_commands(session, with_user_checks(state, checks), runs_checks=runs_checks)
        )
        step = Step(
            parent_id=None if adopting else history.head.id,
            job_id=job.id,
            name=job.kind,
            agent="You",
            status="done",
            title=one_line(job.text),
            next=flow.entrances[job.kind],
            traits=Trait.FOUNDS
            if job.rules.founds
            else Trait.PASSIVE
            if job.rules.adopts or job.rules.read_only or job.rules.revises
            else "",
            state=record.content.put_state(state),
            git_branch=position.branch,
            git_head=position.head,
            git_operation=position.operation,
        )
        Trees(disk=tree, base=tree).store_in(step)
        history.add(step)
        if adopting:
            history.add_branch(FIRST_BRANCH, step)
        history.branch.step_id, history.branch.open_id = step.id, None


def adopt_again(session: Session, flow: Flow) -> None:
    """In a project on record, `init` notes the commands that it is given, or looks for tests if it knows none."""
    record, typed = session.project.record, project_commands.typed_commands(session)
    is_unfinished, state = record.history.head.next is not None, record.present_state
    if typed and is_unfinished:
        raise UsageError("A job is unfinished here. End it with `pilot resume`, or give these flags to the next one.")
    if not typed and (state.stack.test or not state.job.rules.adopts):
        return
    begin(session, Job(kind="init"), flow)


def _interrupted_step(session: Session, job: Job) -> int | None:
    project = session.project
    history = project.record.history
    if history.head.next is None:
        return None
    state = project.record.present_state
    if job.rules.inspects and not state.job.rules.inspects:
        raise UsageError(f"`pilot {state.job.kind}` is unfinished here. End it with `pilot resume`, then test the app.")
    # Whoever starts something else, other than a question, has given a side job up. A build still waits.
    while state.job.rules.on_the_side and (state.job.rules.read_only or not job.rules.read_only):
        _put_back(session, state.job)
        if state.job.interrupts is None:
            return None
        with project.record.transaction():
            snapshot.return_to_interrupted(project, state)
        if history.head.next is None:
            return None
        state = project.record.present_state
    if job.rules.on_the_side:
        snapshot.abandon_open_step(project)
        return history.branch.open_id or history.head.id
    if any(task.carried for task in state.todo):
        raise UsageError("A revision is unfinished here. Go on with `pilot resume`, or take it back with `pilot undo`.")
    question = history.pending_question()
    if question and Question.model_validate(question.request).stuck:
        _put_back(session, state.job)
    elif history.head.tree != history.head.base_tree or (state.job.rules.founds and not state.passed):
        raise UsageError(
            "A build is unfinished here. Go on with `pilot resume`, where you can ask for changes at any question, "
            "or take back its last task with `pilot undo`."
        )
    snapshot.abandon_open_step(project)
    session.frontend.show(
        Note(text=f"The unfinished request is set aside; `pilot rewind {history.head.id}` returns to it.")
    )
    return None


def _put_back(session: Session, given_up: Job) -> None:
    """Take work that nobody has approved off the disk."""
    project = session.project
    content, history = project.record.content, project.record.history
    snapshot.abandon_open_step(project)
    head = history.head
    unapproved = {
        each.path: each.before for each in content.changes(head.base_tree, head.tree) if each.path not in head.edited
    }
    with project.record.transaction():
        tree = content.put_changed(head.tree, unapproved)
        if changes := content.changes(head.tree, tree):
            snapshot.append(
                project, INTERRUPTED, "Pilot", f"the {given_up.kind} is given up", Trees(disk=tree, base=tree)
            )
            project.worktree.write(changes)
    if changes:
        text = f"The unfinished {given_up.kind} is taken off your files; `pilot rewind {head.id}` returns to it."
        session.frontend.show(Note(text=text, warning=True))


def _carried_over(session: Session, job: Job) -> State:
    record = session.project.record
    state = record.present_state
    retired = state.last_ids
    done = {task.id for task in state.tasks if task.status == "done"}
    start = record.content.state(record.history.steps(job_id=state.job.id)[0].state)
    # A request that is set aside before any of it was built leaves no trace in the spec.
    is_untouched = record.history.head.next is not None and not done and not job.interrupts
    state = start if is_untouched else _as_built(state, start)
    state = state.but(stack=state.lasting_stack)
    spec, checks = state.spec, [check.but(task=0) for check in state.live_checks if check.id in state.passed]
    if not state.description and not any(check.requirements for check in checks):
        # In an adopted project they describe one past change, and not the whole.
        unnumbered = [request.but(sentences=()) for request in state.requests]
        spec, state = Spec(), state.but(decisions=(), answers=(), words=(), requests=unnumbered)
    lasting = ("description", "words", "answers", "decisions", "sign_in", "spec_file", "passed", "readme_tried")
    kept = {name: getattr(state, name) for name in (*lasting, "stack", "commands", "postponed")}
    chat = Chat(said=state.chat.said)
    requests = [request for request in state.requests if request.status == "open"]
    return State(
        job=job, wish=job.text, spec=spec, checks=checks, requests=requests, chat=chat, retired=retired, **kept
    )


def _as_built(state: State, start: State) -> State:
    """What the tasks that are not done were to add is left out, and what they were to amend is as the job found it."""
    undone = {task.id for task in state.tasks if task.status != "done"}
    unbuilt = {each for task in state.tasks for each in task.requirements}
    unbuilt -= {each for task in state.tasks if task.id not in undone for each in task.requirements}
    worded, checked = {each.id: each for each in start.spec.requirements}, {each.id: each for each in start.checks}
    requirements = [worded.get(each.id) if each.id in unbuilt else each for each in state.spec.requirements]
    return state.but(
        spec=state.spec.but(requirements=list(filter(None, requirements))),
        checks=[checked.get(each.id, each) if each.task in undone else each for each in state.live_checks],
    )


def with_user_checks(state: State, commands: Sequence[str]) -> State:
    for command in commands:
        how = ShellCheck(command=command)
        if earlier := next((check for check in state.live_checks if check.how == how), None):
            state = state.with_check(earlier.but(task=None))
        else:
            check = Check(id=state.next_check_id, title=one_line(command), how=how, owner="user")
            state = state.but(checks=(*state.checks, check))
    return state


def startable(state: State, session: Session, run: str, *, serves: bool) -> State:
    """To name the command that starts the app is to allow it."""
    project_commands.vet(session, "--run", [run])
    if not (run or state.stack.run):
        raise UsageError(
            "Pilot does not know how this project is started. Name the command with --run, "
            "and add --server if it starts a web server on $PORT."
        )
    grant_commands(session, [run])
    named = state.stack.but(run=run, serves=names_port(run)) if run else state.stack
    stack = named.but(serves=serves or named.serves)
    commands = state.job.commands | ({"run": run} if run else {})
    return state.but(stack=stack, job=state.job.but(stack_before=state.stack, commands=commands))


def start_repository(session: Session) -> None:
    """Create one, and commit the files as they are, except any that hold a secret."""
    project = session.project
    project.create_repository()
    assert project.repository
    content = project.record.content
    files = {}
    for path, entry in content.tree(project.worktree.snapshot(near=None)).items():
        if leaks := session.redactor.secrets.leaks(Change(path, None, content.file(entry))):
            session.frontend.show(Note(text=f"Left uncommitted: {leaks[0]}", warning=True))
        else:
            files[path] = content.file(entry)
    project.repository.commit(files, "Add the existing files", 0, session.shell)


def warn_of_another_environment(session: Session) -> None:
    state = session.project.record.present_state
    if state.job.environment not in ("", str(activated_environment())) and not state.description:
        text = f"This job began with {state.job.environment} activated. If the checks need that, stop and activate it."
        session.frontend.show(Note(text=text, warning=True))


def retry_if_stuck(session: Session) -> None:
    """To resume a stuck build unattended is to ask for another try."""
    effect = session.project.record.history.pending_question()
    if effect and not session.inbox.has_answer_for({effect.step_id}):
        question = Question.model_validate(effect.request)
        if question.stuck and question.recommended == "retry":
            session.inbox.post_answer(effect, question.recommendation())
