"""Serves the inspector on loopback."""

import secrets
import socket

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from pilot.base.errors import PilotError, UsageError
from pilot.web import lab_routes, routes
from pilot.web.guard import Guard
from pilot.web.site import Pages, Site

LOOPBACK = "127.0.0.1"
FAILURES = (PilotError, HTTPException, Exception)


def listen(port: int) -> socket.socket:
    try:
        listening = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise UsageError(f"Port {port} is taken or not allowed. Name another, or leave --port out.") from error
    # asyncio leaves this to us on a socket that it did not make, and each reply would wait 40 ms.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def new_token() -> str:
    return secrets.token_urlsafe(24)


class GuardedServer:
    """It listens as soon as it exists, so its address can be used at once."""

    def __init__(self, guard: Guard, listening: socket.socket) -> None:
        self._socket = listening
        self.origin = f"http://{LOOPBACK}:{listening.getsockname()[1]}"
        self.url = f"{self.origin}/{guard.token}/"
        settings = uvicorn.Config(
            guard,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(settings)

    def run(self) -> None:
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


class Server(GuardedServer):
    def __init__(self, site: Site, port: int) -> None:
        super().__init__(Guard(inspector(site), new_token()), listen(port))


def inspector(site: Site) -> Starlette:
    static = Mount("/static", StaticFiles(packages=[("pilot.web", "static")]))
    app = Starlette(
        routes=[*routes.ROUTES, *lab_routes.ROUTES, static], exception_handlers=dict.fromkeys(FAILURES, failure)
    )
    app.state.site = site
    return app


def failure(request: Request, error: Exception) -> Response:
    status, text = 500, f"Pilot met an error of its own ({type(error).__name__}). The terminal shows where."
    if isinstance(error, HTTPException):
        status, text = error.status_code, "There is no such page." if error.status_code == 404 else error.detail
    elif isinstance(error, PilotError):
        text = str(error)
        status = 400 if request.method == "POST" else 404 if isinstance(error, UsageError) else 500
    if request.method == "POST":
        return PlainTextResponse(text.encode("utf-8", "replace"), status)
    site: Pages = request.app.state.site
    return site.page(request, "error", status=status, text=text)
