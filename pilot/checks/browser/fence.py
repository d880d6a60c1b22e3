"""Keeps the browser on the app's own address. The browser runs outside the sandbox, and pages are not trusted."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from html import escape
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from pilot.checks.browser.gate import Gate

if TYPE_CHECKING:
    from playwright.sync_api import CDPSession

_NOTICE = (
    '<!doctype html><html lang="en"><title>Outside the app</title><link rel="icon" href="data:,">'
    "<main><h1>Outside the app</h1><p>This leads to {address}, which Pilot does not open.</p></main>"
)


class Reach(NamedTuple):
    """Where the pages of one visit may go."""

    origin: str
    others: Iterable[str] = ()
    """Stand-ins and the app's further servers. They are open to requests, but not to navigation."""

    def admits_page(self, address: str) -> bool:
        by_name = f"http://localhost:{self.origin.rpartition(':')[2]}/"
        return bool(self.origin) and address.startswith((f"{self.origin}/", by_name))


class Fence:
    def __init__(self, *, network: bool) -> None:
        self.visits: list[Callable[[], Reach]] = []
        """Each open visit tells its reach. Without one, nothing on this machine can be reached."""
        self._gate = Gate(self._admitted, network=network)

    @property
    def options(self) -> list[str]:
        """Chromium's, to leave it no way but the gate."""
        return [
            f"--proxy-server={self._gate.url}",
            "--proxy-bypass-list=<-loopback>",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            "--webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
            "--disable-quic",
        ]

    def guard(self, browser: "CDPSession") -> None:
        """For the whole browser, since Playwright's routes miss the target of a redirect."""
        browser.on("Fetch.requestPaused", lambda event: self._on_navigation(browser, event))
        browser.send("Fetch.enable", {"patterns": [{"urlPattern": "http*", "resourceType": "Document"}]})

    def close(self) -> None:
        self._gate.close()

    def _reaches(self) -> list[Reach]:
        return [reach() for reach in list(self.visits)]

    def _admitted(self) -> Iterator[str]:
        """The others come last, since it takes time to find them."""
        reaches = self._reaches()
        return chain((reach.origin for reach in reaches), *(reach.others for reach in reaches))

    def _on_navigation(self, browser: "CDPSession", event: dict[str, Any]) -> None:
        from playwright.sync_api import Error

        address, request = event["request"]["url"], {"requestId": event["requestId"]}
        # The tab may have closed meanwhile.
        with suppress(Error):
            if any(reach.admits_page(address) for reach in self._reaches()):
                browser.send("Fetch.continueRequest", request)
                return
            notice = {
                "responseCode": 200,
                "responseHeaders": [{"name": "Content-Type", "value": "text/html; charset=utf-8"}],
                "body": b64encode(_NOTICE.format(address=escape(address)).encode()).decode(),
            }
            browser.send("Fetch.fulfillRequest", request | notice)
