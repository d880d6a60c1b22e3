"""Steps that end a task or a job."""

import shlex
from collections import Counter
from collections.abc import Sequence

from pilot.base.errors import Refused
from pilot.base.text import counted, one_line
from pilot.checks.stack_detection import is_test_file
from pilot.context.context import Context
from pilot.context.git import MessageRefused, Rewritten
from pilot.engine.steps import End, Next
from pilot.git.conventions import Convention
from pilot.schema.checks import Result, Stack
from pilot.schema.events import Finished
from pilot.schema.plan import Fate, Task
from pilot.schema.state import State, Work
from pilot.tools.verification import TESTS, failed_tests, failures, is_slow, unproven, verify

from ..commit_message import made_up
from ..feedback import to_split
from ..small.strategy import SMALL, unless_small
from .agenda import onward
from .checks import after_checks, ended_badly
from .readme_trial import is_readme_due
from .refactoring import with_refactoring_offered

_SUSPECTS_NAMED = 3
_MOST_REWRITES = 3


def commit(state: State, context: Context) -> Next:
    files, work = context.files, state.work
    files.notice()
    if work.checked != files.tree or failures(work.results):
        return Next("check", state, "put off, since the files have changed")
    whole_suite_due = is_slow(state, context) and (context.settings.full_suite == "commit" or state.is_last_task)
    if whole_suite_due and (failed := after_checks(state, context, verify(state, context, whole=True))):
        return failed
    # A hook that changes even its own result, or that the Debugger keeps undoing, would never let a commit through.
    may_rewrite = files.tree not in work.rewritten and len(work.rewritten) < _MOST_REWRITES
    # A task that an earlier release brought this far has no message yet.
    message = work.message.text or made_up(state, files.pending(), Convention())
    commits = state.commits_task and not work.stays_uncommitted
    try:
        made = context.git.commit(message, hook_may_rewrite=may_rewrite) if commits else None
    except MessageRefused as refusal:
        return _message_refused(state, context, message, str(refusal))
    except Rewritten as news:
        context.note(str(news))
        return Next("check", state.working(rewritten=(*work.rewritten, files.tree)), "rewritten by a hook")
    except Refused as refusal:
        return _blocked(state, context, str(refusal))
    wrote_tests = any(change.after and is_test_file(change.path) for change in files.pending())
    files.close_task()
    passed = [result.check for result in work.results if result.status == "passed"]
    overruled = [f"{each.by}, on “{state.task.title}”: {each.text}" for each in work.objections]
    if paths := context.git.entangled:
        overruled.append(
            f"“{state.task.title}” is not committed: it builds on your uncommitted work in {', '.join(paths)}."
        )
    if work.stays_uncommitted:
        overruled.append(f"“{state.task.title}” is not committed: git's commit-msg hook refused its message.")
        state = state.but(job=state.job.but(commits=not state.job.rules.repairs))
    elif state.job.rules.repairs and state.job.commits and not context.git.commit_made:
        state = _without_commit(state, context.git.entangled)
    state = state.but(baseline=_still_failing(state))
    state = state.with_task(state.task.but(status="done", has_tests=wrote_tests and TESTS in passed)).but(
        work=Work(), passed=tuple(dict.fromkeys([*state.passed, *passed])), remarks=(*state.remarks, *overruled)
    )
    return onward(state, made[:7] if made else "kept, uncommitted")


def _without_commit(state: State, entangled: list[str]) -> State:
    """`fix --commit` has made none. That is a failure, unless git has nothing to gain."""
    if not entangled:
        remark = "There was nothing to commit: git already holds the mended lines."
        return state.but(job=state.job.but(commits=False), remarks=(*state.remarks, remark))
    why = f"Fixed, but not committed: the fix builds on your uncommitted work in {', '.join(entangled)}."
    return state.but(job=state.job.but(failure=f"{why} Commit both with git."))


def _still_failing(state: State) -> Result | None:
    """A test that has been mended may not fail again."""
    before = state.baseline
    now = next((result for result in state.work.results if result.check == TESTS), None)
    if before is None or now is None:
        return before
    mended = {name: status for name, status in now.tests.items() if status == "passed" and name in before.tests}
    after = before.but(tests=before.tests | mended)
    is_sound = not failed_tests(after) if before.tests else now.status == "passed"
    return after.but(status="passed", evidence="") if is_sound else after


def _message_refused(state: State, context: Context, text: str, why: str) -> Next:
    message = state.work.message.but(text=text, refusal=why)
    state = state.working(message=message)
    # The user's own words are theirs to mend.
    if message.reworded or message.by == "user" or not _can_reword(context):
        return Next("approve_message", state, "the message is refused")
    context.note(f"Git's commit-msg hook refused “{message.subject}”:\n{why}", warning=True)
    return Next("reword", state, "the message is refused")


@unless_small(lambda _: False)
def _can_reword(_: Context) -> bool:
    return True


def _blocked(state: State, context: Context, why: str) -> Next:
    context.note(why, warning=True)
    rounds = state.work.task_rounds
    if rounds >= _rounds_allowed(context):
        return Next("stuck", state.working(stuck=why), "blocked")
    return Next("develop", state.working(feedback=(why,), task_rounds=rounds + 1), "blocked")


@unless_small(SMALL.rework_rounds)
def _rounds_allowed(context: Context) -> int:
    return context.settings.review_rounds


def finish(state: State, context: Context) -> Next | End:
    if state.job.rules.takes_requests and (messages := context.messages()):
        return to_split(state, messages, "more to do")
    if state.job.rules.takes_requests and state.postponed:
        return Next("offer_again", state, "once your later requests are offered")
    if is_readme_due(state, context):
        return Next("try_readme", state, "once the README is tried")
    rules = state.job.rules
    if rules.takes_requests and (state := with_refactoring_offered(state, context)).todo:
        return Next("start_task", state, "refactoring")
    done, skipped = ([task for task in state.tasks if task.status == status] for status in ("done", "skipped"))
    shown = {each for check in state.live_checks if check.id in state.passed for each in check.requirements}
    # In an app of Pilot's own, one task builds too much for its tests to vouch for all of it.
    shown |= {each for task in done if task.has_tests and not state.description for each in task.requirements}
    built = {each for task in state.tasks for each in task.requirements}
    unverified = [
        each for each in state.spec.requirements if each.id not in shown and (each.id in built or rules.founds)
    ]
    failure = state.job.failure or _shortfall(state, context)
    remarks = [*state.remarks, *(f"Skipped: {task.title}" for task in skipped)]
    remarks += [f"The Tester suggests: {text}" for text in state.suggestions]
    if rules.takes_requests and state.baseline and (failing := sorted(failed_tests(state.baseline))):
        remarks.append(one_line(f"Failing as before: {', '.join(failing)}", 300))
    summary = _tally(done) if state.tasks else "There was nothing to build."
    if rules.repairs:
        summary = "Fixed and committed." if state.job.commits else "Fixed. Nothing was committed."
    stack = state.stack if done and not rules.repairs else Stack()
    context.emit(
        Finished(
            ok=not failure,
            summary=failure or summary,
            run=stack.run,
            start=_start_command(stack),
            address=context.app_address if stack.serves and stack.run else "",
            sign_in=state.sign_in if stack.run else "",
            readme=state.readme_trial,
            unverified=tuple(f"{each.id} {each.text}" for each in unverified),
            remarks=tuple(remarks),
            total=context.models.spent(),
        )
    )
    return End(state.but(job=state.job.but(failure=failure)), failure or summary)


def _tally(done: Sequence[Task]) -> str:
    if not any(task.carried for task in done):
        return f"{counted(len(done), 'task')} done."
    fates = Counter(task.fate for task in done)
    words: dict[Fate, str] = {"keep": "carried over", "redo": "adapted", "drop": "dropped", "build": "built"}
    return f"Revised: {', '.join(f'{fates[fate]} {said}' for fate, said in words.items() if fates[fate])}."


def _start_command(stack: Stack) -> str:
    """A command-line app takes the user's arguments, so it goes through Pilot only to get its secrets."""
    if not stack.run or not (stack.serves or stack.secrets):
        return stack.run
    if stack.serves:
        return "pilot run"
    is_plain = all(shlex.quote(word) == word and "=" not in word for word in stack.run.split())
    return f"pilot run --real-data -- {stack.run if is_plain else shlex.quote(stack.run)}"


def _shortfall(state: State, context: Context) -> str:
    if state.tasks and state.tasks[-1].status == "skipped":
        if all(task.status == "skipped" for task in state.tasks):
            return "Every task was skipped, so nothing was built."
        # Some checks need only pass by the last task. That was skipped, so they must be run now.
        results = verify(state, context, whole=True)
        if failed := failures(results):
            return f"Not done: “{failed[0].title}” fails. Mend it with `pilot fix`."
        if gap := unproven(state, results):
            return f"Not done. {gap}"
    unmet = [check for check in state.live_checks if check.how.kind == "shell" and check.id not in state.passed]
    return f"Your check has not passed: {unmet[0].title}" if unmet and state.tasks else ""


def give_up(state: State, context: Context) -> End:
    """The end of a `fix` that failed: the files go back, and what was learned is handed over."""
    progress, mixed = context.files.withdraw()
    debugging = state.work.debugging
    tried = [fix for fix in context.memory.fixes(debugging.episode) if fix.outcome != "untried"] if debugging else []
    remarks = [f"Tried: {fix.title} ({fix.outcome})" for fix in tried]
    if debugging:
        suspects = debugging.suspects[:_SUSPECTS_NAMED]
        remarks += [f"Hypothesis: {text}" for text in filter(None, [*debugging.discarded, debugging.hypothesis])]
        remarks += [f"Look at {each.path}:{each.first_line} {each.name} ({each.why})" for each in suspects]
    if progress:
        remarks.append(f"Partial progress is on record: `pilot diff {context.step}` shows it being taken back.")
    if mixed:
        remarks.append(f"Left as they are, since you edited them too: {', '.join(mixed)}")
    why = f"Not fixed. {state.work.stuck} The files are as they were."
    context.emit(Finished(ok=False, summary=why, remarks=tuple(remarks), total=context.models.spent()))
    return ended_badly(state, why)
