"""The MCP servers that the editor names for a session."""

from collections.abc import Sequence

from acp import schema


def as_setting(servers: Sequence[object] | None) -> dict[str, dict[str, object]]:
    """In the shape of the setting `mcp`. An editor sends only the transports that `initialize` has offered."""
    table: dict[str, dict[str, object]] = {}
    for server in servers or ():
        if isinstance(server, schema.McpServerStdio):
            env = {each.name: each.value for each in server.env}
            table[server.name] = {"command": server.command, "args": server.args, "env": env}
        elif isinstance(server, schema.HttpMcpServer):
            table[server.name] = {"url": server.url, "headers": {each.name: each.value for each in server.headers}}
    return table
