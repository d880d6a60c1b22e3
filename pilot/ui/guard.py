"""What a page that can approve commands needs beyond the inspector's guard."""

import hmac

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Scope

from pilot.web.guard import HEADERS, Guard
from pilot.web.server import new_token

_PROOF = "/proof/"
# The app under review runs in a frame, on another port.
_POLICY = f"{HEADERS['Content-Security-Policy']}; frame-src http://127.0.0.1:* http://localhost:* http://*.localhost:*"


class ActionGuard(Guard):
    command = "pilot ui"
    headers = {**HEADERS, "Content-Security-Policy": _POLICY}

    def __init__(self, app: ASGIApp, token: str) -> None:
        super().__init__(app, token)
        self.invitation = f"/enter/{new_token()}"
        """It leads in once. A browser is opened with this, since other users can read its command line."""

    def refusal(self, scope: Scope) -> str | None:
        if scope["method"] not in ("GET", "HEAD") and "origin" not in Headers(scope=scope):
            return "Pilot takes actions only from its own pages."
        return super().refusal(scope)

    def admitted(self, scope: Scope) -> ASGIApp:
        path: bytes = scope["path"].encode("utf-8", "replace")
        if self.invitation and hmac.compare_digest(path, self.invitation.encode()):
            self.invitation = ""
            return RedirectResponse(f"/{self.token}/")
        if scope["path"].startswith(_PROOF):
            # A tab that lost its server asks for this before it sends the token to whoever has the port now.
            return PlainTextResponse(hmac.new(self.token.encode(), path, "sha256").hexdigest())
        return super().admitted(scope)
