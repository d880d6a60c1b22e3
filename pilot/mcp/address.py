"""A server that is reached over HTTP."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from pilot.base.errors import UsageError
from pilot.llm.providers.endpoints import is_loopback
from pilot.schema.mcp import Definition

_LARGEST_EVENT = 32 * 2**20


class Address:
    log = b""
    is_running = True

    def __init__(self, filled: Definition) -> None:
        if not re.fullmatch(r"https?://[^\s/]\S*", filled.url):
            raise UsageError("Its `url` is not an http(s) address.")
        # The HTTP client would quote a header that it cannot send.
        if bad := [name for name, value in filled.headers.items() if not re.fullmatch("[ -~]*", name + value)]:
            raise UsageError(f"Its header {bad[0]!r} must be one line of ASCII.")
        self._definition = filled
        self.fault = ""

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[tuple[Any, Any]]:
        url = self._definition.url
        if self._definition.type == "sse":
            async with sse_client(url, httpx_client_factory=self._client, max_sse_event_size=_LARGEST_EVENT) as streams:
                yield streams
            return
        async with (
            self._client() as client,
            streamable_http_client(url, http_client=client, max_sse_event_size=_LARGEST_EVENT) as streams,
        ):
            yield streams

    def close(self) -> None:
        """The transport holds all that is open."""

    def _client(self, *_: object, **__: object) -> httpx2.AsyncClient:
        """It has no time limits, since the connection keeps those. A proxy cannot reach this machine."""
        return httpx2.AsyncClient(
            headers=self._definition.headers,
            timeout=None,
            trust_env=not is_loopback(httpx2.URL(self._definition.url).host),
            event_hooks={"response": [self._note_status]},
        )

    async def _note_status(self, response: httpx2.Response) -> None:
        """The SDK's errors do not name it."""
        status = response.status_code
        if response.request.method == "POST" or self._definition.type == "sse":
            remedy = " Pilot does not sign in by OAuth: give a token in `headers`." if status in (401, 403) else ""
            self.fault = f"It answered with HTTP status {status}.{remedy}" if status >= 400 else ""
