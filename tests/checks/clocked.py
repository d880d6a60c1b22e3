"""A server for the tests of the browser's fence and of the seed and clock. The tests copy it into a project."""

import datetime
import json
import os
import socket
import time
from email.utils import formatdate
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

ADDRESS = os.environ.get("ADDRESS", "127.0.0.1")


class App(SimpleHTTPRequestHandler):
    visits = 0
    """Held in memory, so that a restart shows."""

    def do_GET(self):
        if self.path.startswith("/to?"):
            self.send_response(302)
            self.send_header("Location", self.path.removeprefix("/to?"))
            self.end_headers()
        elif self.path == "/now":
            App.visits += 1
            self.send_response(200)
            self.send_header("Set-Cookie", f"user=ann; Expires={formatdate(time.time() + 3600, usegmt=True)}")
            self.end_headers()
            now = f"{datetime.datetime.now():%F %R}"
            self.wfile.write(json.dumps({"now": now, "visits": App.visits, "cookie": self.headers["Cookie"]}).encode())
        else:
            super().do_GET()


class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ":" in ADDRESS else socket.AF_INET

    def server_bind(self):
        self.socket.bind(self.server_address)


if __name__ == "__main__":
    Server((ADDRESS, int(os.environ["PORT"])), App).serve_forever()
