"""`pilot ui` on an empty folder, in a real Chromium. Any error in the console fails a test."""

import threading

import pytest

from pilot.checks.browser.chromium import find_browser
from pilot.checks.environment import Unrunnable
from pilot.ui.server import Server
from pilot.ui.workspace import Workspace, key_of
from tests.cli.conftest import model, pilot

__all__ = ["model", "pilot"]
_LOOPBACK = ("http://127.0.0.1:", "http://localhost:", "http://a.localhost:", "http://b.localhost:")
_EXPECTED = ("status of 400", "net::ERR_CONNECTION", "net::ERR_EMPTY_RESPONSE", "net::ERR_INCOMPLETE_CHUNKED_ENCODING")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    try:
        program = find_browser()
    except Unrunnable as reason:
        pytest.skip(str(reason))
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--no-proxy-server", "--disable-gpu"])


@pytest.fixture
def flags():
    """Those that `pilot ui` was given."""
    return {}


@pytest.fixture
def server(pilot, tmp_path, flags):
    server = Server(Workspace(tmp_path, flags))
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server
    server.stop()
    thread.join()


@pytest.fixture
def app_url(server, pilot):
    """The page of the app that `pilot`, the command line, works on."""
    return f"{server.url}apps/{key_of(pilot.root)}/"


@pytest.fixture
def tabs(browser):
    errors = []
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.on("console", lambda said: any(each in said.text for each in _EXPECTED) or errors.append(said.text))
        context.on("weberror", lambda raised: errors.append(raised.error))
        context.on("request", lambda sent: sent.url.startswith(_LOOPBACK) or errors.append(sent.url))
        yield context
    assert errors == []


@pytest.fixture
def page(tabs):
    return tabs.new_page()
