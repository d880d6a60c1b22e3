"""What debugging has tried and learned."""

from collections.abc import Collection

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from pilot.schema.state import Fix
from pilot.store.tables import FixRow, Lesson

_FRUITLESS = ("same", "worse", "duplicate", "dropped")


class Fixes:
    """A fix that is tried again gets a further row under its title, so that no outcome replaces another."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def attempts(self, episodes: Collection[int]) -> list[list[Fix]]:
        """For each fix, its attempts on all branches, oldest first and under one id; or itself, if it is untried."""
        found: dict[tuple[int, str], list[Fix]] = {}
        for row in self._session.scalars(select(FixRow).where(FixRow.episode_id.in_(episodes)).order_by(FixRow.id)):
            earlier = found.setdefault((row.episode_id, row.title), [])
            earlier.append(Fix.model_validate(row, from_attributes=True).but(id=earlier[0].id if earlier else row.id))
        return list(found.values())

    def episodes_tried_in(self, step: int) -> set[int]:
        return set(self._session.scalars(select(FixRow.episode_id).filter_by(tried_in=step)))

    def add(self, episode: int, fix: Fix) -> None:
        self._session.add(FixRow(episode_id=episode, **fix.model_dump(exclude={"id"})))

    def settle(self, fix: Fix) -> None:
        episode = self._session.get_one(FixRow, fix.id).episode_id
        is_free = or_(FixRow.tried_in.is_(None), FixRow.tried_in == fix.tried_in)
        row = self._session.scalar(select(FixRow).filter_by(episode_id=episode, title=fix.title).where(is_free))
        self._session.merge(FixRow(id=row and row.id, episode_id=episode, **fix.model_dump(exclude={"id"})))

    def lessons(self, **where: int) -> list[str]:
        return list(self._session.scalars(select(Lesson.text).filter_by(**where).order_by(Lesson.id)))

    def dead_ends(self, steps: Collection[int]) -> set[int | None]:
        """Those of the steps that tried a fix in vain, or gave a line of history up."""
        in_vain = select(FixRow.tried_in).where(FixRow.tried_in.in_(steps), FixRow.outcome.in_(_FRUITLESS))
        given_up = select(Lesson.step_id).where(Lesson.step_id.in_(steps))
        return {*self._session.scalars(in_vain), *self._session.scalars(given_up)}


def untried(fix: Fix) -> Fix:
    return Fix(**fix.model_dump(include={"id", "kind", "by", "title", "plan", "hypothesis"}))
