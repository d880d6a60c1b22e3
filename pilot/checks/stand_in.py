"""A stand-in for an outside HTTP service. It listens on loopback, gives canned replies, and keeps what it was sent."""

import re
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote, unquote_plus

from pilot.checks.environment import Unmet
from pilot.checks.fixtures import Fixtures
from pilot.checks.http import looks_like_json, split_header
from pilot.checks.outputs import Output, header_mismatch, mismatch
from pilot.checks.server import HOST
from pilot.schema.examples import Received, ServiceReply

PATIENCE_SECONDS = 5.0
_QUIET_SECONDS = 0.3
_LARGEST_BODY = 50_000_000
_MOST_KEPT = 1000


@dataclass(frozen=True)
class _Call:
    method: str
    path: str
    body: Output

    def is_to(self, method: str | None, route: str) -> bool:
        """The call may have further parameters than the route names. A * stands for anything."""
        (path, _, query), (wanted, _, parameters) = self.path.partition("?"), route.partition("?")
        pattern = ".*".join(map(re.escape, unquote(wanted).split("*")))
        has_parameters = set(parse_qsl(parameters)) <= set(parse_qsl(query))
        return method == self.method and has_parameters and bool(re.fullmatch(pattern, unquote(path)))


class StandIn(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__((HOST, 0), _Handler)
        self.url = f"http://{HOST}:{self.server_address[1]}"
        self._replies: list[ServiceReply] = []
        self._calls: list[_Call] = []
        """Those that no `received` step has accounted for."""
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """A request that broke off shows as one that was not received, and not on the user's terminal."""

    def add(self, reply: ServiceReply) -> None:
        for header in reply.headers:
            split_header(header)
        with self._lock:
            self._replies.append(reply)

    def answer(self, call: _Call) -> ServiceReply | None:
        """Replies for one time go first, in their order. Of the others the latest counts."""
        with self._lock:
            if len(self._calls) < _MOST_KEPT:
                self._calls.append(call)
            fitting = [reply for reply in self._replies if call.is_to(reply.method, reply.path)]
            if single := next((reply for reply in fitting if reply.once), None):
                self._replies.remove(single)
            return single or (fitting[-1] if fitting else None)

    def expect(self, step: Received, fixtures: Fixtures) -> Output:
        """The app may call in the background, so this waits."""
        if step.method is None:
            time.sleep(_QUIET_SECONDS)
            if self._calls:
                raise self._unmet(f"it received {self._calls[0].method} {self._calls[0].path}")
            return Output()
        deadline, fault, looked_at = time.monotonic() + PATIENCE_SECONDS, "it received no such request", 0
        while True:
            for call in self._calls[looked_at:]:
                looked_at += 1
                if call.is_to(step.method, step.path) and not (fault := _mismatch(step, call.body, fixtures)):
                    return self._calls.pop(looked_at - 1).body
            if time.monotonic() > deadline:
                raise self._unmet(fault)
            time.sleep(0.02)

    def _unmet(self, fault: str) -> Unmet:
        calls = "\n".join(f"{call.method} {call.path} {call.body.text}".rstrip() for call in self._calls)
        return Unmet(fault, {"The stand-in received": calls or "(nothing)"})


def _mismatch(step: Received, body: Output, fixtures: Fixtures) -> str:
    faults = [mismatch(step.match, step.output, body, fixtures)]
    faults += [header_mismatch(name, "exact", value, body, fixtures) for name, value in map(split_header, step.headers)]
    return next(filter(None, faults), "")


class _Handler(BaseHTTPRequestHandler):
    server: StandIn
    timeout = 30

    def do_GET(self) -> None:
        content = self._content()
        text = content.decode(errors="replace")
        is_form = self.headers.get_content_type() == "application/x-www-form-urlencoded" and not looks_like_json(text)
        body = Output(unquote_plus(text) if is_form else text, self.headers.items(), content)
        reply = self.server.answer(_Call(self.command, self.path, body))
        text = reply.body if reply else "The example gives no reply to this request."
        answer = text.encode(errors="replace")
        headers = {"Content-Type": "application/json" if looks_like_json(text) else "text/plain; charset=utf-8"}
        headers |= dict(map(split_header, reply.headers if reply else ())) | {"Content-Length": str(len(answer))}
        self.send_response(reply.status if reply else 404)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = do_GET

    def log_message(self, *_: object) -> None:
        """Nothing goes to the user's terminal."""

    def _content(self) -> bytes:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        content = bytearray()
        while len(content) < _LARGEST_BODY and (size := int(self.rfile.readline(100).partition(b";")[0], 16)):
            content += self._read(size)
            self.rfile.readline(2)
        self.rfile.readline(2)
        return bytes(content)

    def _read(self, size: int) -> bytes:
        return self.rfile.read(max(min(size, _LARGEST_BODY), 0))
