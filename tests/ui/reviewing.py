"""Builds that wait at their review, and a small web app that is awkward to show in a frame."""

import psutil

from tests.support import replies as say

SECRET = "sk-live-4f9a8b7c6d5e4f3a2b1c"
RUN = "python3 -S app.py"
GUESTBOOK = '''"""A guestbook."""

import gzip
import os
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

PORT = int(os.environ["PORT"])
NOTES = Path("notes.txt")
STYLE = """body { max-width: 34rem; margin: 3rem auto; padding: 0 1rem; font: 17px/1.6 sans-serif; background: #fdf8ef }
input, button { padding: 0.4rem 0.8rem; font: inherit } li { margin: 0.4rem 0 }"""


class App(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/style.css":
            return self.reply(STYLE, "text/css")
        body = "<form method=post><label>Name <input name=user></label> <button>Sign in</button></form>"
        if "user=ann" in self.headers.get("Cookie", ""):
            notes = NOTES.read_text().splitlines() if NOTES.exists() else []
            body = "<form method=post><label>Note <input name=note></label> <button class=save>Save</button></form>"
            body += f"<ul>{''.join(f'<li>{escape(each)}' for each in notes)}</ul>"
        head = "<title>Guestbook</title><link rel=stylesheet href=/style.css>"
        return self.reply(f"<!doctype html><html lang=en><head>{head}</head><main><h1>Guestbook</h1>{body}</main>")

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if "note" in form:
            print("saved with", Path(".env").read_text().strip().partition("=")[2], flush=True)
            with NOTES.open("a") as notes:
                print(form["note"], file=notes)
        self.send_response(303)
        self.send_header("Set-Cookie", "user=ann; HttpOnly; SameSite=Strict")
        self.send_header("Location", f"http://127.0.0.1:{PORT}/book")
        self.end_headers()

    def reply(self, text, kind="text/html"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Encoding", "gzip")
        self.send_header("X-Frame-Options", "DENY")
        self.send_header("Content-Security-Policy", "default-src 'none'; style-src 'self'; frame-ancestors 'none'")
        self.end_headers()
        self.wfile.write(gzip.compress(text.encode()))


ThreadingHTTPServer(("127.0.0.1", PORT), App).serve_forever()
'''


def web_app_at_review(pilot, model, source=GUESTBOOK, **stack):
    """Its one example asks for a page, which is quicker than a browser."""
    spec = say.spec(["It shows a page."], say.scripted("R1", "GET /style.css -> 200"), name="Guestbook")
    plan = say.plan(say.task("Show the page"), decisions=[say.LOOK], run=RUN, serves=True, **stack)
    writing = say.develops(say.write("app.py", source), sign_in="as ann")
    model.say(spec, plan, writing, say.hunks("apply: It serves the page and keeps the notes."), say.review())
    pilot.new(description="A guestbook. People sign in.", status=3)
    while not is_at_review(pilot):
        pilot("resume", "--answer", pilot("status").event("status")["question"]["recommended"], status=3)


def is_at_review(pilot):
    return pilot("status").event("status")["next"] == "approve_task"


def app_processes():
    return [each for each in psutil.Process().children(recursive=True) if _runs_the_app(each)]


def _runs_the_app(process):
    try:
        return RUN in " ".join(process.cmdline())
    except psutil.Error:
        return False
