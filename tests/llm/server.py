"""A loopback endpoint that gives scripted answers, but first rejects what the real services reject."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.llm.rules import RULES

STALL, DROP = "stall", "drop"
"""In place of an event: send only keep-alives until the client leaves; break the connection."""


@dataclass
class Whole:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def error(status, message, headers=None, **fields):
    return Whole(status, {"error": {"message": message, **fields}}, headers or {})


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.prefix = ""
        """What a gateway puts before the API's own paths."""
        self.answers = deque()
        self.pages = {}
        """Answers, or functions of the body, by path: for what a server says about itself."""
        self.bodies, self.headers, self.unscripted = [], [], []
        self.closing = threading.Event()

    def script(self, *answers):
        """Each is a `Whole`, or a list of events, among which a number is a pause."""
        self.answers.extend(answers)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        self.server.headers.append(self.headers)
        answer = self._answer(self.path.partition("?")[0], body)
        self.close_connection = True
        with suppress(ConnectionError):
            self._send(answer) if isinstance(answer, Whole) else self._stream(answer)

    do_GET = do_HEAD = do_POST

    def _answer(self, path, body):
        path = path.removeprefix(self.server.prefix) if path.startswith(self.server.prefix) else ""
        if path not in RULES:
            page = self.server.pages.get(path, error(404, "no such page"))
            page = page(body) if callable(page) else page
            return page if isinstance(page, Whole) else Whole(200, page)
        self.server.bodies.append(body)
        if complaint := next(RULES[path](body), None):
            # Recorded, or a fallback would hide the fault.
            self.server.unscripted.append(complaint)
            return error(400, complaint, type="invalid_request_error")
        if not self.server.answers:
            self.server.unscripted.append(body)
            return error(418, "the script has run out")
        return self.server.answers.popleft()

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in {"connection": "close", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _send(self, answer):
        is_text = isinstance(answer.body, str)
        content = (answer.body if is_text else json.dumps(answer.body)).encode()
        kind = "text/html" if is_text else "application/json"
        self._begin(answer.status, {"content-type": kind, "content-length": str(len(content)), **answer.headers})
        if self.command != "HEAD":
            self.wfile.write(content)

    def _stream(self, events):
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events:
            if event == DROP:
                return
            if event == STALL:
                while not self.server.closing.wait(0.02):
                    self._chunk(": still here\n\n")
            elif isinstance(event, float):
                self.server.closing.wait(event)
            else:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self._chunk(f"{name}data: {json.dumps(event)}\n\n")
        self._chunk("")

    def _chunk(self, text):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(text.encode()), text.encode()))
