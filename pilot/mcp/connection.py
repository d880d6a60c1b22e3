"""One life of a server. The SDK's client runs in a thread of its own; callers block, and can always be stopped."""

import logging
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from importlib.metadata import version
from threading import Event
from typing import Any, TypeVar

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from pilot.base.errors import Stopped
from pilot.mcp.address import Address
from pilot.mcp.errors import CallRejected, ServerFailed
from pilot.mcp.pipes import Program

T = TypeVar("T")

_MOST_TOOLS = 1000
_MOST_PAGES = 200
_GLANCE_SECONDS = 0.05

# Without a handler, the SDK's tracebacks would go to the terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection:
    def __init__(self, way: Program | Address, start_timeout: float, stop: Event) -> None:
        """Begins to connect, and returns at once."""
        self.way = way
        self._stop = stop
        self._start_timeout, self._started = start_timeout, time.monotonic()
        self._ready: Future[tuple[Client, list[types.Tool]]] = Future()
        self._thread = ExitStack()
        self._portal = self._thread.enter_context(start_blocking_portal())
        self._life = self._portal.start_task_soon(self._live)

    @property
    def has_ended(self) -> bool:
        """After a good start. A bad one is for `tools` to report."""
        return self._ready.done() and (self._life.done() or not self.way.is_running)

    def tools(self) -> list[types.Tool]:
        return self._awaited(self._ready, self._start_timeout, self._started)[1]

    def call(self, name: str, arguments: dict[str, Any], timeout: float) -> types.CallToolResult:
        client, _ = self._ready.result()
        calling: Future[types.CallToolResult] = self._portal.start_task_soon(client.call_tool, name, arguments)
        try:
            return self._awaited(calling, timeout, time.monotonic())
        finally:
            calling.cancel()

    def close(self) -> None:
        try:
            with self._thread:
                self._life.cancel()
        finally:
            self.way.close()

    async def _live(self) -> None:
        pilot = types.Implementation(name="pilot", version=version("pilot-builder"))
        # To check a result, the SDK would run the server's own schema and patterns.
        async with Client(self.way.transport(), client_info=pilot, cache=None, validate_tool_results=False) as client:
            self._ready.set_result((client, await _all_tools(client)))
            await anyio.sleep_forever()

    def _awaited(self, future: Future[T], seconds: float, since: float) -> T:
        either: list[Future[Any]] = [future, self._life]
        while not wait(either, _GLANCE_SECONDS, FIRST_COMPLETED).done:
            if self._stop.is_set():
                raise Stopped
            if time.monotonic() > since + seconds:
                raise ServerFailed(f"It gave no answer in {seconds:g} s.")
        error = future.exception() if future.done() else self._life.exception()
        if future.done() and error is None:
            return future.result()
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ConnectionClosedError | SessionNotFoundError) or error is None:
            raise ServerFailed("The connection was lost.")
        if isinstance(error, MCPError):
            raise (CallRejected if self._ready.done() else ServerFailed)(f"{error.message.rstrip('.')}.")
        raise ServerFailed(f"{str(error).rstrip('.') or type(error).__name__}.")


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(_MOST_PAGES if client.server_capabilities.tools is not None else 0):
        page = await client.list_tools(cursor=cursor)
        tools, cursor = tools + page.tools, page.next_cursor
        if not cursor or len(tools) >= _MOST_TOOLS:
            break
    return tools[:_MOST_TOOLS]
