"""The Compare page's routes. They are mounted under each app's address."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.ui.compare.comparisons import Comparisons, Consent, Letter, Pin
from pilot.ui.requests import action, address_of, app_of
from pilot.ui.templates import PAGES
from pilot.web.comparison import ComparisonPage
from pilot.web.routes import text_in


class Pins(Data):
    a: Pin
    b: Pin


class EvidenceWish(Pins):
    afresh: bool = False
    consent: Consent | None = None


class PreviewWish(Pins):
    side: Letter
    afresh: bool = False
    with_log: bool = False


def page(request: Request) -> Response:
    app = app_of(request)
    with app.reading() as project:
        found = ComparisonPage(project.record, text_in(request, "a"), text_in(request, "b"))
        name = project.record.present_state.spec.name or app.root.name
        return PAGES.page(request, "compare", app=address_of(request, app), name=name, page=found)


def evidence(request: Request, wish: EvidenceWish) -> object:
    return _comparisons(request).of(wish.a, wish.b).evidence(wish.consent, afresh=wish.afresh)


def preview(request: Request, wish: PreviewWish) -> object:
    # The guard has made sure that this is the page's own origin.
    origin, comparison = request.headers["origin"], _comparisons(request).of(wish.a, wish.b)
    return comparison.preview(wish.side, origin, afresh=wish.afresh, with_log=wish.with_log)


def leave(request: Request, pins: Pins) -> None:
    _comparisons(request).of(pins.a, pins.b).stop()


def picture(request: Request) -> Response:
    if (image := _comparisons(request).image(request.path_params["hash"])) is None:
        raise UsageError("There is no such screenshot. Those of a comparison are not kept for long.")
    return Response(image, media_type="image/png")


def _comparisons(request: Request) -> Comparisons:
    comparisons: Comparisons = app_of(request).kept(Comparisons)
    return comparisons


ROUTES = [
    Route("/compare", page),
    Route("/compare/evidence", action(EvidenceWish, evidence), methods=["POST"]),
    Route("/compare/preview", action(PreviewWish, preview), methods=["POST"]),
    Route("/compare/leave", action(Pins, leave), methods=["POST"]),
    Route("/compare/pictures/{hash}", picture),
]
