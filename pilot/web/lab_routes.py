"""The prompt lab's pages."""

import json
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.lab.experiment import Experiment, Subject
from pilot.lab.runner import MOST_TIMES
from pilot.lab.subjects import parse_json, read_messages, read_request, stored_call
from pilot.llm import messages
from pilot.web.formats import moment
from pilot.web.routes import number_in, site_of, text_in
from pilot.web.standing import pulse_of

_IN_SIDEBAR = 4
_BLANK = Subject(request=messages.Request(messages=(messages.Message(role="user"),)))


class Order(Data):
    """What the page's form sends."""

    messages: Any
    options: str
    models: str
    times: int
    call: int | None = None
    experiment: int | None = None
    """The saved one that the form began as."""


def new_experiment(request: Request) -> Response:
    site, subject = site_of(request), _BLANK
    if call := number_in(request, "call"):
        with site.reading() as record:
            subject = stored_call(record, call)
    model = ""
    with suppress(UsageError):
        model = site.lab.found_model(subject.agent)
    return _page(request, subject, experiment=None, models=model, times=3)


def saved_experiment(request: Request) -> Response:
    site = site_of(request)
    pulse, batch = pulse_of(site).mark, site.lab.under_way(request.path_params["number"])
    saved = site.lab.notebook.get(request.path_params["number"])
    models = "\n".join(saved.models)
    return _page(request, saved, experiment=saved, models=models, times=saved.times, batch=batch, pulse=pulse)


def saved_experiments(request: Request) -> Response:
    site, wanted = site_of(request), text_in(request, "with").strip()
    saved = [each for each in site.lab.notebook.latest() if wanted.casefold() in _searchable(each).casefold()]
    return site.page(request, "experiments", saved=saved, wanted=wanted)


def destinations(request: Request) -> Response:
    """Where the models that are typed in the form would run."""
    found = _destinations(request, text_in(request, "models"), text_in(request, "agent"))
    return site_of(request).page(request, "destinations", **found)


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
    original: Subject | None = None
    if order.experiment:
        original = site.lab.notebook.get(order.experiment)
    elif order.call:
        with site.reading() as record:
            original = stored_call(record, order.call)
    if original:
        subject = Subject(**dict(original)).but(request=subject.request)
    return site.lab.start(subject, _names(order.models), order.times, original).experiment.id


def _names(models: str) -> list[str]:
    return [name.strip() for name in models.splitlines() if name.strip()]


def _destinations(request: Request, models: str, agent: str) -> dict[str, Any]:
    try:
        return {"destinations": site_of(request).lab.destinations(_names(models), agent), "unusable": ""}
    except UsageError as error:
        return {"destinations": [], "unusable": str(error)}


def _searchable(experiment: Experiment) -> str:
    dates = (moment(experiment.at), f"{experiment.at.astimezone():%Y-%m-%d %H:%M}")
    texts = (message.text for message in experiment.request.messages)
    return "\n".join([experiment.title, experiment.edit, *dates, *experiment.models, *texts])


def _page(request: Request, subject: Subject, models: str, **values: Any) -> Response:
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
        saved=site.lab.notebook.latest(_IN_SIDEBAR),
        saved_in_all=len(site.lab.notebook.numbers()),
        models=models,
        **_destinations(request, models, subject.agent),
        most_times=MOST_TIMES,
        **values,
    )


ROUTES = [
    Route("/lab", new_experiment),
    Route("/lab/saved", saved_experiments),
    Route("/lab/destinations", destinations),
    Route("/lab/runs", start, methods=["POST"]),
    Route("/lab/messages", load, methods=["POST"]),
    Route("/lab/{number:int}", saved_experiment),
    Route("/lab/{number:int}/stop", stop, methods=["POST"]),
]
