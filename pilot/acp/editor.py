"""The editor, as the engine's thread reaches it. Each call blocks until the event loop has done its part."""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from typing import TypeAlias

from acp import Client, RequestError, schema
from pydantic import ValidationError

Update: TypeAlias = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.UsageUpdate
)
_GLANCE_SECONDS = 0.05
_GONE = (ConnectionError, CancelledError)


class Editor:
    def __init__(self, client: Client, session_id: str, loop: asyncio.AbstractEventLoop) -> None:
        self._client = client
        self._session_id = session_id
        self._loop = loop

    def send(self, update: Update) -> None:
        """If the editor has gone, the turn is being cancelled, and that ends the job in good order."""
        with suppress(*_GONE):
            sending = self._client.session_update(session_id=self._session_id, update=update)
            asyncio.run_coroutine_threadsafe(sending, self._loop).result()

    def choose(
        self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption], is_moot: Callable[[], bool]
    ) -> str | None:
        """The id of the option that was picked. None if none was, or as soon as the question is moot."""
        asking = self._client.request_permission(session_id=self._session_id, tool_call=call, options=options)
        reply = asyncio.run_coroutine_threadsafe(asking, self._loop)
        while not wait([reply], _GLANCE_SECONDS).done:
            if is_moot():
                reply.cancel()
                return None
        with suppress(RequestError, ValidationError, *_GONE):
            outcome = reply.result().outcome
            return outcome.option_id if isinstance(outcome, schema.AllowedOutcome) else None
        return None
