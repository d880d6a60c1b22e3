"""The first steps of a revision: what is wanted instead, and what that means for the spec."""

from collections.abc import Iterator, Sequence

from pilot.context.context import Context
from pilot.engine.steps import Next, Revise
from pilot.schema.plan import Reopened, Task
from pilot.schema.revision import Moot, Revision
from pilot.schema.state import State, Work

from ..human.markers import chosen_instead
from ..spec_writer import written
from .examples import placed
from .forecast import clashes
from .removal import without_dropped


def reopen(state: State, context: Context) -> Next | Revise:
    """A build that has come here by itself goes on if the user declines, so only `state.revision` changes in it."""
    assert state.revision
    revision = state.revision
    if not revision.instead and revision.kind != "drop":
        revision = revision.but(instead=chosen_instead(revision.decision, context))
    if not revision.plan.tasks:
        reopened = Reopened(decision=revision.decision, kind=revision.kind, instead=revision.instead)
        return Revise(state.but(revision=revision, reopened=reopened), "nothing is built yet")
    if state.job.rules.revises:
        state, revision = _without_half_made_plan(state, revision.came_from), revision.but(came_from="")
    state = state.but(revision=_as_far_as_known(state, revision, context))
    if revision.is_same or revision.kind in ("drop", "fix"):
        return Next("approve_revision", state, revision.title)
    needs_spec = revision.kind == "answer" and (revision.amendments or not revision.spec_change)
    return Next("revise_spec" if needs_spec else "revise_plan", state, revision.title)


def _without_half_made_plan(state: State, waiting_at: str) -> State:
    """Requests that had no tasks yet are taken up again afterwards."""
    if waiting_at in ("baseline", "split"):
        state = state.but(postponed=(*state.postponed, state.wish))
    if state.todo and not (state.spec_change or state.plan or state.unclear):
        return state
    requests = [
        each.but(status="open") if (each.status, each.task) == ("active", state.work.task) else each
        for each in state.requests
    ]
    return state.but(requests=requests, spec_change=None, plan=None, unclear=(), amendments=())


def _as_far_as_known(state: State, revision: Revision, context: Context) -> Revision:
    """Without asking a model."""
    revision = revision.but(plan=revision.plan.but(tasks=list(_as_found(revision.plan.tasks, state))))
    plan = revision.plan.but(assigned=placed(state, revision, context))
    if revision.kind == "fix" and not revision.is_same:
        first = next(each for each in plan.tasks if each.carried and each.carried.by == "pilot")
        redo = f"Mend its failure by “{revision.instead}”, in place of “{revision.decision.chosen}”."
        plan = plan.but(tasks=[each.carrying(redo=redo) if each is first else each for each in plan.tasks])
    stranded = {task for task, clash in clashes(plan, context).items() if clash.is_total}
    why = "It changes only what the dropped task built."
    moot = [Moot(id=f"T{place}", why=why) for place, each in enumerate(plan.tasks, 1) if each.id in stranded]
    revision = revision.but(plan=plan, moot=moot)
    return without_dropped(state, revision, context) if revision.kind == "drop" else revision


def _as_found(tasks: Sequence[Task], state: State) -> Iterator[Task]:
    """Without what the Architect made of them, if the user has asked for another answer."""
    for task in tasks:
        if task.carried is None or task.carried.revision:
            yield from (each for each in state.todo if each.id == task.id)
        elif not task.carried.is_new:
            yield task.carrying(redo="").but(files=()) if task.carried.is_finished else task.carrying(redo="")


def revise_spec(state: State, context: Context) -> Next:
    assert state.revision
    revision = state.revision
    wish = "\n".join([revision.sentence, *revision.amendments])
    # With nothing passed there is no earlier version, whose stored data the examples would have to carry across.
    drafting = as_revised(state, revision).but(wish=wish, work=Work(), amendments=(), passed=(), retired=state.last_ids)
    change = written(drafting, context)
    return Next("revise_plan", state.but(revision=revision.but(spec_change=change)), revision.title)


def as_revised(state: State, revision: Revision) -> State:
    """With the user's new word on it, and the change to the spec as a draft."""
    state = state.but(spec_change=revision.spec_change, plan=None)
    if revision.is_same or revision.kind == "fix":
        return state
    if revision.kind != "drop":
        state = state.having_decided(revision.decision.topic, revision.instead)
    unwanted = (f"I no longer want this: {text}" for text in revision.unwanted)
    return state.with_words(revision.sentence, *revision.amendments, *unwanted)
