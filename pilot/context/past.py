"""What a step may read of earlier ones, and where a revision sets out from."""

from collections.abc import Iterable

from pilot.base.errors import UsageError
from pilot.base.text import one_line
from pilot.context.journal import Journal
from pilot.context.work_done import Piece, pieces_of, work_since
from pilot.project.project import Project
from pilot.schema.events import Spending
from pilot.schema.plan import Decision, Plan, Span
from pilot.schema.revision import Revision
from pilot.schema.state import State
from pilot.schema.steps import Trait
from pilot.store.record import Record
from pilot.store.tables import MarkerRow, Step

_MOST_LISTED = 20


class Past:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._project = journal.session.project
        self._record = journal.record

    def state(self, step: int) -> State:
        return self._record.content.state(self._record.history.step(step).state)

    def step_after(self, step: int) -> str:
        """The name of the one that was to follow it."""
        return self._record.history.step(step).next or ""

    def tree_before(self, step: int) -> str:
        history = self._record.history
        return history.step(history.step(step).parent_id or step).tree

    def job_as_begun(self, step: int) -> State:
        """The state with which a step's job began."""
        history = self._record.history
        return self.state(history.steps(job_id=history.step(step).job_id)[0].id)

    def cost_of(self, spans: Iterable[Span]) -> Spending:
        calls = self._record.calls
        return Spending.total([spent for span in spans for spent in calls.spent_by("job_id", *span).values()])

    def stored_data(self, state: State) -> list[str]:
        """Those of the app's data paths that exist in the user's folder."""
        root, paths = self._project.root, state.stack.data_paths
        return self._journal.once("read", ["data", paths], lambda: [p for p in paths if (root / p).exists()], list[str])

    def revision(self, marker: str, instead: str) -> Revision | None:
        """None if no finished task lies behind that marker, so that nothing would be carried."""

        def look() -> Revision | None:
            history = self._record.history
            found, head = history.named(marker), history.step(self._journal.step.parent_id or 0)
            assert isinstance(found, MarkerRow)
            revision = revision_of(self._project, head, found, instead)
            work = [each.carried for each in revision.plan.tasks if each.carried]
            return revision if any(each.by == "pilot" and each.is_finished for each in work) else None

        return self._journal.once("read", ["revision", marker, instead], look, Revision | None)

    def marker_of(self, topic: str, *, other_than: str = "") -> str:
        """Where that was last decided, if it was."""

        def look() -> str:
            decided = self._record.history.decisions(self._journal.step)
            return {each.topic: each.name for each in decided if each.chosen != other_than}.get(topic, "")

        return self._journal.once("read", ["marker of", topic, other_than], look, str)


def revision_of(project: Project, head: Step, marker: MarkerRow, instead: str) -> Revision:
    """A marker stands for its topic, however often that has been decided since, and on whichever branch."""
    record = project.record
    tasks = [each for each in pieces_of(record, head) if each.state]
    if marker.kind == "fix":
        later = [each for each in tasks if _holds(each, marker.step_id)]
        markers = [marker] if later else []
    else:
        markers = _on_its_topic(record, head, marker, instead)
        # A revision has rebuilt all that followed the decision which it replaced.
        since = [each.step_id for each in markers if not record.history.step(each.step_id).has(Trait.REVISES)]
        later = [each for each in tasks if each.original.last > max(since, default=0)]
    if not markers:
        raise UsageError(f"{marker.name} is on another branch, and nothing here rests on it.")
    fork, plan = _from(project, head, later[0] if later else None)
    decision = Decision.model_validate(markers[-1], from_attributes=True)
    fields = {"kind": marker.kind, "marker": markers[0].name, "decision": decision, "instead": instead}
    return Revision.model_validate({**fields, "fork": fork, "plan": plan})


def _on_its_topic(record: Record, head: Step, marker: MarkerRow, instead: str) -> list[MarkerRow]:
    """A plan marks its decisions before it is approved, so the new choice may be among them already."""
    markers = [each for each in record.history.decisions(head) if each.topic == marker.topic]
    is_proposed = record.content.state(head.state).plan is not None
    return [each for each in markers if not (is_proposed and each.chosen == instead)] or markers


def dropping(project: Project, head: Step, name: str) -> Revision:
    piece = _task_named(project.record, head, name)
    fork, plan = _from(project, head, piece)
    tasks = [
        each.carrying(is_dropped=True) if each.carried and each.carried.steps == piece.steps else each
        for each in plan.tasks
    ]
    decision = Decision(topic=piece.title, chosen="")
    return Revision(kind="drop", decision=decision, fork=fork, plan=plan.but(tasks=tasks))


def _task_named(record: Record, head: Step, name: str) -> Piece:
    pieces = [each for each in pieces_of(record, head) if each.state and each.is_finished]
    marker = record.history.named(f"task-{name}" if name.isdigit() else name)
    if isinstance(marker, MarkerRow) and marker.kind == "task":
        found = [each for each in pieces if _holds(each, marker.step_id)]
    else:
        found = [each for each in pieces if name.casefold() == each.title.casefold()]
        found = found or [each for each in pieces if name.casefold() in each.title.casefold()]
    if len(found) == 1:
        return found[0]
    titles = "".join(f"\n  {one_line(each.title)}" for each in (found or pieces)[-_MOST_LISTED:])
    if found:
        raise UsageError(
            f"{name!r} fits several tasks. Give more of the title, or the marker from `pilot log`:{titles}"
        )
    raise UsageError(f"No finished task on this branch is called {name!r}.{' These are:' * bool(pieces)}{titles}")


def _holds(piece: Piece, step: int) -> bool:
    return any(first <= step <= last for first, last in (piece.steps, piece.original))


def _from(project: Project, head: Step, first: Piece | None) -> tuple[int, Plan]:
    history, state = project.record.history, project.record.content.state(head.state)
    start = history.step(first.steps.first) if first else None
    fork = history.step(start.parent_id or start.id) if start else head
    is_building = head.next and state.job.rules.takes_requests
    unbegun = [each for each in state.todo if each.id != state.work.task and is_building]
    tasks = (*work_since(project, fork, head).tasks, *unbegun)
    return fork.id, Plan(stack=state.stack, programs=state.programs, ignore=state.ignore, tasks=tasks)
