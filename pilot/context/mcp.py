"""The tools of MCP servers, as a step sees them: listed once, and never called twice."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from pilot.base.data import to_json
from pilot.base.errors import CutShort, PilotError, Refused, UsageError
from pilot.context.journal import Journal
from pilot.context.mcp_consent import UNASKED, Consent
from pilot.context.questions import is_wanted_again
from pilot.mcp.servers import listing_of
from pilot.schema.events import Note
from pilot.schema.mcp import Listing, ServerTool, ToolResult
from pilot.store.tables import Effect


class Mcp:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._session = journal.session
        self._consent = Consent(journal)

    @cached_property
    def listings(self) -> tuple[Listing, ...]:
        """A resumed step sees what it saw at first, whatever has become of the servers and the settings."""
        had_servers = self._journal.comes_next(*UNASKED)
        if not (self._has_servers() if had_servers is None else had_servers):
            return ()
        self._consent.ask_about_servers()
        return self._listed("all", self._list_all)

    def list_again(self, server: str) -> Listing:
        """For one that did not start."""

        def look() -> list[Listing]:
            self._session.frontend.busy(f"starting the MCP server {server}")
            found = self._consent.startable().get(server)
            gone = Listing(server=server, failure="It is no longer available.")
            return [listing_of(found, self._session.redactor.text) if found else gone]

        return self._listed(["again", server], look)[0]

    def call(self, tool: ServerTool, arguments: dict[str, Any]) -> ToolResult:
        journal = self._journal
        # Sent as it stands, a placeholder could overwrite the secret that it stands for.
        if "[[REDACTED:" in to_json(self._session.redactor.data(arguments)):
            raise Refused("The tool was not called: its arguments hold a secret or a placeholder for one.")
        shown = json.dumps(arguments, ensure_ascii=False, indent=2 if len(to_json(arguments)) > 70 else None)
        key = self._consent.require_for_call(tool.server, tool.name, shown)
        request = {"server": tool.server, "tool": tool.name, "arguments": arguments}
        while True:
            effect = journal.begin("mcp call", request)
            if not effect.finished:
                journal.finish(effect, self._called(effect, request, key) if effect.id is None else None)
            if effect.result is not None:
                return ToolResult.model_validate(effect.result)
            text = f"This call of {tool.name} on {tool.server} was interrupted, and may have happened. Make it again?"
            if not is_wanted_again(journal, text, shown, yes="Make it again"):
                raise CutShort("The call was interrupted, and may or may not have happened. It was not made again.")

    def _has_servers(self) -> bool:
        servers = self._session.mcp_servers
        if servers.named:
            from pilot.mcp.server import require_sdk

            try:
                require_sdk()
            except UsageError as error:
                servers.named.clear()
                servers.faults.append(str(error))
        while servers.faults:
            self._warn(servers.faults.pop(0))
        return bool(servers.named)

    def _list_all(self) -> list[Listing]:
        servers, wanted = self._session.mcp_servers, list(self._consent.startable().values())
        new = [each.name for each in wanted if not servers.is_listed(each)]
        if new:
            self._session.frontend.busy(f"starting MCP servers: {', '.join(new)}")
        listings = servers.listings(wanted, self._session.redactor.text)
        for each in listings:
            if each.failure and each.server in new:
                self._warn(f"The MCP server {each.server} did not start. {each.failure}")
        return listings

    def _listed(self, request: object, look: Callable[[], list[Listing]]) -> tuple[Listing, ...]:
        """No transaction is open during the wait, or `pilot stop` could not write. Steps share one stored copy."""
        journal, content = self._journal, self._journal.record.content
        effect = journal.begin("mcp tools", request)
        if not effect.finished:
            earlier = journal.reusable(effect)
            listings = [] if earlier else look()
            with journal.record.transaction():
                journal.finish(effect, earlier.result if earlier else content.put_blob(to_json(listings).encode()))
        return tuple(map(Listing.model_validate, json.loads(content.blob(effect.result))))

    def _called(self, effect: Effect, request: dict[str, Any], key: str) -> ToolResult:
        journal, session, name = self._journal, self._session, request["server"]
        journal.require_own_consent()
        effect.request, redact = request, session.redactor.text
        server = self._consent.startable().get(name)
        if server is None or server.key != key:
            return ToolResult(text=f"The tool was not called: the definition of {name} has changed.", failed=True)
        session.frontend.busy(f"calling {request['tool']} on {name}")
        try:
            server.wait_until_ready(redact)
        except PilotError as error:
            return ToolResult(text=redact(f"The tool was not called: {name} did not start. {error}"), failed=True)
        journal.intend(effect, request)
        session.results.clear()
        try:
            returned = server.call(request["tool"], request["arguments"], redact)
        except PilotError as error:
            after = "The call may or may not have happened. The next one starts the server afresh."
            return ToolResult(text=redact(f"The server {name} failed. {error}\n{after}"), failed=True)
        with journal.record.transaction():
            pictures = tuple(map(journal.record.content.put_blob, returned.images))
        return ToolResult(text=returned.text, failed=returned.failed, pictures=pictures)

    def _warn(self, text: str) -> None:
        self._journal.emit(Note(text=text, warning=True))
