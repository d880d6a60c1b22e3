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
from pilot.schema.state import State, Work
from pilot.tools.draft import Draft
from pilot.tools.verification import TESTS, checks_due, failed_tests, failures, verify

from ..own_files import KEPT_BY_PILOT, write_own_files
from ..routine.checks import checked, tally
from .examples import form_of
from .forecast import no_longer_fitting

_DIFFERS = "You approved this task before the revision, so only what differs is shown."


def carry(state: State, context: Context) -> Next:
    task, files = state.todo[0], context.files
    assert task.carried
    carried, then = task.carried, context.past.state(task.carried.steps.last)
    context.emit(TaskStarted(number=state.tasks.index(task) + 1, tasks=len(state.tasks), title=task.title))
    files.notice()
    state = _with_upgrades_from_here(state, then, carried, context)
    work = _taken_over(then.work, carried).but(task=task.id, spec_before=state.spec_file)
    state = state.but(stack=carried.stack, baseline=then.baseline, work=work)
    state = _laid_on(state, then, carried, context)
    left_out = [each.path for each in state.work.left_out[len(work.left_out) :]]
    if not carried.is_finished:
        return _unfinished(state, carried, left_out, context)
    # Until the next task has been laid on, the app may lack what it needs to run at all.
    ran = () if carried.is_dropped and not state.is_last_task else verify(state, context)
    state, results = _with_old_failures_excused(state, then, ran, context)
    state = checked(state, context, results)
    if why := ("" if carried.is_dropped else carried.redo) or _obstacle(left_out, results):
        context.note(f"To be adapted: {one_line(why, 300)}")
        state = state.with_task(state.task.carrying(redo=why))
        notes = () if carried.is_new else (_DIFFERS,)
        return Next("develop", state.working(assessment="", objections=(), tested="", notes=notes), task.title)
    context.note("Dropped." if carried.is_dropped else f"Carried over as it was: {tally(results)}.")
    return Next("commit", state.working(reviewed=True, approved=files.fingerprint(files.pending())), task.title)


def _with_upgrades_from_here(state: State, then: State, carried: Carried, context: Context) -> State:
    """An example that spans an upgrade begins on the version before its change, which has just been built anew."""
    began_on, old = context.past.tree_before(carried.steps.first), {each.id: each.previous for each in then.checks}
    for check in (each for each in state.checks if each.previous and each.task != 0):
        is_overdue = check.task == state.todo[0].id and check.previous == old.get(check.id)
        if check.previous == began_on or is_overdue:
            state = state.with_check(check.but(previous=context.files.tree))
    return state


def _taken_over(old: Work, carried: Carried) -> Work:
    if carried.by == "user" or carried.is_dropped or carried.is_new:
        return Work()
    asked = [text for text in old.asked if text not in carried.moot]
    if not carried.is_finished:
        return old.but(asked=asked, debugging=None, stuck="", checked="", results=(), hunk_rounds=0, task_rounds=0)
    kept = {name: getattr(old, name) for name in ("account", "hints", "assessment", "objections", "tested", "message")}
    return Work(asked=asked, verdicts=[each for each in old.verdicts if each.verdict == "apply"], **kept)


def _laid_on(state: State, then: State, carried: Carried, context: Context) -> State:
    files, began = context.files, context.files.tree
    changes = [] if carried.is_dropped else files.between(carried.before, carried.after)
    if state.description and carried.by == "pilot" and carried.rewrites_own_files:
        changes = [each for each in changes if each.path != SPEC]
    fit = _written(changes, context)
    if carried.by == "pilot":
        state = _with_own_files(state, then, carried, fit, context)
    elif paths := tuple(well_formed(each.path) for each in fit.applied):
        context.emit(HandEdited(paths=paths, before=began, after=files.tree, carried_from=carried.steps.last))
    left_out = [each for each in fit.left_out if each.path not in KEPT_BY_PILOT]
    if carried.by == "user" and left_out != fit.left_out:
        state = state.with_remark(f"Your edits to {SPEC} no longer fit, and stay on the old branch.")
    named = [*state.task.files, *(each.path for each in left_out)]
    named = named or [each.path for each in changes if each.path not in KEPT_BY_PILOT]
    return state.with_task(state.task.but(files=tuple(dict.fromkeys(named)))).working(
        carried=files.stored(files.pending()) if carried.is_finished else state.work.carried,
        left_out=(*state.work.left_out, *files.stored(left_out)),
        began=files.tree,
    )


def _written(changes: Sequence[Change], context: Context) -> Fit:
    fit = fitted(changes, context.files.read)
    while clashes := context.files.apply(fit.applied):
        applied, left_out = ([each for each in part if each.path not in clashes] for part in fit)
        fit = Fit(applied, [*left_out, *(each for each in changes if each.path in clashes)])
    return fit


def _with_own_files(state: State, then: State, carried: Carried, fit: Fit, context: Context) -> State:
    """They come along like any file, unless the spec is no longer what it was."""
    if carried.rewrites_own_files or any(each.path == SPEC for each in fit.left_out):
        return write_own_files(state, context)
    return state.but(spec_file=then.spec_file) if any(each.path == SPEC for each in fit.applied) else state


def _unfinished(state: State, carried: Carried, left_out: Sequence[str], context: Context) -> Next:
    """The task that was under way goes on from where it stood."""
    title, waiting_at = state.task.title, context.past.step_after(carried.steps.last)
    if why := carried.redo or _obstacle(left_out, ()):
        return Next("develop", state.with_task(state.task.carrying(redo=why)), title)
    if waiting_at == "develop":
        return Next("develop", state, title)
    return Next("review_hunks", state, title) if state.work.proposal else Next("check", state, title)


def _obstacle(left_out: Sequence[str], results: Sequence[Result]) -> str:
    if left_out:
        return no_longer_fitting(left_out)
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
