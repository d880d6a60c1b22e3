"""Gathers the errors that pages raise while they are swept."""

import re

from playwright.sync_api import ConsoleMessage, Error, Page, Request, Response

from pilot.checks.results.evidence import shorten, timeless
from pilot.checks.sweep.addresses import kind_of

_PARTS_OF_A_PAGE = ("script", "stylesheet", "image", "font", "media")
# The browser's own remarks on requests, which are judged by their answers instead, and what follows from having
# no network.
_NOT_THE_APPS = re.compile(r"^Failed to load resource|^WebSocket connection to|Failed to fetch|ResizeObserver loop")
_SOURCE = re.compile(r"(/[^\s():?]*)(?:\?[^\s():]*)?:(\d+):\d+")


class Errors:
    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._found: dict[str, str] = {}
        self.lacks_outside_parts = False
        """Whether a script or a style from another site has failed to load, as it does without a network."""

    def listen(self, page: Page) -> None:
        page.on("pageerror", self._on_error)
        page.on("console", self._on_console)
        page.on("response", self._on_response)
        page.on("requestfailed", self._on_failure)

    def take(self) -> dict[str, str]:
        """The texts by their keys, since the last time."""
        found, self._found = self._found, {}
        return found

    def _on_error(self, error: Error) -> None:
        if self.lacks_outside_parts and error.name == "ReferenceError":
            return
        source = _SOURCE.search((error.stack or "").replace(self._origin, ""))
        self._note(f"uncaught {error.name or 'error'}", error.message, f" ({source[1]}:{source[2]})" if source else "")

    def _on_console(self, message: ConsoleMessage) -> None:
        # An empty address is that of a script which the sweep itself runs.
        if message.type == "error" and message.location["url"].startswith(f"{self._origin}/"):
            self._note("console.error", message.text)

    def _note(self, label: str, message: str, source: str = "") -> None:
        if _NOT_THE_APPS.search(message):
            return
        line = timeless(message.strip().partition("\n")[0].replace(self._origin, ""))
        text = f"{label}: {shorten(line, 160)}"
        self._found.setdefault(re.sub(r"[\w-]*\d[\w-]*", "#", text), text + source)

    def _on_response(self, response: Response) -> None:
        is_part = response.request.resource_type in _PARTS_OF_A_PAGE
        # A page can handle a refused fetch, but not a missing part of itself.
        if response.status >= 500 or (is_part and response.status >= 400):
            self._note_request(response.request, f"answers {response.status}")

    def _on_failure(self, request: Request) -> None:
        if request.failure == "net::ERR_ABORTED":
            return
        if not request.url.startswith(f"{self._origin}/"):
            self.lacks_outside_parts |= request.resource_type in ("script", "stylesheet")
        elif request.resource_type in (*_PARTS_OF_A_PAGE, "fetch", "xhr"):
            self._note_request(request, f"fails to load ({request.failure})")

    def _note_request(self, request: Request, outcome: str) -> None:
        path = request.url.removeprefix(self._origin)
        if path.startswith("/") and "favicon" not in path and not request.is_navigation_request():
            what = f"the {request.resource_type}" if request.resource_type in _PARTS_OF_A_PAGE else request.method
            self._found.setdefault(f"{what} {kind_of(path)}", f"{what} {shorten(path, 100)} {outcome}")
