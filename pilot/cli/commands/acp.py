"""The command that an editor starts."""

import json
import os
import stat
import sys
from contextlib import suppress
from importlib.util import find_spec

from pilot.base.errors import UsageError
from pilot.cli.invocation import Invocation
from pilot.cli.options import command
from pilot.cli.output import print_json

_MISSING = "`pilot acp` needs the protocol's SDK. In Pilot's environment, run: pip install agent-client-protocol"
_INTERNAL_ERROR = -32603


@command(models=True)
def acp(call: Invocation) -> None:
    """Serve an editor, such as Zed, that speaks ACP."""
    # Under --json, an error would be printed among the protocol's messages.
    call.as_json = False
    is_by_hand = not (_is_pipe(0) and _is_pipe(1))
    if find_spec("acp") is None:
        if not is_by_hand:
            _refuse_first_request()
        raise UsageError(_MISSING)
    if is_by_hand:
        raise UsageError("`pilot acp` talks to an editor through pipes. Add it to your editor's `agent_servers`.")
    from pilot.acp.server import serve

    serve(call.flags, debug=call.debug)


def _is_pipe(descriptor: int) -> bool:
    """Editors that are built on Node use sockets."""
    return stat.S_IFMT(os.fstat(descriptor).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK)


def _refuse_first_request() -> None:
    """An editor shows the answer to its request, and keeps standard error for its log."""
    with suppress(ValueError, LookupError, TypeError):
        request_id = json.loads(sys.stdin.readline())["id"]
        print_json({"jsonrpc": "2.0", "id": request_id, "error": {"code": _INTERNAL_ERROR, "message": _MISSING}})
