"""The preview's proxy, between a client and a server of the test's own."""

import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pilot.ui.review.proxy import Proxy
from pilot.ui.review.rewriting import Rewriter

PICKER = b'<script src="/__pilot__/picker.js" nonce="n"></script>'
REWRITER = Rewriter("http://localhost:2", "http://127.0.0.1:1", 3, "n")


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Upgrade"]:
            self.wfile.write(b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\nhello\n")
            self.wfile.write(self.rfile.readline().upper())
        else:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n\r\n")
            self.wfile.write(b"3\r\n<p>\r\n3\r\nHi\n\r\n0\r\n\r\n")


@pytest.fixture
def ask():
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Echo) as app,
        closing(Proxy(app.server_address, "http://127.0.0.1:1")) as proxy,
    ):
        threading.Thread(target=app.serve_forever, args=(0.01,)).start()

        def ask(headers, then=b"", host=proxy.host):
            with socket.create_connection(proxy.server_address, 60) as connection:
                connection.sendall(f"GET / HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n\r\n".encode() + then)
                return connection.makefile("rb").read()

        yield ask
        app.shutdown()


def test_pages_get_the_picker_and_fragments_do_not(ask):
    assert ask("Sec-Fetch-Dest: iframe").endswith(b"</script><p>Hi\n")
    assert ask("Sec-Fetch-Dest: empty").endswith(b"\r\n\r\n<p>Hi\n")


def test_a_websocket_passes_both_ways(ask):
    assert ask("Upgrade: websocket", then=b"ping\n").endswith(b"Connection: Upgrade\r\n\r\nhello\nPING\n")


def test_it_answers_to_no_other_name(ask):
    assert ask("Accept: */*", host="rebound.test").startswith(b"HTTP/1.1 403")


@pytest.mark.parametrize("opening", [b"", b"<!DOCTYPE html>\n<!-- <head> --><html lang=en><HEAD>"])
def test_the_picker_follows_the_doctype(opening):
    assert REWRITER.page(opening + b"<header>\xff") == opening + PICKER + b"<header>\xff"


def test_a_policy_stays_in_force():
    given = [
        ("Content-Security-Policy", "script-src 'strict-dynamic' 'nonce-a'; img-src 'none'; frame-ancestors 'none'")
    ]
    assert [value for _, value in REWRITER.headers(given)] == [
        "script-src 'strict-dynamic' 'nonce-a'; img-src 'none'; script-src-elem 'strict-dynamic' 'nonce-a' 'nonce-n'",
        "frame-ancestors http://127.0.0.1:1 'self'",
    ]
