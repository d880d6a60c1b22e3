"""A small service that keeps what it is sent, and tells another service. The tests copy it into a project."""

import json
import os
import sys
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

KEPT = Path(os.environ["LOCKER_DATA"]) / "kept"


def notify(text):
    request = Request(os.environ["SMS_URL"] + "/send?v=1", json.dumps({"text": text}).encode(), {"X-Key": "k"})
    try:
        return build_opener(ProxyHandler({})).open(request).read()
    except HTTPError as error:
        return b"refused with %d" % error.code


class Locker(BaseHTTPRequestHandler):
    def answer(self, body, **headers):
        self.send_response(200)
        for name, value in {"Content-Type": "text/plain; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        facts = {"pid": os.getpid(), "limit": os.environ.get("LIMIT"), "key": self.headers["Key"]}
        facts["cookie"] = self.headers["Cookie"]
        self.answer(KEPT.read_bytes() if self.path == "/kept" else json.dumps(facts).encode(), ETag='"v1"')

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/notify":
            return self.answer(notify(body.decode()))
        if self.path == "/login":
            return self.answer(b"", **{"Set-Cookie": body.decode()})
        form = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body)
        parts = form.get_payload() if form.is_multipart() else []
        KEPT.write_bytes(parts[-1].get_payload(decode=True) if parts else body)
        return self.answer(" ".join(part.get_filename() or part.get_payload() for part in parts).encode())


if __name__ == "__main__":
    if sys.argv[1:]:
        print(notify(sys.argv[1]).decode())
    elif not os.environ.get("LIMIT", "1").isdigit() or Path("broken.ini").exists():
        sys.exit("LIMIT or the config is wrong")
    else:
        HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Locker).serve_forever()
