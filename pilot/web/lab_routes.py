"""The prompt lab's pages."""

import json
from typing import Any

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.lab.experiment import Subject
from pilot.lab.runner import MOST_TIMES
from pilot.lab.subjects import parse_json, read_messages, read_request, stored_call
from pilot.llm import messages
from pilot.web.routes import number_in, site_of

_LISTED = 50
_BLANK = Subject(request=messages.Request(messages=(messages.Message(role="user"),)))


class Order(Data):
    """What the page's form sends."""

    messages: Any
    options: str
    models: str
    times: int
    call: int | None = None


def new_experiment(request: Request) -> Response:
    site, subject = site_of(request), _BLANK
    if call := number_in(request, "call"):
        with site.reading() as record:
            subject = stored_call(record, call)
    return _page(request, subject, experiment=None, models=site.lab.usual_model(subject.agent) or "", times=3)


def saved_experiment(request: Request) -> Response:
    site = site_of(request)
    pulse, batch = site.pulse(), site.lab.under_way(request.path_params["number"])
    saved = site.lab.notebook.get(request.path_params["number"])
    models = "\n".join(saved.models)
    return _page(request, saved, experiment=saved, models=models, times=saved.times, batch=batch, pulse=pulse)


async def start(request: Request) -> Response:
    try:
        order = Order.model_validate(parse_json(await request.body(), "The request"))
    except ValidationError as error:
        raise UsageError("The form is incomplete. Reload the page.") from error
    return JSONResponse({"experiment": await run_in_threadpool(_started, request, order)})


def stop(request: Request) -> Response:
    if batch := site_of(request).lab.under_way(request.path_params["number"]):
        batch.stop()
    return Response(status_code=204)


async def load(request: Request) -> Response:
    """The editor's fields for a file of messages."""
    loaded = read_messages(parse_json(await request.body(), "The file"))
    return site_of(request).page(request, "editors", messages=loaded)


def _started(request: Request, order: Order) -> int:
    site = site_of(request)
    subject = Subject(
        request=read_request(order.messages, parse_json(order.options or "{}", "The text of the options"))
    )
    if not any(each.text.strip() or each.tool_calls or each.images for each in subject.request.messages):
        raise UsageError("There is nothing to send yet. Write a message.")
    if order.call:
        with site.reading() as record:
            subject = stored_call(record, order.call).but(request=subject.request)
    names = [name.strip() for name in order.models.splitlines() if name.strip()]
    return site.lab.start(subject, names, order.times).experiment.id


def _page(request: Request, subject: Subject, **values: Any) -> Response:
    site = site_of(request)
    options = subject.request.model_dump(mode="json", exclude={"messages"}, exclude_defaults=True)
    options = {"max_output_tokens": subject.request.max_output_tokens, "temperature": None, **options}
    with site.reading() as record:
        call = record.calls.get(subject.call) if subject.call else None
    return site.page(
        request,
        "lab",
        subject=subject,
        call=call,
        options=json.dumps(options, indent=2, ensure_ascii=False),
        blank=_BLANK.request.messages[0],
        saved=site.lab.notebook.latest(_LISTED),
        most_times=MOST_TIMES,
        **values,
    )


ROUTES = [
    Route("/lab", new_experiment),
    Route("/lab/runs", start, methods=["POST"]),
    Route("/lab/messages", load, methods=["POST"]),
    Route("/lab/{number:int}", saved_experiment),
    Route("/lab/{number:int}/stop", stop, methods=["POST"]),
]
