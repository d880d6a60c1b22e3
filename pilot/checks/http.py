"""Runs an HTTP example against the app's server."""

import json
import re
import string
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import quote, urljoin
from urllib.request import HTTPCookieProcessor, HTTPHandler, OpenerDirector, Request

from pilot.checks.environment import FaultyExample, Finding
from pilot.checks.results.evidence import shorten
from pilot.checks.results.matching import matches
from pilot.checks.script.printing import text_of
from pilot.checks.script.values import quoted
from pilot.checks.server import Server
from pilot.schema.examples import Exchange, HttpExample

_RESPONSE_SECONDS = 30.0
_LARGEST_BODY = 5_000_000
_MOST_REDIRECTS = 10
_PLACEHOLDER = re.compile(r"\{\{([\w.]+)\}\}")


@dataclass(frozen=True)
class _Response:
    status: int
    location: str
    body: str


def run_exchanges(server: Server, example: HttpExample, timeout: float) -> Finding:
    if not example.exchanges:
        raise FaultyExample("it has no exchanges")
    client = _Client(server.url, min(timeout, _RESPONSE_SECONDS))
    for index, written in enumerate(example.exchanges):
        exchange = client.filled(written)
        position = len(server.settled_log())
        try:
            response = client.send(exchange)
        except (OSError, HTTPException) as error:
            fault = got = f"no complete response ({getattr(error, 'reason', error)})"
        else:
            fault = _fault(exchange, response)
            location = f"\nLocation: {response.location}" if response.location else ""
            got = f"status {response.status}{location}\n{response.body}"
        if fault:
            sections = {
                "Earlier requests, which passed": text_of(example.exchanges[:index]),
                "Expected": text_of([written]),
                "Got": got,
                "Server log for this request": server.log_since(position),
            }
            place = f"Request {index + 1} of {len(example.exchanges)}: {written.method} {written.path}"
            return Finding(False, f"{place}: {fault}", sections)
    return Finding(True, "as expected")


def app_path(address: str) -> str:
    """Examples reach the app and nothing else. Models like to write a local address in full."""
    path = re.sub(r"^https?://(?:localhost|127\.0\.0\.1)(?::\$?\w+)?(?=/|$)", "", address.strip())
    if re.match(r"[a-zA-Z][\w+.-]*:|//", path):
        raise FaultyExample(f"{address!r} is not a path in the app")
    return "/" + quote(path.removeprefix("/"), safe=string.punctuation, errors="replace")


def _fault(exchange: Exchange, response: _Response) -> str:
    if response.status != exchange.status:
        return f"expected status {exchange.status}, got {response.status}"
    actual = response.location if _is_redirect(exchange.status) else response.body
    if matches(exchange.match, exchange.output, actual):
        return ""
    return f"expected {quoted(shorten(exchange.output, 60))}, got {quoted(shorten(actual.strip(), 120))}"


def _is_redirect(status: int) -> bool:
    return 300 <= status < 400


class _Client:
    """Keeps cookies and the fields of earlier responses. It uses no proxy, and follows no redirect out of the app."""

    def __init__(self, origin: str, timeout: float) -> None:
        self._origin, self._timeout = origin, timeout
        self._fields: dict[str, str] = {}
        self._opener = OpenerDirector()
        self._opener.add_handler(HTTPHandler())
        # Browsers too send secure cookies to the loopback address.
        self._opener.add_handler(HTTPCookieProcessor(CookieJar(DefaultCookiePolicy(secure_protocols=("http",)))))

    def filled(self, exchange: Exchange) -> Exchange:
        def fill(text: str) -> str:
            return _PLACEHOLDER.sub(lambda name: self._fields.get(name[1], name[0]), text)

        headers = tuple(map(fill, exchange.headers))
        return exchange.but(
            path=fill(exchange.path), headers=headers, body=fill(exchange.body), output=fill(exchange.output)
        )

    def send(self, exchange: Exchange) -> _Response:
        url = self._origin + app_path(exchange.path)
        method, body = str(exchange.method), exchange.body.encode(errors="replace") or None
        headers = _headers(exchange)
        for _ in range(_MOST_REDIRECTS):
            response = self._once(Request(url, body, headers, method=method))
            url = urljoin(url, quote(response.location, safe=string.punctuation))
            follows = response.location and _is_redirect(response.status) and not _is_redirect(exchange.status)
            if not follows or not url.startswith(f"{self._origin}/"):
                break
            if response.status not in (307, 308):
                method, body = "GET", None
                headers.pop("Content-Type", None)
        with suppress(ValueError, RecursionError):
            self._remember(json.loads(response.body), "")
        return response

    def _once(self, request: Request) -> _Response:
        deadline = time.monotonic() + self._timeout
        response: HTTPResponse
        with self._opener.open(request, timeout=self._timeout) as response:
            data = bytearray()
            while len(data) < _LARGEST_BODY and (chunk := response.read1(65536)):
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError("the body does not end")
        try:
            body = data.decode(response.headers.get_content_charset("utf-8"), "replace")
        except LookupError:
            body = data.decode(errors="replace")
        location = response.headers.get("Location", "")
        return _Response(response.status, re.sub(rf"^{re.escape(self._origin)}(?=/)", "", location), body)

    def _remember(self, value: object, name: str) -> None:
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                self._remember(item, f"{name}.{key}" if name else str(key))
        else:
            self._fields[name] = value if isinstance(value, str) else json.dumps(value)


def _headers(exchange: Exchange) -> dict[str, str]:
    headers = {}
    if exchange.body:
        is_json = exchange.body.lstrip().startswith(("{", "[", '"'))
        headers["Content-Type"] = "application/json" if is_json else "application/x-www-form-urlencoded"
    for line in exchange.headers:
        header = re.fullmatch(r"([A-Za-z0-9_-]+): *([ -~\xa0-\xff]*)", line)
        if not header:
            raise FaultyExample(f'{line!r} is not a header of the form "Name: value"')
        headers[header[1].title()] = header[2]
    return headers
