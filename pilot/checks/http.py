"""Sends an example's requests to the app's server."""

import re
import string
import time
from dataclasses import dataclass
from http.client import HTTPException, HTTPResponse
from http.cookiejar import DefaultCookiePolicy
from pathlib import PurePosixPath
from urllib.parse import quote, unquote, urljoin
from urllib.request import HTTPCookieProcessor, HTTPHandler, OpenerDirector, Request

from pilot.base.data import digest
from pilot.checks.environment import FaultyExample, TimedOut, Unmet
from pilot.checks.fakes.cookies import AppTimeCookies
from pilot.checks.fixtures import Fixtures, media_type
from pilot.checks.outputs import Output
from pilot.checks.script.parsing import LARGEST_FILE
from pilot.checks.stage import Stage
from pilot.schema.examples import Exchange, Expectation

_RESPONSE_SECONDS = 30.0
_LONGEST_TEXT = 5_000_000
_MOST_REDIRECTS = 10


@dataclass(frozen=True)
class _Response:
    status: int
    location: str
    body: Output


class Client:
    """One user's cookies and headers. It uses no proxy, and follows no redirect out of the app."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._timeout = min(stage.env.timeout, _RESPONSE_SECONDS)
        self.standing_headers: list[str] = []
        # Browsers too send secure cookies to the loopback address.
        self.cookies = AppTimeCookies(stage.fakes, DefaultCookiePolicy(secure_protocols=("http",)))
        self._opener = OpenerDirector()
        self._opener.add_handler(HTTPHandler())
        self._opener.add_handler(HTTPCookieProcessor(self.cookies))

    def exchange(self, written: Exchange) -> None:
        exchange = self._stage.memory.filled(written).but(also=written.also)
        server = self._stage.server()
        position = len(server.settled_log())
        failure = Unmet
        try:
            response = self._send(server.url, exchange)
        except (OSError, HTTPException) as error:
            reason = getattr(error, "reason", error)
            failure = TimedOut if isinstance(reason, TimeoutError) else Unmet
            fault = got = f"no complete response ({reason})"
        else:
            self._stage.memory.latest, self._stage.status = response.body, response.status
            self._stage.memory.note_fields(response.body.text)
            fault, got = self._fault(exchange, response), _shown(exchange, response)
        self._stage.answer = got
        if fault:
            raise failure(fault, {"Got": got, "Server log for this request": server.log_since(position)})

    def _fault(self, exchange: Exchange, response: _Response) -> str:
        if response.status != exchange.status:
            return f"expected status {exchange.status}, got {response.status}"
        stage = self._stage
        main = Output(response.location) if _is_redirect(exchange.status) else response.body
        faults = [stage.mismatch(Expectation(match=exchange.match, output=exchange.output), main)]
        # These may name a field of this very response, such as the new id in a Location.
        faults += [stage.mismatch(stage.memory.filled(each), response.body) for each in exchange.also]
        return next(filter(None, faults), "")

    def _send(self, origin: str, exchange: Exchange) -> _Response:
        url, method = origin + app_path(exchange.path), str(exchange.method)
        body, headers = _body(exchange, self._stage.fixtures)
        given = dict(map(split_header, [*self.standing_headers, *exchange.headers]))
        # A multipart type must name the boundary, which an example cannot know.
        headers = given | headers if exchange.body_form == "multipart" else headers | given
        for _ in range(_MOST_REDIRECTS):
            response = self._once(origin, Request(url, body, headers, method=method))
            url = urljoin(url, quote(response.location, safe=string.punctuation))
            follows = response.location and _is_redirect(response.status) and not _is_redirect(exchange.status)
            if not follows or not url.startswith(f"{origin}/"):
                break
            if response.status not in (307, 308):
                method, body = "GET", None
                headers.pop("Content-Type", None)
        return response

    def _once(self, origin: str, request: Request) -> _Response:
        deadline = time.monotonic() + self._timeout
        response: HTTPResponse
        with self._opener.open(request, timeout=self._timeout) as response:
            data = bytearray()
            while len(data) <= LARGEST_FILE and (chunk := response.read1(65536)):
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError("the body does not end")
        try:
            text = data[:_LONGEST_TEXT].decode(response.headers.get_content_charset("utf-8"), "replace")
        except LookupError:
            text = data[:_LONGEST_TEXT].decode(errors="replace")
        headers = [(name, re.sub(rf"^{re.escape(origin)}(?=/)", "", value)) for name, value in response.headers.items()]
        body = Output(text, headers, bytes(data))
        return _Response(response.status, next(iter(body.header("Location")), ""), body)


def app_path(address: str) -> str:
    """Examples reach the app and nothing else. Models like to write a local address in full."""
    path = re.sub(r"^https?://(?:localhost|127\.0\.0\.1|\[::1\])(?::\$?\w+)?(?=/|$)", "", address.strip())
    if re.match(r"[a-zA-Z][\w+.-]*:|//", path):
        raise FaultyExample(f"{address!r} is not a path in the app")
    return "/" + quote(path.removeprefix("/"), safe=string.punctuation, errors="replace")


def split_header(line: str) -> tuple[str, str]:
    header = re.fullmatch(r"([A-Za-z0-9_-]+): *([ -~\xa0-\xff]*)", line)
    if not header:
        raise FaultyExample(f'{line!r} is not a header of the form "Name: value"')
    return header[1].title(), header[2]


def looks_like_json(body: str) -> bool:
    return body.lstrip().startswith(("{", "[", '"'))


def _is_redirect(status: int) -> bool:
    return 300 <= status < 400


def _shown(exchange: Exchange, response: _Response) -> str:
    """With only the headers that matter, as others differ from run to run."""
    names = dict.fromkeys(["Location", *(each.name.title() for each in exchange.also if each.part == "header")])
    headers = [f"{name}: {value}" for name in names for value in response.body.header(name)]
    content = response.body.content or b""
    body = f"({len(content)} bytes that are not text)" if b"\0" in content else response.body.text
    return "\n".join([f"status {response.status}", *headers, body])


def _body(exchange: Exchange, fixtures: Fixtures) -> tuple[bytes | None, dict[str, str]]:
    if not exchange.body:
        return None, {}
    if exchange.body_form == "multipart":
        content, kind = _multipart(exchange.body, fixtures)
    elif exchange.body_form == "file":
        content = fixtures.content(exchange.body)
        kind = media_type(exchange.body, content)
    else:
        content = exchange.body.encode(errors="replace")
        kind = "application/json" if looks_like_json(exchange.body) else "application/x-www-form-urlencoded"
    return content, {"Content-Type": kind}


def _multipart(form: str, fixtures: Fixtures) -> tuple[bytes, str]:
    boundary, parts = digest(form), []
    for name, _, value in (field.partition("=") for field in form.split("&")):
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{unquote(name)}"'
        if value.startswith("@"):
            content = fixtures.content(value[1:])
            head += f'; filename="{PurePosixPath(value[1:]).name}"\r\nContent-Type: {media_type(value[1:], content)}'
        else:
            content = unquote(value.replace("+", " ")).encode(errors="replace")
        parts += [f"{head}\r\n\r\n".encode(errors="replace"), content, b"\r\n"]
    return b"".join([*parts, f"--{boundary}--\r\n".encode()]), f"multipart/form-data; boundary={boundary}"
