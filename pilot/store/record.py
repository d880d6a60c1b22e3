"""One app's record, opened."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from sqlalchemy import event
from sqlalchemy.orm import Session

from pilot.base.errors import PilotError
from pilot.store.calls import Calls
from pilot.store.content import Content
from pilot.store.database import open_database, verify
from pilot.store.history import History

_HELD_ROWS = 256


class Record:
    def __init__(self, file: Path, *, create: bool = False) -> None:
        self.file = file
        self._engine = open_database(file, create=create)
        self.session = Session(self._engine, expire_on_commit=False)
        self.content = Content(self.session)
        self.history = History(self.session)
        self.calls = Calls(self.session, self.content)
        self.on_rollback: list[Callable[[], None]] = [self.content.forget]
        self._depth = 0

    def hold_recent_rows(self) -> None:
        """For the holder of the lock: nobody else changes a row, so it need not be read again and again."""
        recent: deque[object] = deque(maxlen=_HELD_ROWS)
        for arrival in ("loaded_as_persistent", "pending_to_persistent"):
            event.listen(self.session, arrival, lambda _, row: recent.append(row))

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """All or nothing. An inner transaction joins the outer one."""
        self._depth += 1
        try:
            yield self.session
            if self._depth == 1:
                self.session.commit()
        except BaseException:
            if self._depth == 1:
                self.session.rollback()
                for forget in self.on_rollback:
                    forget()
            raise
        finally:
            self._depth -= 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            self.session.close()
            # A missing row or a garbled cell can surface as almost any exception.
            if isinstance(error, Exception) and not isinstance(error, PilotError | OSError):
                verify(self._engine)
        finally:
            self._engine.dispose()
