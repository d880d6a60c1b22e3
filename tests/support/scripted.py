"""The strict scripted model: a Chat Completions server on loopback that gives only the replies it was handed."""

import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

WITHOUT_OPTIONAL_STEPS = {"PILOT_TESTER": "false", "PILOT_FRESH_CLONE": "false"}
"""Most scripts have no replies for the Tester, and no README that would pass in a fresh clone."""


@dataclass
class Reply:
    """`role` must stand in the sentence that names the role. `meanwhile` runs while the model "thinks"."""

    role: str
    text: str = ""
    calls: list = field(default_factory=list)
    stop: str = "stop"
    status: int = 200
    meanwhile: object = None
    midway: object = None
    """Runs once the text has been streamed, and before the reply ends."""
    reasoning: str = ""

    def during(self, action):
        self.meanwhile = action
        return self


class ScriptedModel:
    def __init__(self):
        self.replies = deque()
        self.requests = []
        self.faults = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def say(self, *replies):
        for reply in replies:
            self.say(*reply) if isinstance(reply, list | tuple) else self.replies.append(reply)

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            opening = self.role_of(request)
            is_next = self.replies and self.replies[0].role in opening
            if not is_next and "finish again without a change" in _text(request["messages"][-1]["content"]):
                # A script that goes on with another role has the Developer hand its failure over.
                finish = next(each for each in reversed(request["messages"]) if each.get("tool_calls"))["tool_calls"][
                    -1
                ]["function"]
                return Reply("Developer", calls=[("finish", json.loads(finish["arguments"]))])
            if not is_next:
                wanted = self.replies[0].role if self.replies else "no more requests"
                self.faults.append(f"expected {wanted}, got “{opening}”: {request['messages'][-1]['content'][-300:]}")
                return None
            return self.replies.popleft()

    def prompts(self, role=""):
        """The text of each request that went to this role."""
        return [self.text_of(each) for each in self.requests if role in self.role_of(each)]

    @staticmethod
    def text_of(request):
        return "\n".join(_text(message.get("content") or "") for message in request["messages"])

    @staticmethod
    def role_of(request):
        """Roles that share their beginning are named after it; the others in the system prompt."""
        named = re.search(r"^# Your role\n(.*)", ScriptedModel.text_of(request), re.MULTILINE)
        return (named[1] if named else _text(request["messages"][0]["content"])).partition(".")[0]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        reply = self.server.model.reply_to(json.loads(body))
        reply = reply or Reply("", "The script has no such reply.", status=400)
        if reply.meanwhile:
            reply.meanwhile()
        if reply.status != 200:
            self._send(reply.status, "application/json", json.dumps({"error": {"message": reply.text}}))
            return
        calls = [
            {
                "index": n,
                "id": f"call_{n}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(given)},
            }
            for n, (name, given) in enumerate(reply.calls)
        ]
        delta = {"role": "assistant", "content": reply.text, **({"tool_calls": calls} if calls else {})}
        delta |= {"reasoning_content": reply.reasoning} if reply.reasoning else {}
        # Odd, since a count that happens to be a power of two is how a server shows that it cut the prompt.
        usage = {"prompt_tokens": len(body) // 4 | 1, "completion_tokens": len(json.dumps(delta)) // 4}
        chunks = [
            {"choices": [{"index": 0, "delta": delta}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else reply.stop}]},
            {"choices": [], "usage": usage},
        ]
        events = [json.dumps({"id": "c", "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
        first, *rest = (f"data: {event}\n\n" for event in [*events, "[DONE]"])
        self._send(200, "text/event-stream", first, "".join(rest), reply.midway)

    def _send(self, status, kind, text, rest="", midway=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len((text + rest).encode())))
        self.end_headers()
        self.wfile.write(text.encode())
        if midway:
            midway()
        self.wfile.write(rest.encode())
