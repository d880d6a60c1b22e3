"""What steps did and what they reported: their effects and their events."""

import json
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from pilot.base.data import to_json
from pilot.schema.events import Event, HandEdited
from pilot.store.tables import Effect, EventRow, Step


class Effects:
    def __init__(self, session: Session) -> None:
        self._session = session

    def of_step(self, step_id: int) -> Sequence[Effect]:
        return self._session.scalars(select(Effect).filter_by(step_id=step_id).order_by(Effect.position)).all()

    def open_question(self, step_id: int) -> Effect | None:
        return next((each for each in self.of_step(step_id) if each.kind == "question" and not each.finished), None)

    def finished(self, kind: str, job_id: int | None = None, **where: object) -> Sequence[Effect]:
        found = select(Effect).filter_by(kind=kind, finished=True, **where).order_by(Effect.step_id, Effect.position)
        return self._session.scalars(found.join(Step).where(Step.job_id == job_id) if job_id else found).all()

    def events(self, step_id: int) -> Sequence[EventRow]:
        return self._session.scalars(select(EventRow).filter_by(step_id=step_id).order_by(EventRow.id)).all()

    def events_between(self, first: int, last: int, kind: str) -> Sequence[EventRow]:
        found = select(EventRow).filter_by(type=kind).where(EventRow.step_id.between(first, last))
        return self._session.scalars(found.order_by(EventRow.id)).all()

    def add_event(self, step: Step, event: Event) -> None:
        self._session.add(EventRow(step_id=step.id, position=0, type=event.type, json=to_json(event)))

    def hand_edits(self, steps: Collection[int]) -> list[tuple[int, HandEdited]]:
        """In order, each with its step."""
        among = EventRow.step_id.between(min(steps, default=0), max(steps, default=0))
        found = select(EventRow.step_id, EventRow.json).where(among, EventRow.type == "hand_edit")
        rows = self._session.execute(found.order_by(EventRow.step_id, EventRow.id))
        return [(step, HandEdited.model_validate(json.loads(text))) for step, text in rows if step in steps]
