"""Letters to a build. Any process may add one, without the writer's lock."""

from collections.abc import Sequence

from sqlalchemy import Engine, bindparam, false, or_, select, update
from sqlalchemy.orm import Session

from pilot.store.tables import Effect, Letter, Step

_WAITING = Letter.status == "waiting"
# Built once, as a running build asks many times a second.
_NEWER = select(Letter.id, Letter.kind).where(Letter.id > bindparam("after"), _WAITING)


class Letters:
    def __init__(self, session: Session, engine: Engine) -> None:
        self._session = session
        self._engine = engine

    def hold(self) -> None:
        """Keep other writers out until the transaction ends, so that what is read next stays true."""
        self._session.connection().execute(update(Letter).where(false()).values(kind=""))

    def answers(self) -> list[tuple[Letter, Effect]]:
        """Those that wait, each with its question."""
        found = select(Letter, Effect).join(Effect).where(_WAITING, ~Effect.finished).order_by(Letter.id)
        return [(letter, effect) for letter, effect in self._session.execute(found)]

    def messages(self) -> Sequence[Letter]:
        """Those that wait, and those that only an abandoned run of a step has read."""
        is_to_hear_again = (Letter.status == "taken") & (Step.status == "abandoned")
        unread = select(Letter).outerjoin(Step).where(Letter.kind == "message", or_(_WAITING, is_to_hear_again))
        return self._session.scalars(unread.order_by(Letter.id)).all()

    def close_stops(self, status: str) -> None:
        self._session.execute(update(Letter).where(_WAITING, Letter.kind.in_(("stop", "pause"))).values(status=status))

    def peek(self, after: int) -> Sequence[tuple[int, str]]:
        """The id and kind of each newer letter that waits. Any thread may ask."""
        with self._engine.connect() as connection:
            return connection.execute(_NEWER, {"after": after}).all()
