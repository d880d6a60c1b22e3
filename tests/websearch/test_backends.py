import json
import socket
import sys
from types import SimpleNamespace

import pytest

from pilot.base.errors import PilotError, UsageError
from pilot.websearch.backends import Hit, open_backend

RESULTS = [{"url": "https://docs.test/a", "title": "A", "score": 1}]
HITS = [Hit(url="https://docs.test/a", title="A")]


@pytest.fixture
def brave_key(monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", "made-up-key")


@pytest.mark.parametrize("path", ["/searx", "/searx/", "/searx/search"])
def test_searxng_is_asked_for_json(site, path):
    site.serve("/searx/search", json.dumps({"results": RESULTS}))
    assert open_backend("searxng", site.url(path)).search("a & b", 3) == HITS
    assert site.requests[0].parameters == {"q": "a & b", "format": "json"}


def test_brave_gets_its_key_and_a_request_within_its_limits(site, brave_key):
    url = site.serve("/search", json.dumps({"type": "search", "web": {"results": RESULTS}}))
    backend = open_backend("brave", url)
    assert backend.search("word " * 80, 99) == HITS
    assert site.requests[0].headers["X-Subscription-Token"] == "made-up-key"
    assert site.requests[0].parameters == {"q": " ".join(["word"] * 50), "count": "20", "result_filter": "web"}
    assert "made-up-key" not in repr(backend)


def test_brave_leaves_out_the_web_section_when_nothing_is_found(site, brave_key):
    assert open_backend("brave", site.serve("/search", '{"type": "search"}')).search("a", 3) == []


@pytest.mark.parametrize(
    ("name", "status", "body", "remedy"),
    [
        ("searxng", 403, "", "search.formats"),
        ("searxng", 429, "", "limiter"),
        ("searxng", 200, "<html>", "Check the search URL"),
        ("searxng", 200, '{"results": [], "unresponsive_engines": [["a", "timeout"]]}', "engines did not answer"),
        ("brave", 422, '{"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}', "BRAVE_API_KEY"),
        ("brave", 429, "", "limit"),
        ("brave", 503, "", "Try again later"),
        ("brave", 302, "", "status 302"),
        ("brave", 200, "{}", "Check the search URL"),
    ],
)
def test_a_failure_names_its_remedy(site, brave_key, name, status, body, remedy):
    backend = open_backend(name, site.serve("/search", body, status, Location="/elsewhere"))
    with pytest.raises(PilotError, match=remedy):
        backend.search("a", 3)
    assert len(site.requests) == 1


def test_a_service_that_is_down():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        backend = open_backend("searxng", f"http://me:word@127.0.0.1:{not_listening.getsockname()[1]}")
        with pytest.raises(PilotError, match=r"SearXNG at 127\.0\.0\.1 could not be reached.*Check its address"):
            backend.search("a", 3)


@pytest.mark.parametrize("url", [None, "searx.test", "ftp://searx.test", "http://[", "http://searx.test:port"])
def test_searxng_needs_an_address(url):
    with pytest.raises(UsageError, match="needs its address"):
        open_backend("searxng", url)


def test_brave_needs_a_key():
    with pytest.raises(UsageError, match="BRAVE_API_KEY"):
        open_backend("brave", None)


def test_brave_s_key_is_kept_from_other_hosts(brave_key):
    with pytest.raises(UsageError, match="never sent"):
        open_backend("brave", "https://searx.test")


def ddgs_with(monkeypatch, text):
    monkeypatch.setitem(sys.modules, "ddgs", SimpleNamespace(DDGS=lambda timeout: SimpleNamespace(text=text)))
    return open_backend("ddgs", None)


def test_ddgs_results(monkeypatch):
    backend = ddgs_with(monkeypatch, lambda query, max_results: [{"href": "https://docs.test/a", "title": query}])
    assert backend.search("A", 3) == HITS


def test_ddgs_raises_both_for_nothing_found_and_for_failure(monkeypatch):
    def fail(query, max_results):
        raise RuntimeError(query)

    backend = ddgs_with(monkeypatch, fail)
    assert backend.search("No results found.", 3) == []
    with pytest.raises(PilotError, match="failed: rate limit"):
        backend.search("rate limit", 3)


def test_ddgs_is_an_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ddgs", None)
    with pytest.raises(UsageError, match="pip install ddgs"):
        open_backend("ddgs", None)
