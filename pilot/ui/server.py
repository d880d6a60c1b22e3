"""Serves the pages on loopback, and stops their jobs when it ends."""

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from pilot.ui import actions, routes, start, what_if
from pilot.ui.address import claim_address
from pilot.ui.compare import routes as compare
from pilot.ui.guard import ActionGuard
from pilot.ui.review import routes as review
from pilot.ui.templates import PAGES
from pilot.ui.workspace import Workspace
from pilot.web.server import FAILURES, GuardedServer, failure


class Server(GuardedServer):
    def __init__(self, workspace: Workspace, port: int | None = None, *, renews_token: bool = False) -> None:
        self._workspace = workspace
        app = Starlette(
            routes=[
                *start.ROUTES,
                Mount(
                    "/apps/{app}",
                    routes=[*routes.ROUTES, *actions.ROUTES, *review.ROUTES, *compare.ROUTES, *what_if.ROUTES],
                ),
                Mount("/static", StaticFiles(packages=[("pilot.ui", "static"), ("pilot.web", "static")])),
            ],
            exception_handlers=dict.fromkeys(FAILURES, failure),
        )
        app.state.site, app.state.workspace = PAGES, workspace
        app.state.is_ending = lambda: self._server.should_exit
        listening, token = claim_address(workspace.folder, port, renews_token=renews_token)
        guard = ActionGuard(app, token)
        super().__init__(guard, listening)
        self.invitation = self.origin + guard.invitation

    def run(self) -> None:
        try:
            super().run()
        finally:
            self._workspace.close()
