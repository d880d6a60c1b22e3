"""Lays one old task on the new line of history. If it fits and its checks pass, it needs no model and no review."""

from collections.abc import Sequence

from pilot.base.paths import SPEC
from pilot.base.text import one_line, well_formed
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.files.file import Change
from pilot.files.fitting import Fit, fitted
from pilot.schema.checks import LINT, Result
from pilot.schema.events import HandEdited, TaskStarted
from pilot.schema.plan import Carried
from pilot.schema.state import CommitMessage, State, Work
from pilot.tools.draft import Draft
from pilot.tools.verification import TESTS, checks_due, failed_tests, failures, verify

from ..own_files import KEPT_BY_PILOT, write_own_files
from ..routine.checks import checked, tally
from .examples import form_of

_DIFFERS = "You approved this task before the revision, so only what differs is shown."


def carry(state: State, context: Context) -> Next:
    task, files = state.todo[0], context.files
    assert task.carried
    carried, then = task.carried, context.past.state(task.carried.steps.last)
    context.emit(TaskStarted(number=state.tasks.index(task) + 1, tasks=len(state.tasks), title=task.title))
    files.notice()
    state = _with_upgrades_from_here(state, then, context)
    work = _taken_over(then.work, carried).but(task=task.id, spec_before=state.spec_file)
    state = state.but(stack=carried.stack, baseline=then.baseline, work=work)
    state, left_out = _laid_on(state, then, carried, context)
    if not carried.is_finished:
        return _unfinished(state, carried, left_out, context)
    # Until the next task has been laid on, the app may lack what it needs to run at all.
    ran = () if carried.is_dropped and not state.is_last_task else verify(state, context)
    state, results = _with_old_failures_excused(state, then, ran, context)
    state = checked(state, context, results)
    if why := ("" if carried.is_dropped else carried.redo) or _obstacle(left_out, results):
        context.note(f"To be adapted: {why}")
        state = state.with_task(state.task.carrying(redo=why))
        return Next("develop", state.working(assessment="", objections=(), tested="", notes=(_DIFFERS,)), task.title)
    context.note("Dropped." if carried.is_dropped else f"Carried over as it was: {tally(results)}.")
    return Next("commit", state.working(reviewed=True, approved=files.fingerprint(files.pending())), task.title)


def _with_upgrades_from_here(state: State, then: State, context: Context) -> State:
    """An example that spans an upgrade begins on the version before its job, which has just been built anew."""
    own = [each for each in state.checks if each.previous == then.job.tree and each.task != 0]
    for check in own:
        state = state.with_check(check.but(previous=context.files.tree))
    return state


def _taken_over(old: Work, carried: Carried) -> Work:
    if carried.by == "user" or carried.is_dropped:
        return Work()
    asked = [text for text in old.asked if text not in carried.moot]
    if not carried.is_finished:
        return old.but(asked=asked, debugging=None, stuck="", checked="", results=(), hunk_rounds=0, task_rounds=0)
    kept = {name: getattr(old, name) for name in ("account", "hints", "assessment", "objections", "tested", "message")}
    return Work(asked=asked, verdicts=[each for each in old.verdicts if each.verdict == "apply"], **kept)


def _laid_on(state: State, then: State, carried: Carried, context: Context) -> tuple[State, list[Change]]:
    """With the changes that do not fit."""
    files, began = context.files, context.files.tree
    changes = [] if carried.is_dropped else files.between(carried.before, carried.after)
    if state.description and carried.by == "pilot" and carried.rewrites_own_files:
        changes = [each for each in changes if each.path != SPEC]
    fit = fitted(changes, files.read)
    while clashes := files.apply(fit.applied):
        refused = [each for each in changes if each.path in clashes]
        applied, left_out = ([each for each in part if each.path not in clashes] for part in fit)
        fit = Fit(applied, [*left_out, *refused])
    if any(each.path == SPEC for each in fit.applied) and carried.by == "pilot":
        state = state.but(spec_file=then.spec_file)
    if carried.by == "user" and fit.applied:
        paths = tuple(well_formed(each.path) for each in fit.applied)
        context.emit(HandEdited(paths=paths, before=began, after=files.tree, carried_from=carried.steps.last))
    left_out = [each for each in fit.left_out if each.path not in KEPT_BY_PILOT]
    if carried.by == "pilot" and (carried.rewrites_own_files or left_out != fit.left_out):
        state = write_own_files(state, context)
    elif left_out != fit.left_out:
        context.note(f"Your edits to {SPEC} or .gitignore do not fit, and stay on the old branch.", warning=True)
    if carried.is_dropped:
        subject = context.git.convention().fitted(one_line(f"Take out “{state.task.title}”", 100), "revert")
        state = state.working(message=CommitMessage(text=subject))
    approved = files.stored(files.pending()) if carried.is_finished else state.work.carried
    task = state.task.but(files=[each.path for each in changes if each.path not in KEPT_BY_PILOT] or state.task.files)
    left = (*state.work.left_out, *files.stored(left_out))
    return state.with_task(task).working(carried=approved, left_out=left, began=files.tree), left_out


def _unfinished(state: State, carried: Carried, left_out: Sequence[Change], context: Context) -> Next:
    """The task that was under way goes on from where it stood."""
    title, waiting_at = state.task.title, context.past.step_after(carried.steps.last)
    if why := carried.redo or _obstacle(left_out, ()):
        return Next("develop", state.with_task(state.task.carrying(redo=why)), title)
    if waiting_at == "develop":
        return Next("develop", state, title)
    return Next("review_hunks", state, title) if state.work.proposal else Next("check", state, title)


def _obstacle(left_out: Sequence[Change], results: Sequence[Result]) -> str:
    if left_out:
        return one_line(f"Its changes to {well_formed(', '.join(each.path for each in left_out))} no longer fit.", 300)
    failed = failures(results)
    return f"“{failed[0].title}” fails." if failed else ""


def _with_old_failures_excused(
    state: State, then: State, results: Sequence[Result], context: Context
) -> tuple[State, Sequence[Result]]:
    """What fails just as much without the revision is not its fault."""
    failed = {each.check for each in failures(results)}
    if not failed:
        return state, results
    carried = state.task.carried
    assert carried
    old = {each.id: each for each in checks_due(then)}
    same = [
        old[each.id]
        for each in checks_due(state)
        if each.id in failed & old.keys() and (each.id == TESTS or form_of(each, state) == form_of(old[each.id], then))
    ]
    unrevised = Draft(context, context.files.between(context.files.tree, carried.after))
    before = {each.check: each for each in failures(context.checks.run(then, same, on=unrevised))}
    linted = {each.check for each in then.work.results if each.status == "passed"}

    def is_old(result: Result) -> bool:
        if result.check.startswith(LINT):
            return result.check not in linted or carried.by == "user"
        return result.check in before and failed_tests(result) <= failed_tests(before[result.check])

    excused = [each.check for each in failures(results) if is_old(each)]
    fields = {"status": "not_run", "summary": "fails without the revision too", "evidence": "", "remedy": ""}
    passed = [name for name in excused if name in then.passed and name not in state.passed]
    state = state.but(baseline=before.get(TESTS, state.baseline), passed=(*state.passed, *passed))
    return state, [each.but(**fields) if each.check in excused else each for each in results]
