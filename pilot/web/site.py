"""What every page needs: the record, read safely beside a running build, and the templates."""

import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import jinja2
from sqlalchemy import func, select, text
from starlette.requests import Request
from starlette.responses import HTMLResponse

from pilot.base.data import digest
from pilot.lab.runner import LabRunner
from pilot.store.record import Record
from pilot.store.tables import Branch, Call, Effect, EventRow, MarkerRow, Step
from pilot.web import formats


class Site:
    def __init__(self, record: Record, name: str, root: Path | None, bench: LabRunner) -> None:
        """`root` is None for an exported record."""
        self.name = name
        self.root = root
        self.bench = bench
        self._record = record
        self._lock = threading.Lock()
        self._pages = jinja2.Environment(
            loader=jinja2.PackageLoader("pilot.web", "pages"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=formats.visible,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._pages.filters.update(formats.FILTERS)
        record.session.close()

    @contextmanager
    def reading(self) -> Iterator[Record]:
        """One moment of the record, which SQLite itself refuses to change."""
        with self._lock:
            try:
                self._record.session.execute(text("PRAGMA query_only = ON"))
                self._record.session.execute(text("BEGIN"))
                yield self._record
            finally:
                self._record.session.close()

    def pulse(self) -> str:
        """Changes whenever a page might."""
        with self.reading() as record:
            counts = [select(func.max(table.id)) for table in (Step, Call, EventRow, Effect)]
            seen: list[object] = [record.session.scalar(each) for each in (*counts, select(func.count(MarkerRow.name)))]
            seen += record.session.execute(select(Branch.name, Branch.step_id, Branch.open_id)).all()
        with suppress(OSError):
            seen.append(self.bench.notebook.folder.stat().st_mtime_ns)
        return digest(repr([seen, self.bench.activity()]))

    def rewind_command(self, target: int | str) -> str:
        return shlex.join(["pilot", "rewind", str(target), "-C", str(self.root)])

    def page(self, request: Request, name: str, /, status: int = 200, **values: object) -> HTMLResponse:
        shared = {"site": self, "base": request.scope.get("app_root_path", request.scope["root_path"]), "query": ""}
        html = self._pages.get_template(f"{name}.html").render({**shared, "pulse": None, **values})
        return HTMLResponse(html.encode("utf-8", "backslashreplace"), status)
