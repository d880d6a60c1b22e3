"""Starts `pilot revise`: finds the decision or the task that the user means."""

from collections.abc import Mapping

from pilot.base.errors import UsageError
from pilot.base.text import one_line
from pilot.context.past import dropping, revision_of
from pilot.context.session import Session
from pilot.engine import jobs
from pilot.engine.steps import Flow
from pilot.engine.user import User
from pilot.project.project import Project
from pilot.schema.questions import Option, Question
from pilot.schema.revision import Revision
from pilot.schema.state import Job, State
from pilot.store.history import History
from pilot.store.tables import MarkerRow
from pilot.timeline.moves import moves
from pilot.timeline.moves.plan import require_git_at_rest
from pilot.timeline.targets import resolve

_MOST_OFFERED = 20


def begin(
    user: User, session: Session, flow: Flow, marker: str | None, to: str, drop: str, *, caps: Mapping[str, object]
) -> None:
    project, record = session.project, session.project.record
    if drop and (marker or to):
        raise UsageError("--drop takes a task out, so it goes with neither a MARKER nor --to.")
    if user.assume_yes and not (to or drop):
        raise UsageError("With --yes nobody can be asked what to take instead. Say it with --to.")
    moves.settle(session)
    require_git_at_rest(project)
    found = None if drop else _marker(record.history, marker or _picked(user, record.history))

    def wanted() -> Revision:
        return _of_marker(project, found, to) if found else dropping(project, record.history.head, drop)

    def prepare(fresh: State) -> State:
        """By now a chat or a fix that was left unfinished has been given up."""
        waiting = record.history.head.next or ""
        state = record.present_state.but(job=fresh.job) if waiting else fresh
        revision = wanted()
        return state.but(revision=revision.but(plan=revision.plan.but(stack=state.stack), came_from=waiting))

    # A name that will not do must be refused before anything is given up.
    checked = wanted()
    job = Job(kind="revise", text=checked.title if to or drop else checked.decision.topic)
    jobs.begin(session, job, flow, caps=caps, prepare=prepare)


def _of_marker(project: Project, marker: MarkerRow, to: str) -> Revision:
    head = project.record.history.head
    revision = revision_of(project, head, marker, to)
    if not revision.plan.tasks and head.next is None:
        raise UsageError(f'Nothing was built on {marker.name}. To ask for something new: pilot change "what you want"')
    options = {each.casefold(): each for each in (*revision.decision.others, revision.decision.chosen)}
    return revision.but(instead=options.get(to.casefold(), to))


def _standing(history: History) -> list[MarkerRow]:
    """The last word on each topic."""
    return list({each.topic: each for each in history.decisions(history.head)}.values())[-_MOST_OFFERED:]


def _picked(user: User, history: History) -> str:
    options = tuple(
        Option(id=each.name, label=one_line(f"{each.topic} → {each.chosen}")) for each in _standing(history)
    )
    if not options:
        raise UsageError("No answer or design choice is on record here. To take a task out: pilot revise --drop TASK")
    if user.assume_yes or not user.frontend.present:
        raise UsageError("Name the decision to revise:" + "".join(f"\n  {each.id}  {each.label}" for each in options))
    answer = user.ask(Question(text="Revise which decision?", options=options, recommended=options[0].id))
    return answer.choice or answer.text


def _marker(history: History, name: str) -> MarkerRow:
    found = history.named(name) or history.named(name.casefold())
    if isinstance(found, MarkerRow) and found.kind in ("answer", "choice", "fix"):
        return found
    if isinstance(found, MarkerRow) and found.kind == "task":
        raise UsageError(f"{name} is a task, and no decision. To take it out: pilot revise --drop {name}")
    if not found:
        resolve(history, name)
    raise UsageError(f"{name} marks no answer, design choice or fix. `pilot revise` alone lists the decisions.")
