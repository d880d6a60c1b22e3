"""The MCP servers that the editor names for a session."""

import re
from collections.abc import Sequence

from acp import schema


def as_setting(servers: Sequence[object] | None) -> dict[str, dict[str, object]]:
    """In the shape of the setting `mcp`. An editor sends only the transports that `initialize` has offered."""
    table: dict[str, dict[str, object]] = {}
    for server in servers or ():
        if isinstance(server, schema.McpServerStdio):
            env = {each.name: each.value for each in server.env}
            table[_plain(server.name)] = {"command": server.command, "args": server.args, "env": env}
        elif isinstance(server, schema.HttpMcpServer):
            table[_plain(server.name)] = {
                "url": server.url,
                "headers": {each.name: each.value for each in server.headers},
            }
    return table


def _plain(name: str) -> str:
    """An editor takes any name, and a setting does not."""
    return re.sub(r"[^\w.-]", "_", name)[:64] or "server"
