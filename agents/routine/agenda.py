"""What comes next: the task at hand, the next task, or the next request. None is dropped."""

from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.schema.events import TaskStarted
from pilot.schema.plan import Decision, Task
from pilot.schema.state import State, UserRequest, Work

from ..own_files import write_own_files
from ..words import title_of


def onward(state: State, title: str = "") -> Next:
    """Where to go when nothing is under way."""
    at_hand = state.work.task
    if state.job.rules.converses:
        return Next("chat_turn", state, title)
    if state.todo and not at_hand:
        return Next("carry", state, title) if state.todo[0].carried else Next("start_task", state, title)
    if not state.job.rules.takes_requests:
        return Next("finish", state, title)
    # Between tasks, any request is due; during one, only those made about it.
    due = [each for each in state.requests if each.task == at_hand or not at_hand]
    state = _with_status(state, [each for each in due if each.status == "active"], "handled")
    if request := next((each for each in due if each.status == "open"), None):
        return _take_up(_with_status(state, [request], "active").but(wish=request.text), request, title)
    return Next("finish" if not at_hand else "stuck" if state.work.stuck else "approve_task", state, title)


def taken_together(state: State, requests: list[UserRequest]) -> State:
    """Requests that change the spec are specified and planned in one go."""
    return _with_status(state, requests, "active").but(wish="\n".join(each.text for each in requests) or state.wish)


def has_requests(state: State) -> bool:
    return any(each.task == state.work.task and each.status != "handled" for each in state.requests)


def _with_status(state: State, changed: list[UserRequest], status: str) -> State:
    return state.but(requests=[each.but(status=status) if each in changed else each for each in state.requests])


def _take_up(state: State, request: UserRequest, title: str) -> Next:
    work = state.work
    if request.kind == "question":
        return Next("answer_question", state, title)
    if work.stuck:
        # Advice is of most use all together.
        advice = [each for each in state.requests if (each.kind, each.task, each.status) == ("bug", work.task, "open")]
        hints = (*work.hints, request.text, *(each.text for each in advice))
        state = _with_status(afresh(state), advice, "active").working(hints=hints)
        if request.kind == "bug":
            return Next("check", state, title)
    is_unchecked = not work.task and not state.stack.test and not state.live_checks
    if request.changes_spec or is_unchecked:
        related = [
            each for each in state.requests if (each.status, each.task) == ("open", request.task) and each.changes_spec
        ]
        return Next("clarify", taken_together(state, [request, *related]), title)
    if not work.task:
        kind = "fix" if request.kind == "bug" else "build"
        task = Task(id=state.next_task_id, title=title_of(request.text), details=request.text, kind=kind)
        return Next("start_task", state.but(tasks=(*state.tasks, task)), title)
    if request.kind == "bug":
        return Next("interview", state.working(report=request.text), title)
    return Next("develop", afresh(state).working(feedback=(request.text,), asked=(*work.asked, request.text)), title)


def to_debugger(state: State, report: str, title: str) -> Next:
    return Next("check", afresh(state).working(report=report, asked=(*state.work.asked, report), reviewed=False), title)


def afresh(state: State) -> State:
    """A word from the human renews every bounded loop."""
    debugging = state.work.debugging if state.work.stuck else None
    renewed = debugging and debugging.but(tried=0, cycles=0, retreats=0, hypothesis="", picked=None, recent=())
    return state.working(debugging=renewed, stuck="", hunk_rounds=0, task_rounds=0)


def start_task(state: State, context: Context) -> Next:
    task = state.todo[0]
    number = state.tasks.index(task) + 1
    context.emit(TaskStarted(number=number, tasks=len(state.tasks), title=task.title))
    context.mark(f"task-{task.id}", "task", Decision(topic=f"Task {number}", chosen=task.title))
    state = write_own_files(state.but(work=Work(task=task.id, spec_before=state.spec_file)), context)
    state = state.working(began=context.files.tree)
    for name in state.stack.secrets:
        context.ask_secret(name, "The plan names it as a secret that the app reads from its environment.")
    if task.kind == "fix":
        return Next("interview", state.working(report=task.details), task.title)
    return Next("develop", _with_idle_examples_noted(state, context), task.title)


def _with_idle_examples_noted(state: State, context: Context) -> State:
    """An example that passes before its task cannot show that the task is done. One with an upgrade is meant to."""
    own = [each for each in state.live_checks if each.task == state.work.task]
    new = [each for each in own if each.id not in state.passed and not each.previous]
    has_app = state.passed or not state.description
    results = context.checks.run(state, new) if new and has_app else ()
    idle = [each for each in results if each.status == "passed" and each.check != "install"]
    notes = [f"{each.check} “{each.title}” passed before this task, so it proves nothing about it." for each in idle]
    return state.working(notes=(*state.work.notes, *notes))
