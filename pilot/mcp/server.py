"""One server. It starts when it is needed, and afresh after it has failed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pilot.base.data import digest, to_json
from pilot.base.errors import UsageError
from pilot.base.paths import cache_folder
from pilot.base.text import one_line
from pilot.files.secrets.redactor import Secrets
from pilot.mcp.contents import Redact, Returned, bounded, returned_by, tool_of
from pilot.mcp.errors import CallRejected, ServerFailed
from pilot.mcp.launch import described, filled_in, launch_of, secrets_given
from pilot.schema.mcp import Definition, ServerTool

if TYPE_CHECKING:
    from pilot.mcp.connection import Connection

_WHAT_RUNS = {"command", "args", "env", "cwd", "url", "headers"}
_SHOWN_CHARACTERS = 400


def require_sdk() -> None:
    if find_spec("mcp") is None:
        raise UsageError("MCP servers need the extra `mcp`. In Pilot's environment, run: pip install 'mcp>=2.4'")


@dataclass
class Server:
    name: str
    definition: Definition
    root: Path
    named_in: str = ""
    """The project's file that names it. Empty for one of the user's own."""
    key_variable: str | None = None
    stop: Event = field(default_factory=Event)
    _connection: "Connection | None" = None
    _secrets: Secrets = field(default_factory=Secrets)

    @property
    def key(self) -> str:
        """What a consent is given to. It changes with the definition."""
        what_runs = self.definition.model_dump(include=_WHAT_RUNS, exclude_defaults=True)
        # Quoted, so that no name can make it read as another grant.
        return f"{quote(self.name, safe='')}@{digest(to_json(what_runs))}"

    @property
    def description(self) -> str:
        return described(self.definition)

    def allows(self, tool: str) -> bool:
        return not self.named_in and _matches(tool, self.definition.allow)

    def start(self) -> "Connection":
        """Does not wait, so that several can start at once. Raises UsageError where the set-up is at fault."""
        if self._connection and self._connection.has_ended:
            self.close()
        if self._connection is None:
            require_sdk()
            from pilot.mcp.address import Address
            from pilot.mcp.connection import Connection
            from pilot.mcp.pipes import Program

            filled = filled_in(self.definition, self.root)
            self._secrets = Secrets.gather(Path(), (), secrets_given(self.definition, filled))
            folder = None if self.named_in else cache_folder() / "mcp" / digest(self.name)
            try:
                way = (
                    Address(filled) if filled.url else Program(launch_of(filled, self.root, folder, self.key_variable))
                )
            except (OSError, ValueError) as error:
                raise UsageError(f"It cannot be started: {error}.") from error
            self._connection = Connection(way, filled.start_timeout, self.stop)
        return self._connection

    def tools(self, redact: Redact) -> tuple[ServerTool, ...]:
        """In an order of Pilot's, since a provider's cache covers it."""
        with self._connected(redact) as (connection, hide):
            wanted = {each.name: each for each in connection.tools() if _matches(each.name, self.definition.tools)}
            return tuple(filter(None, (tool_of(self.name, wanted[name], hide) for name in sorted(wanted))))

    def wait_until_ready(self, redact: Redact) -> None:
        with self._connected(redact):
            pass

    def call(self, tool: str, arguments: dict[str, Any], redact: Redact) -> Returned:
        with self._connected(redact) as (connection, hide):
            try:
                return returned_by(connection.call(tool, arguments, self.definition.timeout), hide)
            except CallRejected as error:
                return Returned(bounded(f"{error} {connection.way.fault}".strip(), hide), failed=True)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    @contextmanager
    def _connected(self, redact: Redact) -> Iterator[tuple["Connection", Redact]]:
        """A wait that ends in any other way than with an answer ends the server too."""

        def hide(text: str) -> str:
            return redact(self._secrets.redact(text))

        connection = self.start()
        try:
            connection.tools()
            yield connection, hide
        except ServerFailed as error:
            self.close()
            cause = one_line(bounded(str(error), hide), _SHOWN_CHARACTERS)
            log = " ".join(hide(connection.way.log.decode(errors="replace")).split())[-_SHOWN_CHARACTERS:]
            parts = (
                cause,
                connection.way.fault,
                log and f"Its last output: {log}",
            )
            raise ServerFailed(" ".join(filter(None, parts))) from None
        except BaseException:
            self.close()
            raise


def _matches(tool: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(tool, pattern) for pattern in patterns)
