"""The first page: the apps that there are, and the description of a new one."""

from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pilot.api import Pilot
from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.files.mentions import mention_of_upload
from pilot.llm.providers.registry import detect
from pilot.project.config import load_settings
from pilot.project.project import reading
from pilot.timeline.views.status import App, app_at
from pilot.ui.choices import Choices
from pilot.ui.requests import action, address_of, body_of, workspace_of
from pilot.ui.templates import PAGES
from pilot.ui.workspace import key_of


class Description(Choices):
    text: str


def start_page(request: Request) -> Response:
    workspace = workspace_of(request)
    settings = load_settings(None, workspace.flags)
    apps = [(root, key_of(root), _listed(root)) for root in workspace.roots()]
    apps.sort(key=lambda each: each[2].at or "", reverse=True)
    model = settings.model or detect(settings)
    return PAGES.page(request, "start", workspace=workspace, apps=apps, model=model, caps=settings)


def _listed(root: Path) -> App:
    """A build that runs may be doing nothing but wait for an answer."""
    found = app_at(root)
    if found.phase != "running":
        return found
    with reading(root) as project:
        return found.but(phase="waiting") if project.record.history.pending_question() else found


def new(request: Request, form: Description) -> str:
    workspace, text = workspace_of(request), form.text.strip()
    if not text:
        raise UsageError("Say what the app should do.")
    app = workspace.new_app(text)
    # It may be an earlier try at this description, which still waits for a model to be chosen.
    app.job.stop()
    app.start(lambda pilot: pilot.new(text), {**workspace.flags, **form.take(workspace.flags)})
    return f"{address_of(request, app)}/"


def adopt(request: Request, _: Data) -> str:
    workspace = workspace_of(request)
    if not workspace.can_be_adopted:
        raise UsageError("There is no code here that Pilot has yet to take on.")
    app = workspace.app_at(workspace.folder)
    app.start(Pilot.init)
    return f"{address_of(request, app)}/"


async def upload(request: Request) -> Response:
    name, data = request.query_params.get("name", ""), await body_of(request)
    return JSONResponse(await run_in_threadpool(mention_of_upload, name, data))


ROUTES = [
    Route("/", start_page),
    Route("/new", action(Description, new), methods=["POST"]),
    Route("/adopt", action(Data, adopt), methods=["POST"]),
    Route("/uploads", upload, methods=["POST"]),
]
