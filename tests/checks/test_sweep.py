import struct
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.importorskip("playwright")

from pilot.base.data import digest
from pilot.checks.browser.chromium import Chromium
from pilot.checks.browser.fence import Reach
from pilot.checks.browser.watcher import Watcher
from pilot.checks.sweep import crawl, findings
from pilot.checks.sweep.addresses import kind_of
from pilot.checks.sweep.crawl import Sweep
from tests.checks.conftest import require_browser

pytestmark = pytest.mark.browser

HTML = {"Content-Type": "text/html; charset=utf-8"}
VIEWPORT = '<meta name="viewport" content="width=device-width">'


def page(body, head=VIEWPORT, **headers):
    return 200, HTML | headers, f'<!doctype html><html lang="en"><title>Shop</title>{head}<body>{body}'


FLAWED = """
<p id="greeting">Hello, undefined</p><p class="total">Total: $NaN</p><p id="owner">[object Object]</p>
<h2>{{ shop.name }}</h2>
<img src="/gone.png" alt="Logo"><script src="/gone.js"></script>
<script>console.error("no stock at " + location.origin); fetch("/api/orders/17"); missing();</script>
<a href="/nowhere">Help</a><a href="/loop">Loop</a>
 <a href="/broken">Report</a> <a href="#prices">Prices</a> <a href="/gone.pdf">Terms</a>
<div class="scroller" style="overflow: auto" tabindex="0"><table id="orders" style="width: 750px; table-layout: fixed">
  <tr><th>Item<th>Price<th>Buyer<tr><td>Tea<td>3<td>Ann</table></div>
<div id="banner" style="width: 600px">Sale</div>
<div class="badge" style="width: 60px; overflow: hidden; white-space: nowrap">Waiting for payment</div>
<div class="note" style="width: 90px; height: 26px; overflow: hidden">Leave it at the door of the house</div>
<div><button id="save" style="width: 80px">Save</button>
<button id="undo" style="width: 80px; margin-left: -60px">Undo</button></div>
<p class="faint" style="color: #aaa">Prices include tax</p><p class="faint" style="color: #aaa">No returns</p>
<input name="first"><input name="second">
<button style="position: fixed; top: 0; left: 350px; width: 90px">Chat</button>
<form class="editor" style="position: fixed; top: 600px"><p style="height: 400px"></p><button>Send</button></form>
<footer><a href="#">Privacy</a> <a href="#">Back to top</a></footer>
"""

SOUND = """
<a href="#main" style="position: absolute; left: -999px">Skip to content</a>
<span style="position: absolute; width: 1px; height: 1px; overflow: hidden; white-space: nowrap">For the ear</span>
<aside style="position: fixed; top: 0; left: 100%; width: 200px"><button>Close</button> A closed drawer</aside>
<div style="height: 0; overflow: hidden"><p>A closed menu</p><button>Open</button></div>
<main id="main">
<p>Division by zero is undefined here.</p><p>Use {{ name }} for the buyer.</p><p><code>NaN</code></p><p hidden>NaN</p>
<p style="width: 60px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis">A very long name</p>
<p style="width: 60px; overflow: hidden; display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 1">
  A very long description</p>
<p style="width: 60px; max-height: 26px; overflow: hidden">There is more to read about this</p>
<p style="width: 5ch; overflow: hidden; white-space: pre-wrap; font-family: monospace">Blank  space</p>
<pre style="overflow: auto" tabindex="0">a long line of code, a long line of code, a long line of code, and more</pre>
<div style="overflow: auto; white-space: nowrap"><button style="width: 300px">One</button><button>Two</button>
  <button style="width: 300px">Three</button></div>
<div class="carousel" style="overflow: hidden; width: 90px; white-space: nowrap">First slide, second slide</div>
<div style="overflow: hidden; height: 20px"><span style="position: absolute; margin-top: 12px">A tooltip</span></div>
<p><input aria-label="Search" style="width: 200px"><button style="margin-left: -30px">x</button></p>
<table><tr><th>Item<th>Price<tr><td>Tea<td>3</table>
<canvas id="chart" height="10"></canvas><script>chart.width = innerWidth - 40; fetch("/private");</script>
<a href="/private">Admin</a> <a href="/export">Export</a> <a href="/feed">Feed</a> <a href="mailto:a@b.c">Mail</a>
<a href="OTHER/direct">Partner</a> <a href="/away">Away</a> <a href="#" onclick="order.submit()">Buy</a>
<nav><form id="order" method="post" action="/order"><button>Order</button></form>
<button onclick="order.submit()">Order now</button></nav>
<div style="height: 4000px"></div></main>
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(f"{self.command} {self.path}")
        status, headers, body = self.server.pages.get(self.path.partition("?")[0], (404, HTML, "Not found"))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving(pages):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked, server.origin = pages, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def visit():
    """Crawls these pages on a server of their own, and returns what that was asked."""
    require_browser()
    chromium = Chromium(None, network=False)
    # A new profile takes longer than a page does.
    watcher = chromium.call(lambda: Watcher(chromium.new_profile()), None)
    chromium.fence.visits.append(lambda: Reach(watcher.origin))

    def visit(sweep, pages, *, first=None, seconds=300):
        def act():
            watcher.origin = server.origin
            watcher.page.goto("about:blank")
            if first:
                first(watcher.page, server.origin)
            sweep.crawl(watcher, time.monotonic() + seconds)
            assert not watcher.faults

        with serving(pages) as server:
            chromium.call(act, 400)
        return [line for line in server.asked if "favicon" not in line]

    yield visit
    chromium.close()


@pytest.fixture
def without_axe(monkeypatch):
    monkeypatch.setattr(findings, "has_axe", lambda: False)


def pictured(sweep):
    return [(each.path, each.title) for each in sweep.pages if each.width == "phone"]


def test_each_planted_flaw_is_reported_once_in_a_line(visit):
    strict = page("<img src='/logo.svg'>", head="", Content_Security_Policy="default-src 'self'")
    sweep = Sweep()
    visit(
        sweep,
        {
            "/": page(FLAWED + '<a href="/strict">More</a>'),
            "/strict": strict,
            "/logo.svg": (200, {"Content-Type": "image/svg+xml"}, '<svg xmlns="http://www.w3.org/2000/svg"/>'),
            "/broken": (500, HTML, "Oops"),
            "/loop": (302, {"Location": "/loop"}, ""),
            "/api/orders/17": (503, {}, ""),
        },
    )
    expected = [
        ("error", 'p#greeting shows "Hello, undefined"'),
        ("error", 'p.total shows "Total: $NaN"'),
        ("error", "[object Object]"),
        ("error", "{{ shop.name }}"),
        ("error", "the image /gone.png answers 404"),
        ("error", "the script /gone.js answers 404"),
        ("error", "console.error: no stock at"),
        ("error", "GET /api/orders/17 answers 503"),
        ("error", "uncaught ReferenceError: missing is not defined (/:5)"),
        ("dead link", 'the link "Help" to /nowhere answers 404'),
        ("dead link", "/broken answers 500"),
        ("dead link", "/loop redirects without end"),
        ("dead link", "/gone.pdf answers 404"),
        ("dead link", '"Prices" leads to #prices'),
        ("dead link", '"Privacy" leads to #,'),
        ("cut off", "at phone width (390 px), table#orders has 2 of its 3 columns (Price, Buyer) cut off"),
        ("cut off", "scrolls sideways by 218 px, as far as div#banner"),
        ("cut off", 'div.badge "Waiting for payment" is cut off'),
        ("cut off", "div.note"),
        ("cut off", 'button#save "Save" and button#undo "Undo" cover each other'),
        ("cut off", '"Chat" is cut off by the screen\'s edge (50 px)'),
        ("cut off", 'button in form.editor "Send" is cut off'),
        ("cut off", 'lacks <meta name="viewport"'),
        ("accessibility", "#aaaaaa on #ffffff, a contrast of 2.32:1, and needs 4.5:1"),
        ("accessibility", "input[name=first]: Form elements must have labels"),
        ("accessibility", "img (/logo.svg)"),
    ]
    found = [(flaw.kind, flaw.text) for flaw in sweep.flaws]
    for kind, words in expected:
        assert sum(kind == other and words in text for other, text in found) == 1, f"{words} in {found}"
    assert len(found) == len(expected), found
    assert not any("127.0.0.1" in flaw.text + flaw.key or "\n" in flaw.text for flaw in sweep.flaws)
    assert [each.image for each in sweep.pages] == [digest(image) for image in sweep.images]
    assert [struct.unpack(">I", image[16:20])[0] for image in sweep.images] == [1280, 390, 1280, 980]
    assert not sweep.gaps


def test_what_only_looks_like_a_flaw_is_left_alone_and_so_are_forms_and_other_sites(visit):
    sweep = Sweep()
    with serving({}) as other:
        asked = visit(
            sweep,
            {
                "/": page(SOUND.replace("OTHER", other.origin)),
                "/private": (403, HTML, "No"),
                "/export": page("NaN", Content_Disposition="attachment"),
                "/feed": (200, {"Content-Type": "application/json"}, '"undefined"'),
                "/away": (302, {"Location": f"{other.origin}/redirected"}, ""),
            },
        )
    assert (sweep.flaws, sweep.gaps, other.asked) == ([], [], [])
    assert set(asked) == {"GET /", "GET /private", "GET /export", "GET /feed", "GET /away"}
    assert [struct.unpack(">II", image[16:24]) for image in sweep.images] == [(1280, 3000), (390, 3000)]


def test_views_are_reached_without_an_address_and_risky_links_come_last(visit, without_axe):
    links = "".join(
        f'<a href="/items/{n}">Item</a><a href="/posts/{name}">Post</a>' for n, name in enumerate(["a", "b", "c"])
    )
    app = f"""
        <a href="/logout">Leave</a> <a href="/items/1/delete">Bin</a> {links} <a href="#/help">Help</a>
        <div role="tablist"><button role="tab" onclick="view.textContent = 'NaN sold'">Sales (3)</button></div>
        <p id="view">Welcome</p><dialog id="editor">Edit undefined</dialog>
        <script>onhashchange = () => (view.innerHTML = "<b>Ask us</b>")</script>"""
    pages = {path: page("A thing") for path in ("/items/0", "/items/1", "/posts/a", "/posts/b")}
    pages |= {"/": page(app), "/logout": (204, {}, ""), "/items/1/delete": (204, {}, "")}

    def open_dialog(tab, origin):
        tab.goto(origin)
        tab.evaluate("editor.show()")

    sweep = Sweep()
    asked = visit(sweep, pages, first=open_dialog)
    assert [flaw.text for flaw in sweep.flaws] == ['dialog#editor shows "Edit undefined"', 'p#view shows "NaN sold"']
    assert pictured(sweep)[:2] == [("/", "Shop"), ("/", "Shop – Sales (3)")]
    assert {path for path, _ in pictured(sweep)} == {"/", "/#/help", "/items/0", "/posts/a", "/posts/b"}
    assert asked[-2:] == ["GET /items/1/delete", "GET /logout"]
    assert not {"GET /items/2", "GET /posts/c"} & set(asked)
    assert "pip install axe-playwright-python" in "".join(sweep.gaps)


def test_a_page_is_pictured_again_only_if_its_structure_is_new_and_up_to_a_limit(visit, without_axe):
    def orders(*names, button="Sign in"):
        rows = "".join(f"<tr><td>{name}<td class='sum'>NaN" for name in names)
        return {"/": page(f"<button>{button}</button><table><tr><th>Item<th>Sum{rows}</table>")}

    sweep = Sweep(most_pages=3)
    counts = []
    for pages in (orders(), orders("Tea"), orders("Jam", "Oil"), orders("Tea", button="Sign out"), {"/": page("New")}):
        visit(sweep, pages)
        counts.append(len(pictured(sweep)))
    assert counts == [1, 2, 2, 3, 3]
    assert len(sweep.flaws) == 1
    assert sweep.gaps[-1] == "Only the first 3 pages were looked at."


def test_a_service_without_pages_gives_nothing(visit):
    sweep = Sweep()
    for pages in ({}, {"/": (200, {"Content-Type": "application/json"}, "{}")}):
        assert visit(sweep, pages) == ["GET /"]
    assert (sweep.pages, sweep.flaws, sweep.gaps) == ([], [], [])


def test_a_page_that_hangs_is_a_flaw_unless_the_time_is_up(visit, without_axe, monkeypatch):
    pages = {"/": page("<script>while (true);</script>")}
    sweep = Sweep()
    visit(sweep, pages, seconds=0.5)
    assert (sweep.flaws, sweep.gaps) == ([], ["The time ran out before every page was looked at."])

    monkeypatch.setattr(crawl, "HANG_SECONDS", 1)
    visit(sweep, pages)
    assert [(flaw.kind, flaw.path, flaw.text) for flaw in sweep.flaws] == [("error", "/", "the page hangs or crashes")]


def test_ids_and_queries_do_not_tell_pages_apart():
    alike = ["/a/1/edit", "/a/22/edit?x=1", "/a/3f2b9c1e-77aa/edit", "/a/INV-2024-1/edit", "/a/7-green-tea/edit"]
    assert {kind_of(path) for path in alike} == {"/a/:id/edit"}
    assert [kind_of(path) for path in ("/settings", "/step2", "/#/polls/4")] == ["/settings", "/step2", "/#/polls/:id"]
