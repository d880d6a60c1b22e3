"""What every page needs: the record, read safely beside a running build, and the templates."""

import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from pilot.base.data import digest
from pilot.lab.runner import LabRunner
from pilot.store.record import Record
from pilot.web import formats

_MOVE_BUTTON = Markup(
    '<form class="go-back" method="post" action="{address}"><button aria-label="{name}">{label}…</button></form>'
)
_WHAT_IF = Markup('<a class="what-if" href="{address}" aria-label="What if: {topic}">What if…</a>')


def what_if_link(topic: str, build_page: str = ".") -> Markup:
    address = f"{build_page}/what-if?{urlencode({'topic': topic}, errors='replace')}"
    return _WHAT_IF.format(address=address, topic=formats.visible(topic))


class Pages:
    """The templates of one package, and behind them the inspector's. Whatever they are given stays text."""

    def __init__(self, package: str) -> None:
        self.templates = jinja2.Environment(
            loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each, "pages") for each in (package, "pilot.web")]),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=formats.visible,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.templates.filters.update(formats.FILTERS)

    def page(self, request: Request, name: str, /, status: int = 200, **values: object) -> HTMLResponse:
        shared = {"site": self, "base": request.scope.get("app_root_path", request.scope["root_path"]), "query": ""}
        html = self.templates.get_template(f"{name}.html").render({**shared, "pulse": None, **values})
        return HTMLResponse(html.encode("utf-8", "backslashreplace"), status)


class Site(Pages):
    build_page = ""
    """Inside `pilot ui`: the address of the page on which this app is built, and which takes its moves."""

    def __init__(self, record: Record, name: str, root: Path | None, runner: LabRunner) -> None:
        """`root` is None for an exported record."""
        super().__init__("pilot.web")
        self.name = name
        self.root = root
        self.lab = runner
        self._record = record
        self._lock = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[Record]:
        with self._lock, self._record.frozen():
            yield self._record

    def pulse(self) -> str:
        """Changes whenever a page might."""
        with self.reading() as record:
            seen = record.progress()
        with suppress(OSError):
            seen.append(self.lab.notebook.folder.stat().st_mtime_ns)
        return digest(repr([seen, self.lab.activity()]))

    def move_button(self, label: str, kind: str, target: int | str = "") -> Markup:
        """It leads to the move's preview. Nothing, where the pages are read-only."""
        if not self.build_page:
            return Markup()
        address = f"{self.build_page}/moves/{kind}?{urlencode({'to': target})}"
        name = f"{label} to {target}" if kind != "undo" else label
        return _MOVE_BUTTON.format(address=address, name=name, label=label)

    def what_if(self, topic: str) -> Markup:
        """Nothing, where the pages are read-only."""
        return what_if_link(topic, self.build_page) if self.build_page else Markup()

    def rewind_command(self, target: int | str) -> str:
        return shlex.join(["pilot", "rewind", str(target), "-C", str(self.root)])
