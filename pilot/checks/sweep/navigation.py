"""Decides what a tab may load as a page: the app's own HTML, asked for with GET."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.sync_api import CDPSession, Error

# A page may call off a navigation that it has announced, or a service worker may answer it.
_START_SECONDS = 5.0
_MOST_REDIRECTS = 8


@dataclass(frozen=True)
class Answer:
    """A status of 0 means that the server sent nothing, and a redirect that it sent too many."""

    status: int
    is_html: bool
    is_shown: bool

    @property
    def fault(self) -> str:
        """What is wrong with it, if anything. A refusal is no fault."""
        if self.status in (301, 302, 303, 307, 308):
            return "redirects without end"
        if self.status in (404, 410) or self.status >= 500:
            return f"answers {self.status}"
        return "" if self.status else "gets no answer from the server"


class NavigationFilter:
    """Works through the DevTools protocol, since Playwright's routes see neither redirects nor responses."""

    def __init__(self, session: CDPSession, origin: str) -> None:
        self._session, self._origin = session, origin
        self._main_frame = session.send("Page.getFrameTree")["frameTree"]["frame"]["id"]
        self._wait_until = 0.0
        self.has_refused = False
        """Whether the tab was kept where it was."""
        self.answer: Answer | None = None
        self._redirects = 0
        session.on("Fetch.requestPaused", self._on_pause)
        session.on("Page.frameRequestedNavigation", self._on_intent)
        session.on("Page.frameNavigated", lambda event: self._on_arrival(event["frame"]["id"]))
        session.on("Page.navigatedWithinDocument", self._on_fragment)
        session.send("Page.enable")
        stages = [{"resourceType": "Document", "requestStage": stage} for stage in ("Request", "Response")]
        session.send("Fetch.enable", {"patterns": stages})

    @property
    def is_waiting(self) -> bool:
        """Whether another page is on its way."""
        return time.monotonic() < self._wait_until

    def reset(self) -> None:
        self._wait_until, self.has_refused, self.answer = 0.0, False, None
        self._redirects = 0

    def _on_intent(self, event: dict[str, Any]) -> None:
        if event["frameId"] == self._main_frame and event["url"].startswith("http"):
            self._wait_until = time.monotonic() + _START_SECONDS

    def _on_fragment(self, event: dict[str, Any]) -> None:
        if self._wait_until != math.inf:
            self._on_arrival(event["frameId"])

    def _on_arrival(self, frame: str) -> None:
        if frame == self._main_frame:
            self._wait_until = 0.0

    def _on_pause(self, event: dict[str, Any]) -> None:
        is_main = event["frameId"] == self._main_frame
        if "responseStatusCode" in event or "responseErrorReason" in event:
            may_pass = not is_main or self._admits(event)
        else:
            may_pass = event["request"]["method"] == "GET" and event["request"]["url"].startswith(f"{self._origin}/")
        if is_main:
            self._wait_until, self.has_refused = (math.inf, False) if may_pass else (0.0, True)
        with suppress(Error):
            if may_pass:
                self._session.send("Fetch.continueRequest", {"requestId": event["requestId"]})
            else:
                # Unlike other failures, this one leaves the page as it is.
                self._session.send("Fetch.failRequest", {"requestId": event["requestId"], "errorReason": "Aborted"})

    def _admits(self, response: dict[str, Any]) -> bool:
        status = response.get("responseStatusCode", 0)
        headers = {header["name"].lower(): header["value"].lower() for header in response.get("responseHeaders", [])}
        if 300 <= status < 400 and "location" in headers:
            self._redirects += 1
            if self._redirects <= _MOST_REDIRECTS:
                return True
        is_html = "html" in headers.get("content-type", "html")
        is_download = headers.get("content-disposition", "").startswith("attachment")
        self.answer = Answer(status, is_html, is_shown=status in (200, 304) and is_html and not is_download)
        return self.answer.is_shown
