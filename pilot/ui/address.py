"""The port and the token. They outlast the server, since open tabs and their typed text belong to the address."""

import json
import os
import socket
import tempfile
from contextlib import suppress
from pathlib import Path

from pilot.base.data import digest
from pilot.base.errors import UsageError
from pilot.base.paths import settings_folder
from pilot.web.server import listen, new_token


def claim_address(folder: Path, port: int | None, *, renews_token: bool) -> tuple[socket.socket, str]:
    """A listening socket and its token: those that this folder had last time, if the port is still free."""
    file = settings_folder() / "ui" / f"{digest(str(folder))}.json"
    last_port, last_token = _remembered(file)
    try:
        listening = listen(last_port if port is None else port)
    except UsageError:
        if port is not None:
            raise
        listening = listen(0)
    port = listening.getsockname()[1]
    # Whoever holds the old port may have been sent the old token by a tab.
    token = last_token if port == last_port and not renews_token else new_token()
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=file.parent)  # Mode 0600 from the start.
        with os.fdopen(descriptor, "w") as stream:
            json.dump({"port": port, "token": token}, stream)
        Path(draft).replace(file)
    return listening, token


def _remembered(file: Path) -> tuple[int, str]:
    with suppress(OSError, ValueError):
        match json.loads(file.read_bytes()):
            case {"port": int(port), "token": str(token)} if 0 < port < 2**16 and len(token) == len(new_token()):
                return port, token
    return 0, ""
