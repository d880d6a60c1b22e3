"""The servers of one run of Pilot: the user's own, and those that the project names."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from pilot.base.errors import PilotError, UsageError
from pilot.base.paths import SETTINGS_FILE
from pilot.schema.mcp import Definition, Listing, read_definition
from pilot.schema.settings import Settings

if TYPE_CHECKING:
    from pilot.mcp.contents import Redact
    from pilot.mcp.server import Server

COMMON_FILE = ".mcp.json"
# Other programs keep more there, and mean other things by `timeout` and `tools`.
_COMMON_KEYS = ("command", "args", "env", "cwd", "url", "headers", "type", "disabled")


class Servers:
    def __init__(self, root: Path, settings: Settings, of_project: Mapping[str, Definition], stop: Event) -> None:
        """Nothing starts yet. Of servers with one name, the user's counts."""
        self.faults: list[str] = []
        """What is wrong with the common file. It is not Pilot's own, so it stops nothing."""
        self.named: dict[str, Server] = {}
        self._listings: dict[str, Listing] = {}
        sources = {COMMON_FILE: self._in_common_file(root), SETTINGS_FILE: of_project, "": settings.mcp}
        defined = {name: (each, source) for source, table in sources.items() for name, each in table.items()}
        for name, (definition, source) in sorted(defined.items()):
            if not definition.disabled:
                from pilot.mcp import server

                self.named[name] = server.Server(name, definition, root, source, settings.key_variable, stop)

    def is_listed(self, server: "Server") -> bool:
        return server.name in self._listings

    def listings(self, servers: Sequence["Server"], redact: "Redact") -> list[Listing]:
        """Each stays the same for the whole run, since a provider's cache covers it. So does a failure."""
        unlisted = [each for each in servers if not self.is_listed(each)]
        for server in unlisted:
            with suppress(UsageError):
                server.start()
        self._listings |= {each.name: listing_of(each, redact) for each in unlisted}
        return [self._listings[each.name] for each in servers]

    def close(self) -> None:
        with ExitStack() as stack:
            for server in self.named.values():
                stack.callback(server.close)

    def _in_common_file(self, root: Path) -> dict[str, Definition]:
        found: dict[str, Definition] = {}
        try:
            written = json.loads((root / COMMON_FILE).read_bytes()) if (root / COMMON_FILE).is_file() else {}
        except (OSError, ValueError, RecursionError) as error:
            self.faults.append(f"{COMMON_FILE} cannot be read, and is ignored: {error}.")
            return found
        table = written.get("mcpServers", {}) if isinstance(written, dict) else None
        if not isinstance(table, dict):
            self.faults.append(f"{COMMON_FILE} is ignored: it must hold an object `mcpServers`.")
            return found
        for name, each in table.items():
            known = {key: each[key] for key in _COMMON_KEYS if key in each} if isinstance(each, dict) else each
            try:
                found[name] = read_definition(name, known)
            except ValueError as error:
                self.faults.append(f"{COMMON_FILE}: {error}. That server is ignored.")
        return found


def listing_of(server: "Server", redact: "Redact") -> Listing:
    try:
        return Listing(server=server.name, tools=server.tools(redact))
    except PilotError as error:
        return Listing(server=server.name, failure=redact(str(error)), may_recover=not isinstance(error, UsageError))
