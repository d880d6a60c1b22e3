"""The human reviews each task before it is committed."""

from pilot.base.errors import Refused
from pilot.base.paths import SPEC
from pilot.base.text import clipped
from pilot.checks.descriptions import program
from pilot.context.context import Context
from pilot.engine.steps import GoBack, Next
from pilot.files.edits.edits import Write
from pilot.files.file import Change
from pilot.files.hunks import hunks_of, keep, unified
from pilot.files.review import to_read
from pilot.schema.events import Diff, FileChanged, Judged, Swept, TaskReview, Tested
from pilot.schema.questions import Answer, Question, choose, numbered
from pilot.schema.state import State, Work
from pilot.tools.draft import Draft
from pilot.tools.remember import requests_heard
from pilot.tools.verification import failures, unproven

from ..feedback import to_split
from ..routine.agenda import afresh, has_requests, onward
from ..verdicts import verdict_on
from . import message
from .hunks import Picked, pick_hunks
from .markers import choose_marker
from .spec import what_to_change
from .suggestions import taken_up

_SINCE_LAST_CHARACTERS = 4000


def approve_task(state: State, context: Context) -> Next | GoBack:
    files, work = context.files, state.work
    files.notice()
    if work.checked != files.tree or failures(work.results):
        return Next("check", state)
    rules = state.job.rules
    if messages := context.messages() if rules.takes_requests else requests_heard(state, context):
        if rules.takes_requests:
            return to_split(state, messages, "asked for changes")
        return Next(
            "develop", afresh(state).working(feedback=messages, asked=(*work.asked, *messages)), "asked for changes"
        )
    if has_requests(state) and rules.takes_requests:
        return onward(state, "your requests are dealt with first")
    fingerprint = files.fingerprint(files.pending())
    if work.approved == fingerprint:
        return Next("commit", state)
    if rules.repairs and not files.pending():
        return Next("give_up", state.working(stuck="The checks pass now without any change, so they are flaky."))
    context.emit(_review(state, context))
    state = state.working(looked_at=files.tree)
    context.show_pages(state.task.title, work.sweep.pages)
    if not state.job.commits:
        return Next("commit", state)
    if context.settings.review == "hunks" and work.hunks_seen != fingerprint:
        return hunk_by_hunk(state, context)
    while True:
        reply = context.ask(_question(state), about=fingerprint, routine=True)
        outcome: Next | GoBack | None = None
        match reply.choice:
            case "approve":
                outcome = _approved(state.working(approved=fingerprint), context, by_person=reply.by == "human")
            case "message":
                state = message.edited(state, context)
            case "diff":
                context.emit(Diff(text=unified(_to_read(state, context)), paged=True))
            case "hunks":
                outcome = hunk_by_hunk(state, context, reply)
            case "run":
                outcome = _try(state, context)
            case "suggestions":
                wishing = taken_up(state, context)
                outcome = Next("split", wishing, "took up suggestions") if wishing else None
            case "edit":
                outcome = by_hand(state, context)
            case "skip":
                outcome = skip(state, context)
            case "back":
                outcome = choose_marker(state, context)
            case _:
                wish = reply.text or what_to_change(context, "What is wrong, or what should change?")
                outcome = Next("split", state.but(wish=wish), "asked for changes") if wish else None
        if outcome:
            return outcome


def _to_read(state: State, context: Context) -> list[Change]:
    return to_read(state, context.files.unapproved(state.work))


def _question(state: State) -> Question:
    subject, shown = state.work.message.subject, message.shown(state)
    return choose(
        f"{'Commit' if state.commits_task else 'Keep'} “{subject or state.task.title}”?",
        detail=shown if shown != subject else "",
        approve="Approve and commit" if state.commits_task else "Approve; it stays uncommitted, as it was",
        diff="See the diff",
        hunks="Review hunk by hunk",
        run="Run the app" if state.stack.run else "",
        change="Report a problem, or ask for changes" if state.job.rules.takes_requests else "",
        suggestions="Pick from the Tester's suggestions" if state.suggestions else "",
        edit="Edit it myself",
        message=message.EDIT if subject else "",
        skip="Skip this task",
        back="Go back",
        stop="Stop for now",
        takes_text=state.job.rules.takes_requests,
    )


def _review(state: State, context: Context) -> TaskReview:
    work, sweep = state.work, state.work.sweep
    reasons = {each.path: each.reason for each in reversed(work.verdicts)} | {
        each.path: each.why for each in work.account.files
    }
    files = [
        FileChanged(
            path=change.path,
            added=sum(hunk.added for hunk in hunks_of(change)),
            removed=sum(hunk.removed for hunk in hunks_of(change)),
            why=reasons.get(change.path, ""),
        )
        for change in context.files.unapproved(work)
    ]
    since_last = to_read(state, context.files.between(work.looked_at or context.files.tree, context.files.tree))
    return TaskReview(
        number=state.tasks.index(state.task) + 1,
        tasks=len(state.tasks),
        title=state.task.title,
        account=work.account,
        files=tuple(files),
        results=tuple(result.but(tests={}) for result in work.results),
        verdicts=tuple(verdict.but(text="") for verdict in work.verdicts),
        assessment=work.assessment,
        objections=work.objections,
        notes=tuple(dict.fromkeys([*work.notes, *(f"A test was weakened: {text}" for text in work.weakened)])),
        spent=context.models.spent(on_task=True),
        total=context.models.spent(),
        sweep=Swept(pages=sweep.pages, flaws=sweep.flaws, gaps=sweep.gaps) if sweep.pages or sweep.gaps else None,
        tested=Tested(summary=work.tested, findings=state.findings, suggestions=state.suggestions)
        if work.tested
        else None,
        since_last=clipped(unified(since_last), _SINCE_LAST_CHARACTERS),
    )


def _approved(state: State, context: Context, *, by_person: bool) -> Next:
    if _has_nothing_left_to_show(state):
        return Next("commit", state, "approved")
    # A revision may leave an old task nothing to do.
    idle = _is_idle(state, context) and not state.task.carried
    gap = "This task changed nothing." if idle else unproven(state, state.work.results) if state.is_last_task else ""
    is_disputed = not gap and state.work.is_undone and not by_person
    if is_disputed:
        gap = f"The Task Reviewer holds that this task is not done: {state.work.objections[-1].text}"
    if not gap:
        return Next("commit", state, "approved")
    question = choose(
        f"{gap} Without your waiver, the build is not done.",
        takes_text=False,
        retry="Have the Developer try again" if idle or is_disputed else "Have the Developer add tests",
        waive="Waive it, and commit",
        stop="Stop for now",
    )
    if context.ask(question.but(stuck=True)).choice == "waive":
        return Next("commit", state.but(remarks=(*state.remarks, f"Waived: {gap}")), "approved, with a waiver")
    return Next(
        "develop", afresh(state).working(approved="", feedback=(f"{gap} Do the task, with tests that show it works.",))
    )


def _has_nothing_left_to_show(state: State) -> bool:
    """A task of `pilot test` that no finding is left to prove is proved by a sweep that finds nothing."""
    work = state.work
    is_for_findings = state.job.rules.inspects and not state.requests
    return is_for_findings and not (state.findings or work.sweep.flaws or work.is_undone)


def _is_idle(state: State, context: Context) -> bool:
    """An earlier task may have done its work, but then its own examples show that."""
    own = {check.id for check in state.live_checks if check.task == state.work.task}
    is_shown = any(result.check in own and result.status == "passed" for result in state.work.results)
    written_by_pilot = {each.path for each in state.work.verdicts} - {
        each.path for each in state.work.verdicts if each.by != "Pilot"
    }
    return not is_shown and all(change.path in written_by_pilot for change in context.files.pending())


def hunk_by_hunk(state: State, context: Context, given: Answer | None = None) -> Next:
    picked = pick_hunks(context, _to_read(state, context), state.work.verdicts, comments=True, given=given)
    if picked.verdicts or not picked.report:
        state = _as_picked(state, context, picked)
    reports, are_split = [picked.report] * bool(picked.report), state.job.rules.takes_requests
    if reports and are_split and not picked.comments:
        return to_split(state, reports, "asked for changes")
    if not (reports or picked.comments):
        return Next("check", state, f"kept {len(picked.kept)} of {len(picked.verdicts)} hunks")
    # The Developer deals with all of it in one round, and the report is split afterwards.
    commented = [f"In {each.path}: {each.reason}" for each in picked.verdicts if each.verdict == "rework"]
    state = afresh(state).working(feedback=(*picked.comments, *reports), asked=(*state.work.asked, *commented))
    return Next("develop", state.having_heard(reports), "sent back")


def _as_picked(state: State, context: Context, picked: Picked) -> State:
    files, work, pending = context.files, state.work, _to_read(state, context)
    undone = [Change(change.path, change.after, keep(change, picked.kept).after) for change in pending]
    if clashes := files.apply([change for change in undone if change.before != change.after]):
        context.note(f"Nothing was dropped: you have edited the same lines of {', '.join(clashes)}.", warning=True)
    dropped = [
        f"The user dropped this from {each.path}; do not bring it back:\n{each.text}"
        for each in picked.verdicts
        if each.verdict == "drop"
    ]
    state = afresh(state).working(
        verdicts=(*work.verdicts, *picked.verdicts),
        hunks_seen=files.fingerprint(files.pending()),
        hints=(*work.hints, *dropped),
    )
    is_changed = files.fingerprint(_to_read(state, context)) != files.fingerprint(pending)
    return message.outgrown(state) if is_changed else state


def _try(state: State, context: Context) -> Next | None:
    stack, command = state.stack, state.stack.run
    if not stack.serves:
        command = context.ask(Question(kind="text", text="Add any arguments.", draft=f"{program(command)} ")).text
    try:
        log = context.commands.try_app(stack, command)
    except Refused as refusal:
        context.note(str(refusal))
        return None
    return Next("interview", state.working(log=log), "tried the app")


def by_hand(state: State, context: Context) -> Next:
    """What the user edits now belongs to the task, and is checked and committed with it."""
    files, draft = context.files, Draft(context)
    before = files.tree
    paths = [each.path for each in files.pending() if draft.text(each.path) is not None][:20]
    text = "Edit the files in any editor, or pick one to open. Your edits join this task."
    question = numbered(text, ("I have finished", *paths)).but(takes_text=False)
    while (choice := context.ask(question).choice or "1") != "1":
        path = question.label(choice)
        files.adopt()
        written = context.ask(Question(kind="text", text=f"Edit {path}.", draft=draft.text(path))).text
        try:
            files.apply(Draft(context).edit([Write(path, written)], by_agent=False))
        except Refused as refusal:
            context.note(str(refusal), warning=True)
    files.adopt()
    hunks = [hunk for change in files.between(before, files.tree) for hunk in hunks_of(change)]
    verdicts = tuple(verdict_on(hunk, "apply", "Written by hand at review.", "You") for hunk in hunks)
    context.emit(Judged(verdicts=verdicts))
    state = message.outgrown(state) if hunks else state
    return Next("check", afresh(state).working(verdicts=(*state.work.verdicts, *verdicts)), "edited by hand")


def skip(state: State, context: Context) -> Next:
    task = state.task
    shelved, mixed = context.files.withdraw()
    if shelved:
        context.note(f"Its edits are shelved: `pilot rewind {context.previous_step}` brings them back.")
    if mixed:
        context.note(f"Left in place, since you edited them too: {', '.join(mixed)}", warning=True)
    affected = {task.id}
    for later in state.todo:
        if affected.intersection(later.needs):
            affected.add(later.id)
            context.note(f"“{later.title}” depends on it.", warning=True)
    unmended = (f"Not mended, as its task was skipped: {each.title}. {each.finding}" for each in state.findings)
    state = state.but(remarks=(*state.remarks, *unmended))
    spec_file = state.work.spec_before if any(change.path == SPEC for change in shelved) else state.spec_file
    return onward(
        state.with_task(task.but(status="skipped")).but(work=Work(), spec_file=spec_file), f"skipped “{task.title}”"
    )
