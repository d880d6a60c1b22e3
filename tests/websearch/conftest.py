import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from pilot.websearch.addresses import AddressPolicy


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path)
        self.route, self.parameters = parts.path, dict(parse_qsl(parts.query))
        self.server.requests.append(self)
        with suppress(OSError):
            self.server.routes.get(parts.path, lambda request: request.send_error(404))(self)

    def log_message(self, *arguments):
        """Keeps the output quiet."""


class Site(ThreadingHTTPServer):
    """A loopback server, and a policy under which every name leads to it and nowhere else."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.routes, self.requests, self.lookups = {}, [], []
        self.policy = AddressPolicy(allows=lambda address: str(address) == "127.0.0.1", resolve=self.resolve)

    def resolve(self, host):
        self.lookups.append(host)
        # This server again, under a spelling that the policy forbids.
        return ["::ffff:127.0.0.1"] if host == "forbidden.test" else ["127.0.0.1"]

    def url(self, path="", host="127.0.0.1"):
        return f"http://{host}:{self.server_port}{path}"

    def serve(self, path, body="", status=200, content_type="text/html", **headers):
        def answer(request):
            request.send_response(status)
            for name, value in {"Content-Type": content_type, **headers}.items():
                request.send_header(name.replace("_", "-"), value)
            request.end_headers()
            request.wfile.write(body.encode() if isinstance(body, str) else body)

        self.routes[path] = answer
        return self.url(path)


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()
