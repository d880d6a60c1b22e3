"""The review's routes. They are mounted under each app's address."""

from pydantic import Base64Bytes, Field
from starlette.requests import Request
from starlette.routing import Route

from pilot.base.data import Data
from pilot.base.errors import UsageError
from pilot.context.redaction import mask_for
from pilot.context.reviews import NOT_UNDER_REVIEW, under_review
from pilot.files.review import fingerprint_of
from pilot.project.project import reading
from pilot.schema.questions import Review
from pilot.ui.requests import action, app_of
from pilot.ui.review.diff import is_slow_to_colour, shown_files
from pilot.ui.review.previewer import Previewer, Wish
from pilot.ui.review.report import Element, message_of


class Known(Data):
    fingerprint: str = ""
    waits_for_colour: bool = False


class Picked(Data):
    element: Element
    document: str
    is_dark: bool = False


class Marks(Review):
    words: str = ""


class Report(Review):
    """Its fingerprint is empty if it comes from between reviews."""

    words: str
    element: Element
    screenshot: Base64Bytes = b""
    log: str = Field("", max_length=20_000)


def change(request: Request, known: Known) -> object:
    """Nothing, if the page has it already. A large one comes plain at first, so that reading can begin."""
    root = app_of(request).root
    with reading(root) as project, project.record.frozen():
        if (reviewed := under_review(project.record)) is None:
            raise UsageError(NOT_UNDER_REVIEW)
        state, changes = reviewed.state, reviewed.changes(project.record)
    if (fingerprint := fingerprint_of(changes)) == known.fingerprint:
        return None
    in_colour = known.waits_for_colour or not is_slow_to_colour(changes)
    return {
        "fingerprint": fingerprint,
        "files": shown_files(changes, state.work.verdicts, mask_for(root), in_colour=in_colour),
        "in_colour": in_colour,
        "serves": bool(state.stack.serves and state.stack.run),
    }


def marks(request: Request, form: Marks) -> None:
    app_of(request).review(Review(fingerprint=form.fingerprint, marks=form.marks), form.words)


def preview(request: Request, wish: Wish) -> object:
    # The guard has made sure that this is the page's own origin.
    return _previewer(request).status(wish, request.headers["origin"])


def evidence(request: Request, picked: Picked) -> object:
    return _previewer(request).evidence(picked.element, picked.document, is_dark=picked.is_dark)


def report(request: Request, form: Report) -> None:
    if not form.words.strip():
        raise UsageError("Say what is wrong, or what should change.")
    redact = app_of(request).redactor().text
    message = message_of(form.words, form.element.redacted(redact), form.screenshot, redact(form.log))
    if form.fingerprint:
        marks(request, Marks(fingerprint=form.fingerprint, marks=form.marks, words=message))
    else:
        app_of(request).request(message)


def _previewer(request: Request) -> Previewer:
    previewer: Previewer = app_of(request).kept(Previewer)
    return previewer


ROUTES = [
    Route("/review/change", action(Known, change), methods=["POST"]),
    Route("/review/marks", action(Marks, marks), methods=["POST"]),
    Route("/review/preview", action(Wish, preview), methods=["POST"]),
    Route("/review/evidence", action(Picked, evidence), methods=["POST"]),
    Route("/review/report", action(Report, report), methods=["POST"]),
]
