"""The protocol's methods. Each session is a conversation, whose turns run one at a time in a thread."""

import asyncio
import re
import secrets
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from acp import PROTOCOL_VERSION, Client, RequestError, schema
from acp.connection import StreamDirection, StreamEvent

from pilot.acp.attachments import Block
from pilot.acp.conversation import Conversation
from pilot.acp.editor import Editor
from pilot.acp.mcp_servers import as_setting
from pilot.acp.menus import MODES
from pilot.acp.standing import standing_of
from pilot.base.data import digest
from pilot.base.errors import PilotError, UsageError
from pilot.base.text import one_line, well_formed
from pilot.project.folders import project_or_folder
from pilot.project.project import enclosing_project

# The record is all the storage that a session has. Its id names the first job that belongs to it.
_SESSION_ID = re.compile(r"pilot-(\d{1,12})-\w+")
_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603
_SECONDS_TO_STOP = 10


@dataclass
class _Session:
    conversation: Conversation
    floor: asyncio.Lock = field(default_factory=asyncio.Lock)
    turns: dict[asyncio.Task[None], threading.Event] = field(default_factory=dict)
    """Those that run or wait for the floor, each with the signal that cancels it."""

    def start(self, act: Callable[[Conversation], None]) -> asyncio.Task[None]:
        cancelled = threading.Event()
        task = asyncio.create_task(self._in_thread(act, cancelled))
        self.turns[task] = cancelled
        task.add_done_callback(self.turns.pop)
        return task

    async def turn(self, act: Callable[[Conversation], None]) -> bool:
        """Waits for its end, and says whether it was cancelled."""
        task = self.start(act)
        cancelled = self.turns[task]
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            cancelled.set()
            raise
        except Exception:
            if not cancelled.is_set():
                raise
        return cancelled.is_set()

    def cancel(self) -> None:
        for cancelled in self.turns.values():
            cancelled.set()

    async def _in_thread(self, act: Callable[[Conversation], None], cancelled: threading.Event) -> None:
        ended: Future[None] = Future()

        def run() -> None:
            try:
                with self.conversation.turn(cancelled):
                    act(self.conversation)
                ended.set_result(None)
            except BaseException as error:
                ended.set_exception(error)

        async with self.floor:
            # Unlike an executor's thread, this one cannot keep the process alive after the editor has gone.
            threading.Thread(target=run, daemon=True).start()
            await asyncio.wrap_future(ended)


class PilotAgent:
    def __init__(self, flags: Mapping[str, Any], *, debug: bool) -> None:
        self._flags = flags
        self._debug = debug
        self._sessions: dict[str, _Session] = {}

    def on_connect(self, conn: Client) -> None:
        self._client = conn

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="pilot", title="Pilot", version=version("pilot-builder")),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True),
                session_capabilities=schema.SessionCapabilities(list=schema.SessionListCapabilities()),
            ),
        )

    async def new_session(self, cwd: str, mcp_servers: Sequence[object] = (), **_: Any) -> schema.NewSessionResponse:
        with self._in_words():
            root = project_or_folder(_folder(cwd))
            first_job = (await asyncio.to_thread(standing_of, root)).job_to_come
            session_id = f"pilot-{first_job}-{secrets.token_hex(8)}"
            session = self._open(session_id, root, mcp_servers)
            return schema.NewSessionResponse(session_id=session_id, modes=_modes(session))

    def observe(self, event: StreamEvent) -> None:
        """Greets a new session once the editor has been told its id: it would drop an earlier update."""
        result = event.message.get("result") if event.direction == StreamDirection.OUTGOING else None
        if result and (session := self._sessions.get(result.get("sessionId"))):
            session.start(Conversation.greet)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] = (), **_: Any
    ) -> schema.LoadSessionResponse:
        with self._in_words():
            if not (named := _SESSION_ID.fullmatch(session_id)):
                raise UsageError(f"{one_line(session_id)!r} is not one of Pilot's sessions. Start a new one.")
            root = project_or_folder(_folder(cwd))
            session = self._sessions.get(session_id) or self._open(session_id, root, mcp_servers)
            await session.turn(lambda conversation: conversation.load(first_job=int(named[1])))
            return schema.LoadSessionResponse(modes=_modes(session))

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        """A project's whole record is one session, wherever its jobs were started."""
        with self._in_words():
            root = enclosing_project(_folder(cwd)) if cwd else None
            if not (cwd and root and (standing := await asyncio.to_thread(standing_of, root)).job):
                return schema.ListSessionsResponse(sessions=[])
            whole = schema.SessionInfo(
                session_id=f"pilot-0-{digest(str(root))[:16]}", cwd=cwd, title=f"All of Pilot's work on {standing.name}"
            )
            return schema.ListSessionsResponse(sessions=[whole])

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        with self._in_words():
            if mode_id not in MODES:
                raise UsageError(f"There is no mode {one_line(mode_id)!r}. Choose one of: {', '.join(MODES)}.")
            session = self._session(session_id)
            session.conversation.mode = mode_id
            session.start(Conversation.remind)
            return schema.SetSessionModeResponse()

    async def prompt(self, session_id: str, prompt: Sequence[Block], **_: Any) -> schema.PromptResponse:
        with self._in_words():
            was_cancelled = await self._session(session_id).turn(lambda conversation: conversation.take(prompt))
            return schema.PromptResponse(stop_reason="cancelled" if was_cancelled else "end_turn")

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def close(self) -> None:
        """Lets each job end its commands and release its project."""
        for session in self._sessions.values():
            session.cancel()
        if turns := [task for session in self._sessions.values() for task in session.turns]:
            await asyncio.wait(turns, timeout=_SECONDS_TO_STOP)

    def _open(self, session_id: str, root: Path, mcp_servers: Sequence[object]) -> _Session:
        editor = Editor(self._client, session_id, asyncio.get_running_loop())
        flags = {**self._flags, "mcp": as_setting(mcp_servers)}
        self._sessions[session_id] = _Session(Conversation(root, editor, flags))
        return self._sessions[session_id]

    def _session(self, session_id: str) -> _Session:
        if session_id not in self._sessions:
            raise UsageError(f"The session {one_line(session_id)!r} is not open. Load it, or start a new one.")
        return self._sessions[session_id]

    @contextmanager
    def _in_words(self) -> Iterator[None]:
        """An editor shows an error's message, where the SDK would put only "Internal error"."""
        try:
            yield
        except Exception as error:
            if self._debug or not isinstance(error, PilotError | OSError):
                traceback.print_exc()
            code = _INVALID_PARAMS if isinstance(error, UsageError) else _INTERNAL_ERROR
            raise RequestError(code, well_formed(_explained(error))) from error


def _explained(error: Exception) -> str:
    if isinstance(error, PilotError | OSError):
        return " ".join([str(error), *getattr(error, "__notes__", ())])
    cause = one_line(str(error), 300)
    return f"Pilot met an error of its own ({type(error).__name__}: {cause}). The editor's log shows where."


def _folder(cwd: str) -> Path:
    if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
        raise UsageError(f"The editor named {cwd!r} as the project, which is not the full path of a folder.")
    return Path(cwd).resolve()


def _modes(session: _Session) -> schema.SessionModeState:
    modes = [schema.SessionMode(id=name, name=name.capitalize(), description=text) for name, text in MODES.items()]
    return schema.SessionModeState(current_mode_id=session.conversation.mode, available_modes=modes)
