"""An app's pages: the build, pushed to its tabs as it goes, the running app, the playback, and the inspector."""

import asyncio
import json
from collections.abc import AsyncIterator
from itertools import islice

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.types import Receive, Scope, Send

from pilot.context.redaction import mask_for
from pilot.lab.notebook import Notebook
from pilot.lab.runner import LabRunner
from pilot.project.config import load_settings
from pilot.project.project import reading
from pilot.ui.app import App
from pilot.ui.requests import address_of, app_of
from pilot.ui.story import passage_of
from pilot.ui.templates import PAGES
from pilot.ui.view import Picture, View
from pilot.web.server import inspector
from pilot.web.site import Site

_GLANCE_SECONDS = 0.03
_MOST_PLAYED = 1000


def build(request: Request) -> Response:
    app = app_of(request)
    return PAGES.page(request, "build", app=address_of(request, app), name=app.root.name)


def events(request: Request) -> Response:
    """Server-sent events: the whole page, and then whatever changes. With `once`, only the first."""
    view: View = app_of(request).kept(View)

    async def changes() -> AsyncIterator[str]:
        sent = Picture({}, {})
        while not request.app.state.is_ending():
            picture = await run_in_threadpool(view.picture)
            if picture != sent:
                parts = {name: html for name, html in picture.parts.items() if sent.parts.get(name) != html}
                yield f"data: {json.dumps({'parts': parts, **picture.facts})}\n\n"
                sent = picture
            if "once" in request.query_params:
                return
            await asyncio.sleep(_GLANCE_SECONDS)

    return StreamingResponse(changes(), media_type="text/event-stream")


def playback(request: Request) -> Response:
    app = app_of(request)
    with app.reading() as project:
        record = project.record
        line = [*islice(record.history.line(record.history.unfinished or record.history.head), _MOST_PLAYED)]
        passages = [passage_of(record, step) for step in reversed(line)]
        name = record.present_state.spec.name or app.root.name
    return PAGES.page(request, "playback", app=address_of(request, app), name=name, passages=passages)


def running(request: Request) -> Response:
    app = app_of(request)
    with app.reading() as project:
        name = project.record.present_state.spec.name or app.root.name
    return PAGES.page(request, "app", app=address_of(request, app), name=name, folder=str(app.root))


def _inspector(app: App) -> Starlette:
    root = app.root
    record = app.on_close.enter_context(reading(root)).record
    lab = LabRunner(Notebook.of(root), load_settings(root, app.flags), root)
    return inspector(Site(record, root.name, root, lab))


def _inspector_for(request: Request) -> Starlette:
    app = app_of(request)
    pages: Starlette = app.kept(_inspector)
    site: Site = pages.state.site
    site.build_page = address_of(request, app)
    with site.reading() as record:
        site.name = record.present_state.spec.name or app.root.name
        # A build can add a secret at any time.
        record.content.shown = mask_for(app.root).file
    return pages


async def history(scope: Scope, receive: Receive, send: Send) -> None:
    pages = await run_in_threadpool(_inspector_for, Request(scope))
    await pages({**scope, "app_root_path": scope["root_path"]}, receive, send)


ROUTES = [
    Route("/", build),
    Route("/events", events),
    Route("/app", running),
    Route("/playback", playback),
    Mount("/history", history),
]
