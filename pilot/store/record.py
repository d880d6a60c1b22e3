"""One app's record, opened."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from sqlalchemy.orm import Session

from pilot.store.calls import Calls
from pilot.store.content import Content
from pilot.store.database import open_database
from pilot.store.history import History


class Record:
    def __init__(self, file: Path, *, create: bool = False) -> None:
        self.file = file
        self._engine = open_database(file, create=create)
        self.session = Session(self._engine, expire_on_commit=False)
        self.content = Content(self.session)
        self.history = History(self.session)
        self.calls = Calls(self.session, self.content)
        self._depth = 0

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
            raise
        finally:
            self._depth -= 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.session.close()
        self._engine.dispose()
