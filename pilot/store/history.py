"""The tree of steps, with its branches and markers."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from typing import Any, TypeVar

from sqlalchemy import func, select, text
from sqlalchemy.orm import Session

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.schema.plan import Decision
from pilot.schema.steps import NOTICE_TRAITS, REVISION, Trait
from pilot.store.database import damaged
from pilot.store.effects import Effects
from pilot.store.tables import Branch, Effect, FactRow, JobRow, MarkerRow, Move, Step, Table

Row = TypeVar("Row", bound=Table)
FIRST_BRANCH = "main"
_LARGEST_PAGE = 512
_MOST_EDITED = 100
# Two walkers go up the tree, the younger one first, until they meet.
_APART = text(
    """
    WITH RECURSIVE walk(a, b) AS (
        VALUES (:a, :b)
        UNION ALL
        SELECT CASE WHEN a > b THEN coalesce(parent_id, 0) ELSE a END,
               CASE WHEN b > a THEN coalesce(parent_id, 0) ELSE b END
        FROM walk JOIN steps ON id = max(a, b) WHERE a != b AND coalesce(parent_id, 0) < id
    )
    SELECT max(a, b), a > b FROM walk WHERE a != b
    """
)


class Trees(Data):
    """The project's files, with and without Pilot's work. Hand edits are carried into both."""

    disk: str
    base: str
    """Without Pilot's uncommitted work."""
    trial: str | None = None
    """Only in steps of format 0001: without a draft that was laid on the disk to be tried."""
    edited: tuple[str, ...] = ()
    """What the user has changed by hand since the last commit."""

    @staticmethod
    def of(step: Step) -> "Trees":
        return Trees(disk=step.tree, base=step.base_tree, trial=step.trial_tree, edited=step.edited)

    def store_in(self, step: Step) -> None:
        step.tree, step.base_tree, step.trial_tree = self.disk, self.base, self.trial
        # Every later step repeats this list, so it must not grow with each edit.
        step.edited = list(dict.fromkeys(reversed(self.edited)))[:_MOST_EDITED][::-1]


class History:
    def __init__(self, session: Session, effects: Effects) -> None:
        self._session = session
        self._effects = effects

    def fact(self, name: str) -> str | None:
        row = self._session.get(FactRow, name)
        return row.value if row else None

    def set_fact(self, name: str, value: str) -> None:
        self._session.merge(FactRow(name=name, value=value))

    @property
    def branch(self) -> Branch:
        return self._required(Branch, self.fact("branch") or FIRST_BRANCH)

    @property
    def head(self) -> Step:
        return self._required(Step, self.branch.step_id)

    @property
    def unfinished(self) -> Step | None:
        open_id = self.branch.open_id
        return self._required(Step, open_id) if open_id else None

    def _required(self, table: type[Row], key: object) -> Row:
        if (row := self._session.get(table, key)) is None:
            raise damaged(f"one of its {table.__tablename__} is missing")
        return row

    @property
    def newest_id(self) -> int:
        return self._session.scalar(select(func.max(Step.id))) or 0

    @property
    def is_empty(self) -> bool:
        return self._session.scalar(select(Branch.name).limit(1)) is None

    def step(self, step_id: int) -> Step:
        step = self._session.get(Step, step_id) if step_id < 2**63 else None
        if step is None:
            raise UsageError(f"There is no step {step_id}. `pilot log` lists them.")
        return step

    def steps(self, first: int = 0, last: int = 2**62, **where: object) -> Sequence[Step]:
        among = select(Step).where(Step.id.between(first, last)).filter_by(**where)
        return self._session.scalars(among.order_by(Step.id)).all()

    def columns(self, *names: str, first: int = 0) -> Sequence[tuple[Any, ...]]:
        """Of every step from `first` on. Whole rows would cost more than all the rest of `pilot log`."""
        wanted = select(*(getattr(Step, name) for name in names)).where(Step.id >= first).order_by(Step.id)
        return self._session.connection().execute(wanted).all()

    def line(self, step: Step) -> Iterator[Step]:
        """The step and its ancestors, newest first."""
        yield step
        # A parent is always older, which also ends the walk in a record that was tampered with.
        page: dict[int, Step] = {}
        while step.parent_id is not None and step.parent_id < step.id:
            if step.parent_id not in page:
                older = select(Step).where(Step.id <= step.parent_id).order_by(Step.id.desc())
                rows = self._session.scalars(older.limit(min(2 * len(page) + 8, _LARGEST_PAGE)))
                page = {row.id: row for row in rows}
            step = page.get(step.parent_id) or self._required(Step, step.parent_id)
            yield step

    def apart(self, a: int, b: int) -> tuple[set[int], set[int]]:
        """The steps that lead to `a` and not to `b`, and the reverse."""
        rows = self._session.execute(_APART, {"a": a, "b": b}).all()
        return {step for step, is_as in rows if is_as}, {step for step, is_as in rows if not is_as}

    def child_of(self, parent: Step, name: str, agent: str, traits: Sequence[Trait] = (), status: str = "done") -> Step:
        """A new step that changes nothing yet."""
        kept = {k: getattr(parent, k) for k in ("job_id", "next", "state", "git_branch", "git_head", "git_operation")}
        step = Step(parent_id=parent.id, name=name, agent=agent, status=status, **kept)
        step.traits = " ".join(NOTICE_TRAITS.get(name, traits))
        Trees.of(parent).store_in(step)
        return self.add(step)

    def add(self, row: Row) -> Row:
        self._session.add(row)
        self._session.flush()
        return row

    def job(self, job_id: int) -> JobRow:
        return self._required(JobRow, job_id)

    def jobs(self) -> Sequence[JobRow]:
        return self._session.scalars(select(JobRow).order_by(JobRow.id)).all()

    def last_move(self, **where: object) -> Move | None:
        return self._session.scalar(select(Move).filter_by(**where).order_by(Move.id.desc()).limit(1))

    def moves(self, **where: object) -> Sequence[Move]:
        return self._session.scalars(select(Move).filter_by(**where).order_by(Move.id)).all()

    def pending_question(self) -> Effect | None:
        return self._effects.open_question(self.branch.open_id) if self.branch.open_id else None

    def latest_trees(self) -> Trees:
        """The files as Pilot last knew them."""
        step = self.unfinished
        if step is None or step.status != "open":
            return Trees.of(self.head)
        noted = [effect.trees for effect in self._effects.of_step(step.id) if effect.trees]
        return Trees.model_validate(noted[-1]) if noted else Trees.of(step)

    def branches(self) -> Sequence[Branch]:
        return self._session.scalars(select(Branch).order_by(Branch.step_id, Branch.name)).all()

    def named(self, name: str) -> MarkerRow | Branch | None:
        if not is_name(name):
            return None
        return self._session.get(MarkerRow, name) or self._session.get(Branch, name)

    def add_branch(self, name: str, step: Step) -> Branch:
        """It becomes the current one."""
        branch = Branch(name=self.free_name(name), step_id=step.id)
        self._session.add(branch)
        self.set_fact("branch", branch.name)
        self._session.flush()
        return branch

    def markers(self, first: int = 0, last: int = 2**62) -> Sequence[MarkerRow]:
        among = select(MarkerRow).where(MarkerRow.step_id.between(first, last))
        return self._session.scalars(among.order_by(MarkerRow.step_id, MarkerRow.name)).all()

    def decisions(self, step: Step) -> list[MarkerRow]:
        """The answers and choices on the way to a step, and those that revisions brought along. Oldest first."""
        behind: set[int] = set()
        ends = [step]
        while ends:
            for each in takewhile(lambda each: each.id not in behind, self.line(ends.pop())):
                behind.add(each.id)
                if each.name == REVISION and (move := self.last_move(to_id=each.id)):
                    ends.append(self.step(move.from_id))
        return [each for each in self.markers() if each.step_id in behind and each.kind in ("answer", "choice")]

    def newest_markers(self, most: int, skipped: int = 0) -> Sequence[MarkerRow]:
        newest_first = select(MarkerRow).order_by(MarkerRow.step_id.desc(), MarkerRow.name)
        return self._session.scalars(newest_first.offset(skipped).limit(most)).all()

    def add_marker(self, name: str, step: Step, kind: str, by: str, decision: Decision) -> MarkerRow:
        return self.add(MarkerRow(name=self.free_name(name), step_id=step.id, kind=kind, by=by, **dict(decision)))

    def free_name(self, wanted: str) -> str:
        """Markers and branches share one namespace, in which no name is a number."""
        stem = wanted if is_name(wanted) else "-".join(re.findall(r"\w+", wanted.casefold())[:3])[:32]
        stem = stem if is_name(stem) else "marker"
        candidates = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in candidates if self.named(name) is None)


def is_name(text: str) -> bool:
    return re.fullmatch(r"\w[\w./-]{0,79}", text) is not None and not text.isdigit()
