"""All that an app's pages can do to it."""

from typing import Literal

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from pilot.api import Pilot
from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.ui.choices import Choices
from pilot.ui.jobs import Work
from pilot.ui.requests import action, address_of, app_of, workspace_of


class Reply(Data):
    question: str
    """The id of the question that was shown."""
    text: str


class Words(Data):
    text: str


class Wish(Data):
    kind: Literal["change", "chat", "ask", "test"]
    text: str


def answer(request: Request, form: Reply) -> None:
    app_of(request).answer(form.text, form.question)


def say(request: Request, form: Words) -> None:
    if not form.text.strip():
        raise UsageError("The message is empty.")
    app_of(request).say(form.text.strip())


def begin(request: Request, form: Wish) -> None:
    text = form.text.strip()
    if not text and form.kind in ("change", "ask"):
        raise UsageError("Say what you want.")
    app_of(request).start(lambda pilot: getattr(pilot, form.kind)(text))


def resume(request: Request, form: Choices) -> None:
    app_of(request).start(Pilot.resume, form.take(workspace_of(request).flags))


def stop(request: Request, _: Data) -> None:
    app_of(request).stop()


def move(request: Request) -> Response:
    """From a plain form on any page. The build's page then shows the preview and asks, or says why not."""
    app, target = app_of(request), request.query_params.get("to", "")
    moves: dict[str, Work] = {
        "rewind": lambda pilot: pilot.rewind(target or None),
        "switch": lambda pilot: pilot.switch(target),
        "undo": Pilot.undo,
    }
    if (work := moves.get(request.path_params["kind"])) is None:
        raise UsageError("A move is a rewind, a switch or an undo.")
    app.move(work)
    return RedirectResponse(f"{address_of(request, app)}/", 303)


ROUTES = [
    Route("/answer", action(Reply, answer), methods=["POST"]),
    Route("/say", action(Words, say), methods=["POST"]),
    Route("/begin", action(Wish, begin), methods=["POST"]),
    Route("/resume", action(Choices, resume), methods=["POST"]),
    Route("/stop", action(Data, stop), methods=["POST"]),
    Route("/moves/{kind}", move, methods=["POST"]),
]
