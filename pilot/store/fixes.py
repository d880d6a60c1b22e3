"""What debugging has tried and learned."""

from collections.abc import Collection

from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session

from pilot.schema.state import Fix
from pilot.store.tables import FixRow, Lesson

_FRUITLESS = ("same", "worse", "duplicate", "dropped")


class Fixes:
    def __init__(self, session: Session) -> None:
        self._session = session

    def of(self, episodes: Collection[int], tried_in: int = 0) -> list[Fix]:
        found = select(FixRow).where(or_(FixRow.episode_id.in_(episodes), FixRow.tried_in == tried_in))
        return [
            Fix.model_validate(row, from_attributes=True) for row in self._session.scalars(found.order_by(FixRow.id))
        ]

    def add(self, episode: int, fix: Fix) -> None:
        self._session.add(FixRow(episode_id=episode, **fix.model_dump(exclude={"id"})))

    def update(self, fix: Fix) -> None:
        self._session.execute(update(FixRow).filter_by(id=fix.id).values(dict(fix)))

    def lessons(self, **where: int) -> list[str]:
        return list(self._session.scalars(select(Lesson.text).filter_by(**where).order_by(Lesson.id)))

    def dead_ends(self, steps: Collection[int]) -> set[int | None]:
        """Those of the steps that tried a fix in vain, or gave a line of history up."""
        in_vain = select(FixRow.tried_in).where(FixRow.tried_in.in_(steps), FixRow.outcome.in_(_FRUITLESS))
        given_up = select(Lesson.step_id).where(Lesson.step_id.in_(steps))
        return {*self._session.scalars(in_vain), *self._session.scalars(given_up)}
