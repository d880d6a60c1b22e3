"""One app's record, opened."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from sqlalchemy import event, func, select, text
from sqlalchemy.orm import Session

from pilot.base.errors import PilotError
from pilot.schema.state import State
from pilot.store.calls import Calls
from pilot.store.content import Content
from pilot.store.database import open_database, verify
from pilot.store.effects import Effects
from pilot.store.fixes import Fixes
from pilot.store.history import History
from pilot.store.inbox import Letters
from pilot.store.tables import Branch, Call, Effect, EventRow, MarkerRow, Step, Table

_HELD_ROWS = 256


class Record:
    def __init__(self, file: Path, *, create: bool = False, copy_of: Path | None = None) -> None:
        self.file = file
        self._engine = open_database(file, create=create, copy_of=copy_of)
        self._session = Session(self._engine, expire_on_commit=False)
        self.content = Content(self._session)
        self.effects = Effects(self._session)
        self.history = History(self._session, self.effects)
        self.fixes = Fixes(self._session)
        self.letters = Letters(self._session, self._engine)
        self.add = self.history.add
        self.calls = Calls(self._session, self.content)
        self.on_rollback: list[Callable[[], None]] = [self.content.forget]
        self._depth = 0

    @property
    def present_state(self) -> State:
        return self.content.state(self.history.head.state)

    def hold_recent_rows(self) -> None:
        """For the holder of the lock: nobody else changes a row, so it need not be read again and again."""
        recent: deque[object] = deque(maxlen=_HELD_ROWS)
        for arrival in ("loaded_as_persistent", "pending_to_persistent"):
            event.listen(self._session, arrival, lambda _, row: recent.append(row))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction joins the outer one."""
        self._depth += 1
        try:
            yield
            if self._depth == 1:
                self._session.commit()
        except BaseException:
            if self._depth == 1:
                self.drop_uncommitted()
            raise
        finally:
            self._depth -= 1

    def drop_uncommitted(self) -> None:
        self._session.rollback()
        for forget in self.on_rollback:
            forget()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """One moment of the record, which SQLite itself refuses to change."""
        self._session.close()
        try:
            self._session.execute(text("PRAGMA query_only = ON"))
            self._session.execute(text("BEGIN"))
            yield
        finally:
            self._session.close()

    def progress(self) -> list[object]:
        """It changes whenever the build does."""
        counts = [*(func.max(table.id) for table in (Step, Call, EventRow, Effect)), func.count(MarkerRow.name)]
        heads = self._session.execute(select(Branch.name, Branch.step_id, Branch.open_id))
        return [*(self._session.scalar(select(each)) for each in counts), *heads]

    def plain_rows(self) -> Iterator[tuple[str, Sequence[object]]]:
        """Every row that is not compressed, with the name of its table."""
        for table in Table.metadata.tables.values():
            if "zlib" not in table.columns:
                yield from ((table.name, row) for row in self._session.execute(select(table)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            self._session.close()
            # A missing row or a garbled cell can surface as almost any exception.
            if isinstance(error, Exception) and not isinstance(error, PilotError | OSError):
                verify(self._engine)
        finally:
            self._engine.dispose()
