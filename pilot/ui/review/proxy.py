"""Serves the app under review on an origin of its own, with the element picker in its pages.

It knows neither the token nor the address of any of Pilot's pages, and it leads to one place only: the app.
"""

import json
import secrets
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from http.client import HTTPException, HTTPResponse
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from io import BufferedIOBase
from socketserver import ThreadingTCPServer
from urllib.parse import urlsplit

from pilot.checks.server import HOST
from pilot.ui.review.rewriting import MOST_PAGE_BYTES, PICKER_PATH, Rewriter, decompressed

_CONNECT_SECONDS = 5
_NOT_FORWARDED = ("connection", "keep-alive", "proxy-connection", "accept-encoding", "expect")
_OF_A_CACHE = ("if-none-match", "if-modified-since")
_OF_THE_OLD_BODY = ("content-length", "transfer-encoding", "etag", "last-modified", "cache-control")


class Proxy(ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = 128

    def __init__(self, app: tuple[str, int], page_origin: str, name: str = "") -> None:
        super().__init__((HOST, 0), _Handler)
        # Another name for this machine, and so another site: it shares no cookie and no process with Pilot's page.
        name = name or (HOST if urlsplit(page_origin).hostname == "localhost" else "localhost")
        self.host = f"{name}:{self.server_address[1]}"
        self.origin = f"http://{self.host}"
        self.app = app
        self.rewriter = Rewriter(self.origin, page_origin, app[1], secrets.token_hex(12))
        self.cookies = ""
        """The latest that the frame sent, for the pictures and styles of a screenshot."""
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """A connection that broke off shows in the browser, and not on the user's terminal."""


class _Handler(BaseHTTPRequestHandler):
    """One request for each connection. Bodies pass as bytes, so uploads, event streams and WebSockets need no code."""

    server: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.raw_requestline = self.rfile.readline(65536)
        if not self.raw_requestline or not self.parse_request():
            return
        if self.headers.get("Host") != self.server.host or not self.path.startswith("/"):
            self._reply(403, "text/plain", b"The preview answers only at its own address.")
        elif self.path == PICKER_PATH:
            script = files("pilot.ui").joinpath("static/review-picker.js").read_text("utf-8")
            script = script.replace('"PAGE_ORIGIN"', json.dumps(self.server.rewriter.page_origin))
            self._reply(200, "text/javascript", script.encode())
        else:
            self._forward()

    def log_message(self, format: str, *args: object) -> None:
        """The app keeps its own log."""

    def _forward(self) -> None:
        try:
            app = socket.create_connection(self.server.app, _CONNECT_SECONDS)
        except OSError:
            return self._reply(502, "text/plain", b"The app's server is not listening. Its log may say why.")
        self.server.cookies = self.headers.get("Cookie") or self.server.cookies
        with app:
            app.settimeout(None)
            app.sendall(self._request_head())
            threading.Thread(target=self._send_the_rest, args=(app,), daemon=True).start()
            response = HTTPResponse(app, method=self.command)
            try:
                response.begin()
            except (HTTPException, OSError):
                self._reply(502, "text/plain", b"The app's server gave no answer. Its log may say why.")
            else:
                self._relay(response)
            finally:
                response.close()
                # This ends the thread that still waits for more of the request.
                with suppress(OSError):
                    self.connection.shutdown(socket.SHUT_RD)

    @property
    def _wants_a_page(self) -> bool:
        """As against a fragment that a script fetches."""
        return self.command != "HEAD" and self.headers.get("Sec-Fetch-Dest", "iframe") in ("iframe", "document")

    def _request_head(self) -> bytes:
        left_out = (*_NOT_FORWARDED, *(_OF_A_CACHE if self._wants_a_page else ()))
        headers = [(name, value) for name, value in self.headers.items() if name.lower() not in left_out]
        headers += [("Accept-Encoding", "identity"), ("Connection", "Upgrade" if self.headers["Upgrade"] else "close")]
        return _head(f"{self.command} {self.path} HTTP/1.1", headers)

    def _send_the_rest(self, app: socket.socket) -> None:
        with suppress(OSError, ValueError):
            while data := self.rfile.read1():
                app.sendall(data)
        # The browser has gone, so an endless response must end too.
        with suppress(OSError):
            app.shutdown(socket.SHUT_RDWR)

    def _relay(self, response: HTTPResponse) -> None:
        status = f"HTTP/1.1 {response.status} {response.reason}"
        headers = list(self.server.rewriter.headers(response.getheaders()))
        if response.status == 101:
            self.wfile.write(_head(status, [*headers, ("Connection", "Upgrade")]))
            return self._copy(response.fp)
        body = b""
        if self._wants_a_page and response.status not in (204, 206, 304) and _is_html(response):
            body = response.read(MOST_PAGE_BYTES)
            page = decompressed(body, response.getheader("Content-Encoding", "").lower())
            if page is not None and len(body) < MOST_PAGE_BYTES:
                body = self.server.rewriter.page(page)
                headers = _without(headers, "content-encoding", *_OF_THE_OLD_BODY)
                headers += [("Content-Length", str(len(body))), ("Cache-Control", "no-store")]
        self.wfile.write(_head(status, [*_without(headers, "transfer-encoding"), ("Connection", "close")]) + body)
        return self._copy(response)

    def _copy(self, source: BufferedIOBase) -> None:
        while data := source.read1(65536):
            self.wfile.write(data)

    def _reply(self, status: int, kind: str, body: bytes) -> None:
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body)), "Connection": "close"}
        self.wfile.write(_head(f"HTTP/1.1 {status} ", [*headers.items(), ("Cache-Control", "no-store")]) + body)


def _is_html(response: HTTPResponse) -> bool:
    return response.headers.get_content_type() == "text/html"


def _without(headers: list[tuple[str, str]], *names: str) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in names]


def _head(first_line: str, headers: Iterable[tuple[str, str]]) -> bytes:
    return "\r\n".join([first_line, *(f"{name}: {value}" for name, value in headers), "", ""]).encode("latin-1")
