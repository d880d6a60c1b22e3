"""Watches what the pages of a visit do: their console, their dialogs, their requests and their errors."""

import time
from collections import deque
from contextlib import suppress

from playwright.sync_api import BrowserContext, ConsoleMessage, Dialog, Error, Page, Request, Response, WebError

from pilot.checks.fakes.control import QUESTION, Fakes
from pilot.checks.results.evidence import shorten

_SETTLE_SECONDS = 3.0
_STOPPED_AT_THE_GATE = "net::ERR_SOCKS_CONNECTION_FAILED"
_PARTS_OF_A_PAGE = ("script", "stylesheet", "image", "font", "media")


class Watcher:
    def __init__(self, context: BrowserContext) -> None:
        self.context = context
        self.origin = ""
        """The address of the app's server."""
        self._pending: set[Request] = set()
        self.console: list[str] = []
        self.dialogs: list[tuple[str, str]] = []
        """The type and the text of those that the latest action opened."""
        self.answers: deque[str | None] = deque()
        """For the next dialogs: a text to type, or None to dismiss one."""
        self.fakes: Fakes | None = None
        self.faults: list[str] = []
        """What fails the check, whatever the steps expect."""
        context.on("console", self._on_console)
        context.on("dialog", self._on_dialog)
        context.on("weberror", self._on_error)
        context.on("request", self._on_request)
        context.on("response", self._on_response)
        context.on("requestfinished", lambda request: self._pending.discard(request))
        context.on("requestfailed", self._on_failure)
        self._first_page = context.new_page()

    @property
    def page(self) -> Page:
        """The newest tab, as that is the one that a user would be looking at."""
        return (self.context.pages or [self._first_page])[-1]

    def settle(self) -> None:
        """Wait for the app's answers, or a page that is still loading would seem to lack everything."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        quiet = 0
        while quiet < 2 and time.monotonic() < deadline:
            self.page.wait_for_timeout(20)
            quiet = 0 if self._pending else quiet + 1
        self._pending.clear()

    def _is_own(self, request: Request) -> bool:
        return request.url.startswith(f"{self.origin}/") and "favicon" not in request.url

    def _name(self, request: Request) -> str:
        return f"{request.method} {shorten(request.url.removeprefix(self.origin), 200)}"

    def _on_console(self, message: ConsoleMessage) -> None:
        if message.type != "debug" and not message.text.startswith("Failed to load resource"):
            self.console.append(f"{message.type}: {message.text}")

    def _on_dialog(self, dialog: Dialog) -> None:
        answer: str | None
        if self.fakes and dialog.message.startswith(QUESTION):
            answer = self.fakes.answer(dialog.message.removeprefix(QUESTION))
        else:
            answer = self.answers.popleft() if self.answers else dialog.default_value
            self.dialogs.append((dialog.type, dialog.message))
            outcome = "dismissed" if answer is None else "accepted"
            self.console.append(f"{dialog.type} dialog, {outcome}: {dialog.message}")
        with suppress(Error):
            if answer is None:
                dialog.dismiss()
            else:
                dialog.accept(answer)

    def _on_error(self, event: WebError) -> None:
        error = event.error
        self.faults.append(f"uncaught {error.name or 'error'}: {error.message}")
        stack = [line for line in (error.stack or error.message).split("\n") if "/node_modules/" not in line]
        self.console.append("Uncaught " + "\n".join(stack).replace(f"{self.origin}/", ""))

    def _on_request(self, request: Request) -> None:
        if self._is_own(request) and request.resource_type not in ("eventsource", "media"):
            self._pending.add(request)

    def _on_response(self, response: Response) -> None:
        request = response.request
        if response.status >= 400 and self._is_own(request):
            self.console.append(f"{self._name(request)} answered {response.status}")
            # A page can handle a refused form or fetch, but not a missing part of itself.
            if response.status >= 500 or request.resource_type in _PARTS_OF_A_PAGE:
                self.faults.append(self.console[-1])

    def _on_failure(self, request: Request) -> None:
        self._pending.discard(request)
        # Leaving a page, or starting a download, aborts a request.
        if request.failure != "net::ERR_ABORTED" and "favicon" not in request.url:
            reason = request.failure
            if reason == _STOPPED_AT_THE_GATE:
                reason = "no connection" if self._is_own(request) else "it is outside the app, and out of reach"
            self.console.append(f"{self._name(request)} failed: {reason}")
            if self._is_own(request):
                self.faults.append(self.console[-1])
