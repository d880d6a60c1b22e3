"""Lets in only whoever has the printed address, and only from Pilot's own pages."""

import re
from hmac import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that an SSH tunnel works. The name is what a rebinding page cannot fake.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """The token is the first part of every path. A cookie would also go to the apps on this host's other ports."""

    command = "pilot serve"
    headers = HEADERS

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self.token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.headers)
            await send(message)

        refusal = self.refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self.admitted(scope)
        await app({**scope, "root_path": f"/{self.token}"}, receive, send_guarded)

    def refusal(self, scope: Scope) -> str | None:
        """For a request that comes from elsewhere, whatever token it has."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return "Pilot answers only to 127.0.0.1 and localhost."
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return "Pilot answers only its own pages."
        return None

    def admitted(self, scope: Scope) -> ASGIApp:
        offered = scope["path"].removeprefix("/").partition("/")[0]
        if compare_digest(offered.encode("utf-8", "replace"), self.token.encode()):
            return self._app
        return PlainTextResponse(f"Open the whole address that `{self.command}` printed.", 403)
