"""The pages over the record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import parse_qs

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from pilot.base.errors import RecordError, UsageError
from pilot.files.text import readable, split_lines, without_end
from pilot.llm.messages import media_type_of
from pilot.store.record import Record
from pilot.store.tables import Step
from pilot.timeline.targets import resolve
from pilot.timeline.views.why import explain, recorded_file
from pilot.web.comparison import ComparisonPage
from pilot.web.costs import Costs
from pilot.web.graph import Graph, bottom_of_newest_page
from pilot.web.search import LONGEST_QUERY, search
from pilot.web.site import Site
from pilot.web.standing import Standing, pulse_of
from pilot.web.step import StepPage

_IN_SIDEBAR = 8
_MARKERS_A_PAGE = 100
_FILES_LISTED = 500
_LINES_A_PAGE = 2000


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def text_in(request: Request, name: str) -> str:
    """Starlette would mangle a file name that is not valid Unicode."""
    query: bytes = request.scope["query_string"]
    return parse_qs(query.decode("latin-1"), errors="surrogateescape").get(name, [""])[0]


def number_in(request: Request, name: str) -> int | None:
    text = text_in(request, name)
    if text and not (text.isdecimal() and len(text) < 10):
        raise HTTPException(400, f"“{name}” must be a number.")
    return int(text) if text else None


@contextmanager
def _live(request: Request, template: str) -> Iterator[tuple[Record, Standing, Callable[..., Response]]]:
    """For a page that follows the build: the record, how the build stands, and what renders the page."""
    site = site_of(request)
    mark, is_running = pulse_of(site)
    with site.reading() as record:
        standing = Standing(record, is_running=is_running)
        yield record, standing, partial(site.page, request, template, pulse=mark, sign=standing.sign)


def history(request: Request) -> Response:
    top = number_in(request, "from")
    with _live(request, "history") as (record, standing, render):
        if top is not None and (bottom := bottom_of_newest_page(standing.lines, top)):
            return RedirectResponse(f"?to={bottom}")
        costs = Costs(record, standing.lines)
        return render(
            graph=Graph(record, standing, top, number_in(request, "to")),
            state=record.content.state(standing.lines.tip.state),
            current=record.history.branch.name,
            branches=record.history.branches()[::-1],
            markers=record.history.newest_markers(_IN_SIDEBAR),
            costs=costs,
            tasks=costs.by_task(_IN_SIDEBAR),
        )


def decisions(request: Request) -> Response:
    page = number_in(request, "page") or 1
    with _live(request, "decisions") as (record, _, render):
        markers = record.history.newest_markers(_MARKERS_A_PAGE + 1, (page - 1) * _MARKERS_A_PAGE)
        return render(markers=markers[:_MARKERS_A_PAGE], page=page, more=len(markers) > _MARKERS_A_PAGE)


def spending(request: Request) -> Response:
    with _live(request, "costs") as (record, standing, render):
        return render(costs=Costs(record, standing.lines))


def compare(request: Request) -> Response:
    """What the record alone can tell. Inside `pilot ui`, its own page also runs both sides."""
    site = site_of(request)
    if site.build_page:
        return RedirectResponse(f"{site.build_page}/compare?{request.url.query}")
    with site.reading() as record:
        return site.page(request, "compare", page=ComparisonPage(record, text_in(request, "a"), text_in(request, "b")))


def step(request: Request) -> Response:
    with _live(request, "step") as (record, standing, render):
        return render(page=StepPage(record, standing, request.path_params["step"]), query=_query(request))


def go(request: Request) -> Response:
    """To a step by its id, or by a marker's or a branch's name."""
    with site_of(request).reading() as record:
        target = resolve(record.history, _query(request).removeprefix("#"))
        return RedirectResponse(f"steps/{target.id}")


def find(request: Request) -> Response:
    site, query = site_of(request), _query(request)
    role, page = request.query_params.get("role", ""), number_in(request, "page") or 1
    with site.reading() as record:
        hits, more = search(record, query, role, page) if query else ([], False)
        return site.page(request, "search", query=query, role=role, page=page, hits=hits, more=more)


def files(request: Request) -> Response:
    site, path, wanted = site_of(request), text_in(request, "path"), text_in(request, "name")
    with site.reading() as record:
        number = number_in(request, "step")
        at = record.history.step(number) if number else record.history.head
        if path:
            return site.page(request, "file", step=at, path=path, **_file(record, at, path, number_in(request, "line")))
        paths = sorted(each for each in record.content.tree(at.tree) if wanted.casefold() in each.casefold())
        return site.page(request, "files", step=at, wanted=wanted, paths=paths[:_FILES_LISTED], matching=len(paths))


def screenshot(request: Request) -> Response:
    with site_of(request).reading() as record:
        try:
            data = record.content.blob(request.path_params["hash"])
        except RecordError:
            data = b""
    if not (media_type := media_type_of(data)):
        raise UsageError("There is no such screenshot.")
    return Response(data, media_type=media_type)


def pulse(request: Request) -> Response:
    return PlainTextResponse(pulse_of(site_of(request)).mark)


def _query(request: Request) -> str:
    return request.query_params.get("q", "").replace("\0", "").strip()[:LONGEST_QUERY]


def _file(record: Record, at: Step, path: str, line: int | None) -> dict[str, Any]:
    file = recorded_file(record, at, path)
    text = readable(file)
    lines = split_lines(text or "")
    skipped = max((line or 1) - 1, 0) // _LINES_A_PAGE * _LINES_A_PAGE
    return {
        "binary": text is None,
        "size": len(file.data),
        "length": len(lines),
        "lines": list(enumerate(map(without_end, lines[skipped : skipped + _LINES_A_PAGE]), skipped + 1)),
        "why": explain(record, at, path, line) if line else None,
    }


ROUTES = [
    Route("/", history),
    Route("/decisions", decisions),
    Route("/compare", compare),
    Route("/costs", spending),
    Route("/steps/{step:int}", step),
    Route("/go", go),
    Route("/search", find),
    Route("/files", files),
    Route("/screenshots/{hash}", screenshot),
    Route("/pulse", pulse),
]
