"""Serves one editor on the standard streams, until it closes them."""

import asyncio
import os
import signal
import sys
from collections.abc import Mapping
from typing import Any, cast

from acp import Agent, run_agent, stdio_streams

from pilot.acp.agent import PilotAgent


def serve(flags: Mapping[str, Any], *, debug: bool) -> None:
    asyncio.run(_serve(PilotAgent(flags, debug=debug)))


async def _serve(agent: PilotAgent) -> None:
    reader, writer = await _private_streams()
    # The SDK answers "method not found" for the parts of its interface that an agent lacks.
    listening = asyncio.create_task(run_agent(cast(Agent, agent), writer, reader, observers=[agent.observe]))
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, listening.cancel)
    try:
        await listening
    finally:
        await agent.close()


async def _private_streams() -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """The protocol moves to descriptors that no child inherits. Standard input is then empty, and output is the log."""
    usual = sys.stdin, sys.stdout
    sys.stdin, sys.stdout = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    try:
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(2, 1)
        return await stdio_streams()
    finally:
        sys.stdin, sys.stdout = usual
