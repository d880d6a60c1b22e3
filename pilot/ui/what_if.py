"""The page on which a decision is taken differently, which starts a revision."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.store.history import History
from pilot.store.tables import MarkerRow
from pilot.ui.requests import action, address_of, app_of
from pilot.ui.templates import PAGES
from pilot.web.routes import text_in


class Instead(Data):
    marker: str
    text: str


def page(request: Request) -> Response:
    """It goes by topic, so a link beside an old decision leads to the one that holds now."""
    app, topic = app_of(request), text_in(request, "topic")
    with app.reading() as project:
        history = project.record.history
        standing = next((each for each in reversed(history.decisions(history.head)) if _is_on(each, topic)), None)
        return PAGES.page(
            request,
            "what_if",
            app=address_of(request, app),
            name=project.record.present_state.spec.name or app.root.name,
            topic=topic,
            standing=standing,
            options=_options(history, standing) if standing else [],
            is_running=app.job.is_running,
        )


def revise(request: Request, form: Instead) -> None:
    if not (text := form.text.strip()):
        raise UsageError("Say what it should be instead.")
    app = app_of(request)
    app.move(lambda pilot: pilot.revise(form.marker, text))
    app.job.raise_if_refused()


def _is_on(marker: MarkerRow, topic: str) -> bool:
    return marker.kind in ("answer", "choice") and marker.topic.casefold() == topic.casefold()


def _options(history: History, standing: MarkerRow) -> list[str]:
    """Its runners-up, and whatever any branch has chosen or been offered."""
    alike = [standing, *(each for each in history.markers() if _is_on(each, standing.topic))]
    options = dict.fromkeys(option for each in alike for option in (each.chosen, *each.others))
    return [option for option in options if option and option != standing.chosen]


ROUTES = [Route("/what-if", page), Route("/revise", action(Instead, revise), methods=["POST"])]
