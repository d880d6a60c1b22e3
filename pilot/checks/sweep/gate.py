"""Decides what a tab may load as a page: the app's own HTML, asked for with GET."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from playwright.sync_api import CDPSession, Error


@dataclass(frozen=True)
class Answer:
    """A status of 0 means that the server sent nothing."""

    status: int
    is_html: bool
    is_shown: bool


class Gate:
    """Works through the DevTools protocol, since Playwright's routes see neither redirects nor responses."""

    def __init__(self, session: CDPSession, origin: str) -> None:
        self._session, self._origin = session, origin
        self._main_frame = session.send("Page.getFrameTree")["frameTree"]["frame"]["id"]
        self.is_waiting = False
        self.has_refused = False
        """Whether the tab was kept where it was."""
        self.answer: Answer | None = None
        session.on("Fetch.requestPaused", self._on_pause)
        stages = [{"resourceType": "Document", "requestStage": stage} for stage in ("Request", "Response")]
        session.send("Fetch.enable", {"patterns": stages})

    def reset(self) -> None:
        self.is_waiting, self.has_refused, self.answer = False, False, None

    def _on_pause(self, event: dict[str, Any]) -> None:
        is_main = event["frameId"] == self._main_frame
        if "responseStatusCode" in event or "responseErrorReason" in event:
            may_pass = not is_main or self._admits(event)
        else:
            may_pass = event["request"]["method"] == "GET" and event["request"]["url"].startswith(f"{self._origin}/")
            self.is_waiting |= is_main
        if is_main and not may_pass:
            self.is_waiting, self.has_refused = False, True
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
            return True
        is_html = "html" in headers.get("content-type", "html")
        is_download = headers.get("content-disposition", "").startswith("attachment")
        self.answer = Answer(status, is_html, is_shown=status in (200, 304) and is_html and not is_download)
        self.is_waiting = False
        return self.answer.is_shown
