"""The search services. Each turns a query into the addresses of pages."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar
from urllib.parse import urlsplit

from pydantic import ValidationError

from pilot.base.data import Data
from pilot.base.errors import PilotError, UsageError
from pilot.websearch.addresses import Unreachable
from pilot.websearch.transfer import read_at_most, with_client

if TYPE_CHECKING:
    import httpx2

BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"

_BRAVE_MOST_RESULTS = 20
_MOST_BYTES = 2_000_000
_MOST_SECONDS = 20
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

Reply = TypeVar("Reply", bound=Data)


class Hit(Data):
    url: str | None = None
    title: str | None = None


class Backend(Protocol):
    def search(self, query: str, count: int) -> list[Hit]:
        """The best pages first, about `count` of them. Raises PilotError if the service fails."""


def open_backend(name: Literal["searxng", "brave", "ddgs"], url: str | None) -> Backend:
    """Checks what the service needs, without calling it."""
    if name == "ddgs":
        return Ddgs()
    return Brave(url) if name == "brave" else Searxng(url)


class _SearxngReply(Data):
    results: list[Hit]
    unresponsive_engines: tuple[object, ...] = ()


class Searxng:
    def __init__(self, url: str | None) -> None:
        if not url or not _host_of(url):
            raise UsageError("SearXNG needs its address. Set the search URL to one such as http://localhost:8080.")
        self.url = url.partition("?")[0].rstrip("/").removesuffix("/search") + "/search"

    def search(self, query: str, count: int) -> list[Hit]:
        status, body = _get("SearXNG", self.url, {"q": query, "format": "json"}, {})
        if status == 403:
            raise PilotError("SearXNG refused to answer in JSON. Add `json` to `search.formats` in its settings.yml.")
        if status == 429:
            raise PilotError("SearXNG is limiting requests. Wait, or let this machine past its limiter.")
        reply = _parsed("SearXNG", status, body, _SearxngReply)
        if not reply.results and reply.unresponsive_engines:
            raise PilotError("SearXNG found nothing, and some of its engines did not answer. See its /stats page.")
        return reply.results


class _BraveResults(Data):
    results: tuple[Hit, ...] = ()


class _BraveReply(Data):
    type: Literal["search"]
    web: _BraveResults | None = None


class Brave:
    def __init__(self, url: str | None) -> None:
        self.url, self.key = url or BRAVE_URL, os.environ.get("BRAVE_API_KEY", "").strip()
        if not self.key or not (self.key.isascii() and self.key.isprintable()):
            raise UsageError("Brave Search needs a key. Set BRAVE_API_KEY to the one from its dashboard.")
        if self.url != BRAVE_URL and _host_of(self.url) not in _LOOPBACK:
            raise UsageError("Brave's key is never sent to another host. Unset the search URL.")

    def search(self, query: str, count: int) -> list[Hit]:
        within_limits = " ".join(query.split()[:50])[:400]
        parameters = {"q": within_limits, "count": str(min(count, _BRAVE_MOST_RESULTS)), "result_filter": "web"}
        status, body = _get("Brave Search", self.url, parameters, {"X-Subscription-Token": self.key})
        if status in (401, 403) or (status == 422 and b"SUBSCRIPTION_TOKEN_INVALID" in body):
            raise PilotError("Brave Search rejected the key. Set BRAVE_API_KEY to a key for its Search plan.")
        if status in (402, 429):
            raise PilotError("Brave Search says that the plan's limit is reached. Wait, or raise the limit.")
        reply = _parsed("Brave Search", status, body, _BraveReply)
        return list(reply.web.results) if reply.web else []


class Ddgs:
    def __init__(self) -> None:
        try:
            self.client = import_module("ddgs").DDGS(timeout=_MOST_SECONDS // 2)
        except ImportError as error:
            raise UsageError("The ddgs back end is not installed. Run: pip install ddgs trafilatura") from error

    def search(self, query: str, count: int) -> list[Hit]:
        try:
            results = self.client.text(query, max_results=count)
        except Exception as error:  # It scrapes many sites, and their failures come in many types.
            if "No results found" in str(error):
                return []
            cause = " ".join(str(error).split())[:200].rstrip(".")
            raise PilotError(f"The ddgs search failed: {cause}. Try later, or use SearXNG or Brave.") from error
        return [Hit(url=result.get("href"), title=result.get("title")) for result in results]


def _host_of(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        return parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
    except ValueError:
        return None


def _get(service: str, url: str, parameters: Mapping[str, str], headers: Mapping[str, str]) -> tuple[int, bytes]:
    def ask(client: "httpx2.Client") -> tuple[int, bytes]:
        with client.stream("GET", url, params=parameters, headers={"Accept": "application/json", **headers}) as reply:
            return reply.status_code, read_at_most(reply, _MOST_BYTES)

    try:
        return with_client(ask, _MOST_SECONDS, use_proxy=_host_of(url) not in _LOOPBACK)
    except Unreachable as error:
        where = f"{service} at {_host_of(url)}"
        raise PilotError(f"{where} could not be reached: {error}. Check its address and the network.") from error


def _parsed(service: str, status: int, body: bytes, shape: type[Reply]) -> Reply:
    if status != 200:
        remedy = "Try again later" if status >= 500 else "Check the search URL"
        raise PilotError(f"{service} answered with status {status}. {remedy}.")
    try:
        return shape.model_validate_json(body)
    except ValidationError as error:
        raise PilotError(f"{service} did not answer with search results. Check the search URL.") from error
