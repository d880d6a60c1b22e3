"""What every kind of check is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pilot.schema.checks import Stack, TestStatus
from pilot.schema.pages import Seen
from pilot.shell.runner import Shell


@dataclass(frozen=True)
class CheckEnv:
    """The setting of one run of one check."""

    shell: Shell
    stack: Stack
    timeout: float
    scratch: Path
    given_variables: Mapping[str, str] = field(default_factory=dict)

    def folder(self, name: str) -> Path:
        path = self.scratch / name
        path.mkdir(exist_ok=True)
        return path

    @property
    def variables(self) -> dict[str, str]:
        variables = dict(self.given_variables)
        if self.stack.data_variable:
            variables[self.stack.data_variable] = str(self.folder("data"))
        return variables

    @property
    def places(self) -> dict[str, str]:
        """What to call each absolute folder in evidence."""
        names = {self.shell.root: "", self.shell.project: "", self.scratch / "data": "<data>", self.scratch: "<tmp>"}
        return {str(path): name for folder, name in names.items() for path in (folder, folder.resolve())}


@dataclass(frozen=True)
class Finding:
    """A check's outcome, before it is tidied into a result."""

    passed: bool
    summary: str
    sections: dict[str, str] = field(default_factory=dict)
    tests: dict[str, TestStatus] = field(default_factory=dict)
    remedy: str = ""
    screenshot: bytes = b""
    unproven: str = ""
    seen: Seen | None = None
    images: Sequence[bytes] = ()
    """Of the pages in `seen`."""
    timed_out: bool = False


def collect(path: Path) -> bytes:
    """Read what a command wrote. A link or a pipe in its place would lead Pilot out of the sandbox, or hang it."""
    if path.resolve() != path or not path.is_file():
        raise FileNotFoundError(path)
    return path.read_bytes()


class Unrunnable(Exception):
    """This machine cannot run the check. The message is the remedy."""


class FaultyExample(Exception):
    """The example itself is wrong, whatever the app does."""


class Unmet(Exception):
    """The app is not as a step of an example needs it. `sections` are the evidence."""

    def __init__(self, fault: str, sections: Mapping[str, str] = {}, remedy: str = "") -> None:
        super().__init__(fault)
        self.sections, self.remedy = sections, remedy


class TimedOut(Unmet):
    """A step ran out of time. A busy machine can cause that, so the example gets a second run."""
