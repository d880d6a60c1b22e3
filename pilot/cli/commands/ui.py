"""The command that opens Pilot in a browser."""

import threading
from importlib.util import find_spec
from typing import Annotated

import typer

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command


@command(models=True)
def ui(
    call: Invocation,
    port: Annotated[int | None, typer.Option(metavar="P", min=0, max=65535, help="Default: as last time.")] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    new_token: Annotated[bool, typer.Option("--new-token", help="Shut out whoever has the old address.")] = False,
) -> None:
    """Build and review in a browser."""
    if missing := [name for name in ("starlette", "uvicorn") if find_spec(name) is None]:
        raise UsageError(f"`pilot ui` needs a server. In Pilot's environment, run: pip install {' '.join(missing)}")
    import webbrowser

    from pilot.ui.server import Server
    from pilot.ui.workspace import Workspace

    call.settings(None)
    server = Server(Workspace(call.start, call.flags), port, renews_token=new_token)
    if call.as_json:
        call.report({"type": "serving", "url": server.url}, str)
    else:
        call.console.print(server.url, style="bold cyan", soft_wrap=True)
        call.console.print("Whoever has this address can build and run commands as you. Ctrl-C stops.", style="dim")
    if not (no_open or call.as_json):
        # Some browsers keep the caller waiting until they are closed.
        threading.Thread(target=webbrowser.open, args=(server.invitation,), daemon=True).start()
    server.run()
