"""A server that is a program, spoken to through its standard input and output.

The SDK's own transport would leave it running if Pilot were killed. This one puts it under Pilot's supervisor.
"""

import asyncio
import os
import subprocess
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from pilot.shell.process import Launch, Process

_LONGEST_MESSAGE = 32 * 2**20
_KEPT_LOG_BYTES = 20_000
_SECONDS_TO_LEAVE = 0.5


class Program:
    def __init__(self, launch: Launch) -> None:
        its_input, to_it = os.pipe()
        from_it, its_output = os.pipe()
        self._input, self._output = os.fdopen(to_it, "wb", 0), os.fdopen(from_it, "rb", 0)
        try:
            streams = (its_input, its_output, subprocess.PIPE)
            self._process = Process(launch, streams, after_kill=["/bin/sh", "-c", ":"], cancelled=threading.Event())
        finally:
            os.close(its_input)
            os.close(its_output)
        self.log = b""
        """The end of its standard error."""
        self.fault = ""
        self._has_hung_up = False
        self._watcher = threading.Thread(target=self._process.exchange, args=(self._logged,) * 2, daemon=True)
        self._watcher.start()

    @property
    def is_running(self) -> bool:
        return self._watcher.is_alive()

    def close(self) -> None:
        """Returns once all of its processes are gone. The end of its input is the protocol's way to say goodbye."""
        self._input.close()
        try:
            self._watcher.join(_SECONDS_TO_LEAVE)
            if self._has_hung_up and not self.is_running and not self.fault:
                self.fault = f"It ended with exit status {self._process.stop()}."
        finally:
            self._process.stop()
            self._watcher.join()
            self._process.close()
            self._output.close()

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[tuple[Any, Any]]:
        loop, lines = asyncio.get_running_loop(), asyncio.StreamReader(_LONGEST_MESSAGE)
        reading, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), self._output)
        writing, _ = await loop.connect_write_pipe(asyncio.Protocol, self._input)
        arrived, incoming = anyio.create_memory_object_stream[SessionMessage]()
        outgoing, unsent = anyio.create_memory_object_stream[SessionMessage]()

        async def receive() -> None:
            with arrived, suppress(anyio.BrokenResourceError):
                while line := await self._next_line(lines):
                    if message := _message_in(line):
                        await arrived.send(message)
                    await anyio.lowlevel.checkpoint()
                self._has_hung_up = True

        async def send() -> None:
            async for each in unsent:
                writing.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

        with incoming, outgoing, unsent:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(receive)
                tasks.start_soon(send)
                try:
                    yield incoming, outgoing
                finally:
                    tasks.cancel_scope.cancel()
                    reading.close()
                    if not writing.is_closing():
                        writing.abort()

    async def _next_line(self, lines: asyncio.StreamReader) -> bytes:
        try:
            return await lines.readline()
        except ValueError:
            self.fault = f"It sent a message of more than {_LONGEST_MESSAGE // 2**20} MB."
            return b""

    def _logged(self, data: bytes) -> None:
        self.log = (self.log + data)[-_KEPT_LOG_BYTES:]


def _message_in(line: bytes) -> SessionMessage | None:
    """Many servers print a banner among their messages."""
    with suppress(ValueError):
        return SessionMessage(jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False))
    return None
