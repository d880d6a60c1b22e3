"""The human sees what a revision would keep and what it would redo, and agrees to it or not."""

from pilot.context.context import Context
from pilot.engine.steps import End, Next, Revise
from pilot.schema.events import RevisionProposed, TaskFate
from pilot.schema.plan import Task
from pilot.schema.questions import any_of, choose
from pilot.schema.revision import Revision
from pilot.schema.state import State

from ..human.consent import keeping_test_command, sparing_users_checks
from ..human.plan import allow_commands, missing_programs, show_spec_change
from ..human.spec import what_to_change
from .forecast import clashes, no_longer_fitting
from .wishes import doing_without, entries_of, wishes_in


def approve_revision(state: State, context: Context) -> Next | Revise | End:
    assert state.revision
    revision = _with_moot_settled(state, state.revision, context)
    show_spec_change(state.but(spec_change=revision.spec_change), context)
    context.emit(_preview(state, revision, context))
    is_planned = revision.kind in ("answer", "choice") and not revision.is_same
    question = choose(
        "Revise it this way, on a new branch?",
        takes_text=is_planned,
        approve="Revise it; where you are now stays as a branch",
        change="Say what to change" * is_planned,
        cancel="Leave everything as it is",
        stop="Stop for now",
    )
    reply = missing_programs(revision.plan, context) or context.ask(question, about=repr(revision), routine=True)
    if reply.choice == "cancel":
        return _declined(state.but(revision=None), revision, context)
    if reply.choice == "approve":
        return Revise(state.but(revision=_with_consents(state, revision, context)), "approved")
    wish = reply.text or (what_to_change(context) if reply.choice == "change" else "")
    if not (wish and is_planned):
        return Next("approve_revision", state.but(revision=revision))
    return Next("reopen", state.but(revision=revision.but(amendments=(*revision.amendments, wish))), wish)


def _with_moot_settled(state: State, revision: Revision, context: Context) -> Revision:
    """Only the user can do without something that they asked for, so nothing is recommended."""
    if not revision.moot:
        return revision
    specified = state.but(spec_change=revision.spec_change).with_spec_change()
    wishes = wishes_in(entries_of(revision, context), specified)
    labels = {each.id: f"{wishes[each.id]} ({each.why})" for each in revision.moot}
    question = any_of("These may have lost their point. Which do you no longer want?", labels)
    chosen, revision = set(context.ask(question).choices), revision.but(moot=())
    if kept := [text for label, text in labels.items() if label not in chosen]:
        context.note("\n".join(["Kept, though perhaps moot:", *(f"- {text}" for text in kept)]))
    return doing_without(chosen, state, revision, context) if chosen else revision


def _preview(state: State, revision: Revision, context: Context) -> RevisionProposed:
    plan, before = revision.plan, dict(state.stack)
    fates = {each.id: TaskFate(title=each.title, fate=each.fate, why=_why(each)) for each in plan.tasks}
    for task, clash in clashes(plan, context).items():
        fates[task] = fates[task].but(fate="redo", why=fates[task].why or no_longer_fitting(clash.paths))
    work = {each.id: each.carried for each in plan.tasks if each.carried and each.fate != "drop"}
    spans = {task: carried.original for task, carried in work.items() if carried.by == "pilot"}
    changed = {name: value for name, value in plan.stack if value != before[name]}
    return RevisionProposed(
        title=revision.title,
        decisions=plan.decisions,
        stack={name: ", ".join(value) if isinstance(value, tuple) else str(value) for name, value in changed.items()},
        tasks=tuple(fates.values()),
        estimate=context.past.cost_of([span for task, span in spans.items() if fates[task].fate == "redo"]),
        afresh=context.past.cost_of(set(spans.values())),
        data=() if revision.is_same else tuple(context.past.stored_data(state)),
    )


def _why(task: Task) -> str:
    return task.carried.redo if task.carried and task.fate == "redo" else ""


def _with_consents(state: State, revision: Revision, context: Context) -> Revision:
    """Whoever drops a task, or calls something moot, has named the examples that go with it."""
    plan, change = keeping_test_command(state, revision.plan, context), revision.spec_change
    if revision.kind != "drop" and not revision.unwanted:
        change = sparing_users_checks(state.but(spec_change=change), context).spec_change
    if plan.stack != state.stack:
        allow_commands(plan.stack, state, context)
    return revision.but(plan=plan, spec_change=change)


def _declined(state: State, revision: Revision, context: Context) -> Next | End:
    if state.job.rules.revises:
        context.note("Nothing was changed.")
        return End(state, "declined")
    return Next("approve_plan", state, "declined") if state.plan else Next("stuck", state, "declined")
