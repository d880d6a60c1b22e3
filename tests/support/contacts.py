"""A small web app with a sign-in, for tests of the sweep, of `use_app` and of the Tester."""

from tests.support import replies as say

DESCRIPTION = "A list of contacts, each with a phone number. People sign in."
RUN = "python3 -S app.py"
APP = """import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

STYLE = "td { white-space: nowrap; padding: 0 90px }"
contacts = []


class App(BaseHTTPRequestHandler):
    def do_GET(self):
        if "user=" not in self.headers.get("Cookie", ""):
            body = "<form method=post><label>Name <input name=user></label><button>Sign in</button></form>"
        elif self.path == "/all":
            rows = "".join(f"<tr><td>{each}<td>Mobile<td>Added today" for each in contacts)
            body = f"<table><tr><th>Phone<th>Kind<th>When{rows}</table>" if rows else "<p>Nobody yet."
        else:
            body = "<form method=post><label>Phone <input name=phone></label><button>Save</button></form>"
            body += f"<p>Contacts: {len(contacts)}<p><a href=/all>All contacts</a>"
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        head = f"<title>Contacts</title><meta name=viewport content='width=device-width'><style>{STYLE}</style>"
        self.wfile.write(f"<!doctype html><html lang=en>{head}<h1>Contacts</h1>{body}".encode())

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if "phone" in form:
            contacts.append(form["phone"])
        self.send_response(303)
        self.send_header("Set-Cookie", "user=ann")
        self.send_header("Location", "/")
        self.end_headers()


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), App).serve_forever()
"""
WIDE_CELLS = "white-space: nowrap; padding: 0 90px"
TIDY = APP.replace(WIDE_CELLS, "padding: 4px")
SIGN_IN = 'fill "Name" with "ann"\nclick "Sign in"'
SAVING = say.scripted("R1", 'use ann\nfill "Phone" with "555"\nclick "Save"\nsee "Contacts: 1"', title="Saves one")


def planned():
    return [
        say.spec(["It keeps contacts."], SAVING, name="Contacts", setups=[{"name": "ann", "script": SIGN_IN}]),
        say.plan(say.task("Keep contacts"), decisions=[say.LOOK], run=RUN, serves=True),
    ]
