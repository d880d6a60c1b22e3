"""An editor for tests: the SDK's client side, on the pipes of a real `pilot acp`."""

import asyncio
import json
import subprocess
import threading
from collections import deque

from acp import PROTOCOL_VERSION, connect_to_agent, schema

from tests.support.driver import BUILDING

PATIENCE = 90
"""Seconds. It only keeps a broken test from hanging."""


def approve_all(options):
    """What clients do when told to approve everything."""
    return next((each for each in options if each.kind.startswith("allow")), options[0]).option_id


def deny_all(options):
    return next(each for each in options if each.kind.startswith("reject")).option_id


class Editor:
    def __init__(self, *flags):
        self.presses = deque()
        """For each request for permission: an option's id, or a function of the options. Then, `approve_all`.

        A function that returns None leaves the request open."""
        self.asked = []
        self.updates = []
        self.stray_output = []
        self._arrival = threading.Condition()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._wait(self._start(flags))
        self.abilities = self.call("initialize", protocol_version=PROTOCOL_VERSION).agent_capabilities

    async def _start(self, flags):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "limit": 2**24}
        self.process = await asyncio.create_subprocess_exec(*BUILDING, "acp", *flags, **pipes)
        checked = asyncio.StreamReader(limit=2**24)
        self._relay = asyncio.create_task(self._pass_on(checked))
        self._agent = connect_to_agent(self, self.process.stdin, checked)

    async def _pass_on(self, checked):
        async for line in self.process.stdout:
            if not line.startswith(b'{"jsonrpc"'):
                self.stray_output.append(line)
            elif (message := json.loads(line)).get("method") == "session/update":
                # Noted here, since the SDK may hand a response over before the updates that came first.
                schema.SessionNotification.model_validate(message["params"])
                with self._arrival:
                    self.updates.append(message["params"]["update"])
                    self._arrival.notify_all()
            checked.feed_data(line)
        checked.feed_eof()

    async def session_update(self, **_):
        pass

    async def request_permission(self, tool_call, options, **_):
        self.asked.append((tool_call, options))
        press = self.presses.popleft() if self.presses else approve_all
        choice = await asyncio.to_thread(press, options) if callable(press) else press
        if choice is None:
            await asyncio.Event().wait()
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=choice))

    def _wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(PATIENCE)

    def call(self, method, **values):
        return self._wait(getattr(self._agent, method)(**values))

    def open(self, folder, mcp_servers=()):
        folder.mkdir(exist_ok=True)
        self.session = self.call("new_session", cwd=str(folder), mcp_servers=list(mcp_servers)).session_id
        return self

    def load(self, folder, session):
        self.session = session
        return self.call("load_session", cwd=str(folder), session_id=session, mcp_servers=[])

    def set_mode(self, mode):
        self.call("set_session_mode", session_id=self.session, mode_id=mode)

    def _prompting(self, blocks):
        blocks = [schema.TextContentBlock(text=each) if isinstance(each, str) else each for each in blocks]
        return self._agent.prompt(session_id=self.session, prompt=blocks)

    def prompt(self, *blocks, ends="end_turn"):
        """Returns what Pilot says in this turn."""
        self.updates.clear()
        assert self._wait(self._prompting(blocks)).stop_reason == ends
        return self.text()

    def prompt_and_cancel(self, text):
        async def both():
            prompting = asyncio.create_task(self._prompting([text]))
            await asyncio.sleep(0)
            await self._agent.cancel(session_id=self.session)
            return await prompting

        return self._wait(both()).stop_reason

    def cancel(self, *_):
        self.call("cancel", session_id=self.session)

    def hang_up(self, *_):
        self._loop.call_soon_threadsafe(self.process.stdin.close)

    def wait_for(self, words):
        with self._arrival:
            assert self._arrival.wait_for(lambda: words in json.dumps(self.updates), PATIENCE)

    def of(self, kind):
        return [each for each in self.updates if each["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(each["content"]["text"] for each in self.of(kind))

    def calls(self):
        """Each tool call as the editor shows it in the end, by its title."""
        calls = {each["toolCallId"]: dict(each) for each in self.of("tool_call")}
        for each in self.of("tool_call_update"):
            calls[each["toolCallId"]] |= each
        return {each["title"]: each for each in calls.values()}

    def diffs(self):
        return [part for call in self.of("tool_call") for part in call.get("content", ()) if part["type"] == "diff"]

    def close(self):
        """Returns the exit status."""
        if self._loop.is_running() and self.process.returncode is None:
            self.hang_up()
            try:
                self._wait(self.process.wait())
            except TimeoutError:
                self.process.kill()
                raise
        return self.process.returncode

    def dispose(self):
        self.close()
        self._wait(self._agent.close())
        self._loop.call_soon_threadsafe(self._loop.stop)
