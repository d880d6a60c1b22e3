"""Chooses the strongest protection that works here, and says exactly what it is."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pilot.base.errors import PilotError
from pilot.schema.settings import Settings
from pilot.shell.process import Launch
from pilot.shell.sandbox import bubblewrap, landlock
from pilot.shell.sandbox.access import Access, project_access
from pilot.shell.sandbox.grants import Grants

Kind = Literal["bubblewrap", "landlock", "none"]


@dataclass(frozen=True)
class Sandbox:
    kind: Kind
    access: Access
    grants: Grants
    key_variable: str | None = None
    program: str = ""
    shortfall: str = ""
    """Why the protection is not the full one."""

    @classmethod
    def choose(cls, root: Path, settings: Settings, grants: Grants) -> "Sandbox":
        root = root.resolve()
        chosen = project_access(root, grants, network=settings.network), grants, settings.key_variable
        if settings.sandbox == "off":
            return cls("none", *chosen, shortfall='the sandbox setting is "off"')
        try:
            return cls("bubblewrap", *chosen, program=bubblewrap.find(root, network=settings.network))
        except bubblewrap.Unavailable as reason:
            if settings.sandbox == "required":
                raise PilotError(f"The full sandbox is required, but {reason}. {_remedy()}") from reason
            return cls("landlock" if landlock.version() else "none", *chosen, shortfall=str(reason))

    def describe(self, copy: str = "") -> str:
        """`copy` says what holds in a working copy, where commands run in one."""
        if self.kind == "bubblewrap":
            return self._describe_bubblewrap(copy)
        if self.kind == "landlock":
            return self._describe_landlock(copy)
        network = "the network is open" if self.access.network else "the network setting cannot be enforced"
        facts = filter(None, ["commands can read and write whatever you can", copy, network])
        return f"No sandbox, as {self.shortfall}: {'; '.join(facts)}."

    @contextmanager
    def launch(
        self, access: Access, argv: Sequence[str], environment: Mapping[str, str], cwd: Path
    ) -> Iterator[Launch]:
        if self.kind == "bubblewrap":
            with bubblewrap.launch(self.program, access, argv, environment, cwd) as launch:
                yield launch
        elif self.kind == "landlock":
            with landlock.ruleset(access) as ruleset:
                yield Launch(argv, environment, cwd, ruleset)
        else:
            yield Launch(argv, environment, cwd)

    def exposes(self, git_folder: Path) -> bool:
        """Whether commands can write to one of git's folders."""
        granted = any(git_folder.is_relative_to(path.resolve()) for path in self.access.writable)
        return self.kind == "none" or (self.kind == "landlock" and granted)

    def _describe_bubblewrap(self, copy: str) -> str:
        if not self.access.network:
            network = "the network is off"
        elif bubblewrap.bars_abstract_sockets(self.program):
            network = "the network is open"
        else:
            network = "the network is open, and so are abstract sockets such as X11's"
        return f"Bubblewrap: {self._reach(copy)}; {copy or '.git and .pilot are read-only'}; {network}."

    def _describe_landlock(self, copy: str) -> str:
        version = landlock.version()
        gaps = [copy or ".git and .pilot stay writable (git's settings and hooks are checked after each command)"]
        if version < landlock.TRUNCATION_SINCE:
            gaps.append("files elsewhere can be emptied")
        if version < landlock.SCOPES_SINCE:
            gaps.append("your other processes can be signalled")
        if version < landlock.NAMED_SOCKETS_SINCE:
            gaps.append("local sockets such as Docker's and ssh-agent's stay reachable")
        if self.access.network:
            gaps.append("the network is open")
        elif version >= landlock.TCP_SINCE:
            gaps.append("TCP connections are refused, loopback included, but other protocols cannot be cut")
        else:
            gaps.append("the network setting cannot be enforced")
        return f"Landlock, as {self.shortfall}: {self._reach(copy)}; {'; '.join(gaps)}."

    def _reach(self, copy: str) -> str:
        granted = self.grants.paths or self.grants.writable_paths or self.grants.sockets
        place = "a copy of the project" if copy else "the project"
        reach = f"commands write only to {place} and their own folders, and cannot read your credentials"
        return reach + (", apart from what you granted" if granted else "")


def _remedy() -> str:
    if sys.platform != "linux":
        return 'It exists only on Linux: set sandbox to "auto" to go on without it.'
    return 'Install bubblewrap and allow it user namespaces, or set sandbox to "auto".'
