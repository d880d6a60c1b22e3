"""Tries one alternative from a clean state, and stores what came of it."""

from collections.abc import Sequence

from pilot.base.data import digest, to_json
from pilot.base.errors import Refused
from pilot.base.text import clipped, one_line
from pilot.checks.results.failures import compare, signature
from pilot.checks.suite.weakenings import weakenings
from pilot.context.context import Context
from pilot.engine.steps import Next
from pilot.files.file import Change
from pilot.files.hunks import unified
from pilot.schema.checks import Result
from pilot.schema.events import FixTried
from pilot.schema.plan import Decision
from pilot.schema.state import FileNote, Fix, State
from pilot.tools.draft import Draft
from pilot.tools.verification import failures, verify

from ..developer import implement
from ..errors import OutOfIdeas
from ..human.consent import refused_weakenings
from ..own_files import KEPT_BY_PILOT
from ..small.strategy import SMALL, unless_small
from .case import DebugContext
from .cycle import investigate
from .diagnosis import out_of_ideas

_DIFF_CHARACTERS = 20_000
_UNFAILING = {"cured": "The checks pass.", "unconfirmed": "No check showed the fault, so none shows that it is gone."}


def try_fix(state: State, context: Context) -> Next:
    case = DebugContext(context, state, Draft(context))
    fixes = context.memory.fixes(case.debugging.episode)
    fix = next(each for each in fixes if each.id == case.debugging.picked)
    try:
        written = _written(case, fix, len(fixes))
    except OutOfIdeas as reason:
        return out_of_ideas(case.state, str(reason))
    if written is None:
        has_left = case.state.work.disputes or not case.state.work.checked
        return Next("check" if has_left else "diagnose", case.state, "went back")
    fix = written
    changes = case.draft.changes
    if changes or fix.outcome != "dropped":
        fix = _tested(case, fix.but(diff=clipped(unified(changes), _DIFF_CHARACTERS)), changes, fixes)
    context.memory.settle(fix)
    debugging = case.debugging
    counted_outcome = fix.outcome if fix.kind == "fix" else "sampled"
    case.update(
        tried=debugging.tried + 1, outcomes=(*debugging.outcomes, counted_outcome), picked=None, retreats=0, recent=()
    )
    context.emit(
        FixTried(number=debugging.tried + 1, title=fix.title, outcome=fix.outcome, result=fix.result, diff=fix.diff)
    )
    title = f"{fix.title}: {fix.outcome}"
    if fix.outcome not in ("cured", "unconfirmed", "better"):
        return Next("diagnose", case.state.working(weakened=state.work.weakened), title)
    if fix.kind == "fix":
        others = tuple(each.title for each in fixes if each.outcome == "untried" and each.id != fix.id)
        context.mark("fix", "fix", Decision(topic="Which fix?", chosen=fix.title, why=fix.hypothesis, others=others))
    return Next("review_hunks", _proposing(case, fix, changes), title)


@unless_small(SMALL.write_fix)
def _written(case: DebugContext, fix: Fix, _attempt: int) -> Fix | None:
    """Puts the fix in the draft. None if the Debugger has gone back instead."""
    if fix.kind == "sample":
        _write_afresh(case)
        return fix
    investigate(case)
    return None if case.draft.is_empty else fix


def _write_afresh(case: DebugContext) -> None:
    context = case.context
    written = context.files.unapproved(case.state.work)
    undone = [each.reversed() for each in written if each.path not in (*KEPT_BY_PILOT, "README.md")]
    users = {*context.files.hand_edited, *(each.path for each in case.state.work.verdicts if each.by == "You")}
    case.draft = Draft(context, [each for each in undone if each.path not in users])
    failed = "\n".join(f"{each.title}: {each.summary}" for each in failures(case.state.work.results))
    case.state = implement(case.state, context, case.draft, failed_before=failed)


def _tested(case: DebugContext, fix: Fix, changes: Sequence[Change], fixes: Sequence[Fix]) -> Fix:
    context, before = case.context, case.state.work.results
    fingerprint = digest(to_json(sorted(case.draft.hashes().items())))
    twin = next((each for each in fixes if each.fingerprint == fingerprint and each.id != fix.id), None)
    if twin or not changes:
        return fix.but(outcome="duplicate", result=f"The same as “{twin.title}”." if twin else "It changes nothing.")
    fix = fix.but(fingerprint=fingerprint)
    case.state, refused = refused_weakenings(case.state, context, changes)
    if refused:
        return fix.but(outcome="dropped", result=" ".join(refused.values()), fingerprint="")
    try:
        after = verify(case.state, context, on=Draft(context, changes))
    except Refused as clash:
        return fix.but(outcome="dropped", result=str(clash), fingerprint="")
    failed = failures(after)
    outcome: str = compare(before, after) if failures(before) else "worse" if failed else "cured"
    if not failed and weakenings(changes):
        # The user has agreed to it, or the tests are a model's, and the Task Reviewer is told.
        outcome = "cured"
    if outcome == "cured" and not failures(before) and not _passing(after) - _passing(before):
        outcome = "unconfirmed"
    if outcome == "unconfirmed" and case.state.work.report in case.state.work.asked:
        doubt = f"No test shows that this is mended, so try it yourself: {one_line(case.state.work.report)}"
        case.state = case.state.with_remark(doubt)
    unfailing = _UNFAILING.get(outcome, "Tests no longer run, which mends nothing.")
    result = "; ".join(f"{each.title}: {each.summary}" for each in failed) or unfailing
    return fix.but(outcome=outcome, result=clipped(result, 600), signature=signature(after))


def _passing(results: Sequence[Result]) -> set[str]:
    return {name for result in results for name, status in result.tests.items() if status == "passed"}


def _proposing(case: DebugContext, fix: Fix, changes: Sequence[Change]) -> State:
    work = case.state.work
    account, notes = work.account, list(work.notes)
    if case.summary:
        explained = {note.path for note in account.files}
        files = [FileNote(path=each.path, why=fix.title) for each in changes if each.path not in explained]
        # A slip that was made and mended within one task is no news for its commit message.
        summary = f"{account.summary}\n\n{case.summary}".strip() if case.state.task.kind == "fix" else account.summary
        account = account.but(summary=summary, files=(*account.files, *files))
        notes += [f"Debugged: {case.summary}"] * (summary == work.account.summary)
        notes += [f"The fix drew on {url}" for url in case.debugging.sources]
    proposal = case.context.files.stored(changes)
    return case.state.working(
        proposal=proposal, account=account, notes=notes, repairing=True, reviewed=False, report=""
    )
