"""A small web app with SQLite, a sign-in and several ways to go wrong. The tests copy it into a project."""

import json
import os
import sqlite3
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def query(statement, *values):
    with sqlite3.connect(Path(os.environ["SHOP_DATA"]) / "shop.db") as database:
        database.execute("create table if not exists items (name)")
        return [name for (name,) in database.execute(statement, values)]


class Shop(SimpleHTTPRequestHandler):
    def answer(self, status, body="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        if self.path == "/items":
            self.answer(200, query("select name from items"))
        elif self.path == "/me":
            known = self.headers["Cookie"] == "user=ann" or self.headers["Authorization"] == "Bearer t0"
            self.answer(200 if known else 401, {"name": "ann" if known else "nobody", "session": {"token": "t0"}})
        elif self.path == "/away":
            self.answer(302, Location="http://localhost:" + os.environ["PORT"] + "/items")
        elif self.path == "/broken":
            self.log_error("the till is jammed")
            self.answer(500)
        elif self.path == "/crash":
            raise ValueError("no such till")
        else:
            super().do_GET()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/login":
            self.answer(303, Location="/me", Set_Cookie=f"{body}; Secure")
        else:
            query("insert into items values (?)", json.loads(body)["name"])
            self.answer(201, {"type": self.headers["Content-Type"]})


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop).serve_forever()
