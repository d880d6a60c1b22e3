"""Runs commands for one project: sandboxed, limited in time and output, and leaving no process behind."""

import copy
import os
import re
import shlex
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from types import MappingProxyType

from pydantic import BaseModel, ConfigDict

from pilot.base.errors import Refused, Stopped
from pilot.base.paths import RECORD_FOLDER
from pilot.shell.bytecode import drop_stale_bytecode
from pilot.shell.environment import QUIET, inherited, search_path, without_provider_keys
from pilot.shell.output import BoundedOutput
from pilot.shell.process import Process, script
from pilot.shell.python_environments import activated_environment, is_conda, is_virtual, poetry_environment
from pilot.shell.sandbox.access import Access, repository_and_record
from pilot.shell.sandbox.folders import Folders, temporary_folder
from pilot.shell.sandbox.git_guard import guarding_git
from pilot.shell.sandbox.sandbox import Sandbox
from pilot.shell.sandbox.workspaces import folders_around
from pilot.shell.terminal import lent_terminal
from pilot.shell.view import View

TIMED_OUT = 124
_NONE: Mapping[str, str] = MappingProxyType({})


class Outcome(BaseModel):
    model_config = ConfigDict(frozen=True)

    command: str
    status: int
    """124 after a timeout, and 128+n after signal n."""
    timed_out: bool = False
    stdout: str = ""
    stderr: str = ""
    seconds: float = 0
    warnings: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.status == 0

    @property
    def output(self) -> str:
        unfinished_line = self.stdout and self.stderr and not self.stdout.endswith("\n")
        return self.stdout + ("\n" if unfinished_line else "") + self.stderr


class Running:
    """A server, for as long as `Shell.start` holds it."""

    def __init__(self, process: Process, output: BoundedOutput, warnings: list[str]) -> None:
        self._process, self._output, self._warnings = process, output, warnings
        self.listening = process.listening

    @property
    def status(self) -> int | None:
        return self._process.status

    @property
    def warnings(self) -> tuple[str, ...]:
        """Complete once the server has been stopped."""
        return tuple(self._warnings)

    def log(self) -> str:
        return self._output.text()


class Shell:
    def __init__(self, root: Path, sandbox: Sandbox) -> None:
        self.project = root.resolve()
        """The user's own folder."""
        self.sandbox = sandbox
        self.folders = folders = Folders(self.project)
        self._view = View(self.project, self.project)
        self._running: set[Process] = set()
        self._is_closed = False
        self.cancelled = threading.Event()
        """Once it is set, every command ends at once, and raises `Stopped`."""
        self.listener: Callable[[str], None] | None = None
        """Hears whole lines of output as they come, in the thread that runs the command."""
        self._access = sandbox.access.plus(readable=[folders.programs], writable=[folders.home, folders.scratch])
        self._search_path = search_path()
        self.around = folders_around(self.project)
        """The folders above the project, within its repository or workspace."""
        activated = activated_environment()
        self.activated = activated and activated.resolve()
        folders.supply_python(os.pathsep.join(map(str, self._search_path)))
        folders.sweep_scratch()
        if sandbox.kind != "none":
            folders.link_into_home([*sandbox.access.readable, *sandbox.access.writable[1:], *sandbox.access.sockets])

    @property
    def root(self) -> Path:
        """The folder that commands run in, as they see it."""
        return self._view.root

    @property
    def folder(self) -> Path:
        """The same folder as Pilot sees it."""
        return self._view.folder

    @property
    def home(self) -> Path:
        return Path.home() if self.sandbox.kind == "none" else self.folders.home

    def python_environment(self, *, installing: bool = False) -> Path | None:
        """The user's path of the one that commands use. No install may change one that was merely activated."""
        project, activated = self.project, self.activated
        if (project / ".venv/bin").is_dir():
            return project / ".venv"
        if activated and (activated.is_relative_to(project) or not installing):
            return activated
        nearby = (project / "venv", project / "env", *(folder / ".venv" for folder in self.around))
        return self._poetrys() or next(filter(is_virtual, nearby), None)

    def _poetrys(self) -> Path | None:
        return poetry_environment(self.project, self.home)

    def can_read(self, path: Path) -> bool:
        return self.sandbox.kind == "none" or self._reach().shows(path)

    def relative(self, output: str) -> str:
        """The output without the path of this folder, or of the project that lends it dependencies."""
        return output.replace(f"{self.root}/", "").replace(f"{self.project}/", "")

    def within(self, view: View) -> "Shell":
        """A shell whose commands run in a copy, and cannot write to the project whatever was granted."""
        shell = copy.copy(self)
        shell._view, shell._running = view, set()
        return shell

    def close(self) -> None:
        """Stops the commands that other threads are running, and refuses further ones."""
        self._is_closed = True
        for process in list(self._running):
            process.ask_to_stop()

    def run(
        self,
        command: str | Sequence[str],
        *,
        timeout: float,
        cwd: Path | None = None,
        variables: Mapping[str, str] = _NONE,
        stdin: bytes | None = None,
        readable: Sequence[Path] = (),
    ) -> Outcome:
        """`readable` opens further paths to this one command."""
        stdout, stderr = BoundedOutput(self.listener), BoundedOutput(self.listener)
        streams = (DEVNULL if stdin is None else PIPE, PIPE, PIPE)
        warnings: list[str] = []
        started = time.monotonic()
        with self._spawn(
            _argv(self._redirected(command)), streams, cwd, {**QUIET, **variables}, warnings, readable=readable
        ) as process:
            timed_out = process.exchange(stdout.add, stderr.add, stdin=stdin or b"", timeout=timeout)
            status = process.stop()
        return Outcome(
            command=_json_safe(command if isinstance(command, str) else shlex.join(command)),
            status=TIMED_OUT if timed_out else status,
            timed_out=timed_out,
            stdout=stdout.finish(),
            stderr=stderr.finish(),
            seconds=round(time.monotonic() - started, 3),
            warnings=tuple(map(_json_safe, warnings)),
        )

    @contextmanager
    def start(
        self, command: str | Sequence[str], *, cwd: Path | None = None, variables: Mapping[str, str] = _NONE
    ) -> Iterator[Running]:
        log = BoundedOutput()
        warnings: list[str] = []
        with self._spawn(_argv(command), (DEVNULL, PIPE, STDOUT), cwd, {**QUIET, **variables}, warnings) as process:
            reader = threading.Thread(target=process.exchange, args=(log.add, log.add), daemon=True)
            reader.start()
            try:
                yield Running(process, log, warnings)
            finally:
                process.stop()
                reader.join()

    def attach(self, command: str | Sequence[str], variables: Mapping[str, str] = _NONE) -> int:
        """Runs the app for the user, on their terminal and with no time limit. Warnings go to standard error."""
        if isinstance(command, str):
            # Left to itself, the shell would die of a Ctrl-C that the app handles.
            command = f"trap 'exit $?' INT; {command}"
        warnings: list[str] = []
        try:
            with lent_terminal() as terminal:
                if terminal is None:
                    with self._spawn(_argv(command), (None, None, None), None, variables, warnings) as process:
                        process.wait()
                        return process.stop()
                argv = terminal.controlling(_argv(command))
                device = [terminal.path] if self.sandbox.kind == "landlock" else []
                with self._spawn(argv, terminal.streams, None, variables, warnings, writable=device) as process:
                    terminal.relay(process)
                    return process.stop()
        finally:
            for warning in warnings:
                print("".join(each if each.isprintable() else "?" for each in warning), file=sys.stderr)

    def scratch(self) -> AbstractContextManager[Path]:
        """A fresh folder that Pilot and commands see at the same path."""
        return temporary_folder(self.folders.scratch, f"{os.getpid()}-")

    def which(self, program: str) -> str | None:
        places = [self.root / program] if "/" in program else [folder / program for folder in self._path()]
        return next((str(place) for place in places if shutil.which(self._view.on_disk(place))), None)

    def _has(self, folder: str) -> bool:
        return self._view.on_disk(self.root / folder).is_dir()

    def _seen_environment(self) -> Path | None:
        if self._has(".venv/bin"):
            return self.root / ".venv"
        users = self.python_environment(installing=self._view.installs)
        return users and self._view.seen(users)

    def _path(self) -> list[Path]:
        python, view = self._seen_environment(), self._view
        packages = (view.seen(folder) / "node_modules/.bin" for folder in (self.project, *self.around))
        own = [*([python / "bin"] if python else []), *(each for each in packages if view.on_disk(each).is_dir())]
        users = [view.seen(entry) if entry.is_relative_to(self.project) else entry for entry in self._search_path]
        return [*own, *users, self.folders.programs]

    def _redirected(self, command: str | Sequence[str]) -> str | Sequence[str]:
        """Named by its own path, the activated environment would import the user's code and not the copy's."""
        spelled = activated_environment()
        if not isinstance(command, str) or not spelled or not self.activated:
            return command
        seen = str(self._view.seen(self.activated))
        if seen == str(self.activated) or shlex.quote(seen) != seen:
            return command
        return re.sub(rf"(?<![\w./-]){re.escape(str(spelled))}(?=/bin/)", seen, command)

    def _environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        for name, value in variables.items():
            if not name or "=" in name or "\0" in name + value:
                raise Refused(f"The variable {name!r} cannot be set: a name holds no '=', and nothing holds a NUL.")
        environment = inherited(self.sandbox.grants.variables, self.sandbox.key_variable)
        environment["HOME"] = str(self.home)
        environment["PATH"] = os.pathsep.join(map(str, self._path()))
        if python := self._seen_environment():
            environment["CONDA_PREFIX" if is_conda(python) and not is_virtual(python) else "VIRTUAL_ENV"] = str(python)
        return {**environment, **self._view.variables} | without_provider_keys(variables, self.sandbox.key_variable)

    @contextmanager
    def _spawn(
        self,
        argv: list[str],
        streams: Sequence[int | None],
        cwd: Path | None,
        variables: Mapping[str, str],
        warnings: list[str],
        *,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
    ) -> Iterator[Process]:
        if self._is_closed:
            raise Refused("The command was not run, as its working copy has been given up.")
        cwd = Path(os.path.realpath(self.root / (cwd or "")))
        environment = self._environment(variables)
        drop_stale_bytecode(cwd if cwd.is_relative_to(self.folders.scratch) else self.folder)
        with ExitStack() as stack:
            # Not in the cache folder: a socket's path must be short.
            temporary = stack.enter_context(temporary_folder(None, "pilot-"))
            environment["TMPDIR"] = str(temporary)
            access = self._reach().plus(readable=readable, writable=[temporary, *writable])
            after_kill = [*script("cleanup"), str(temporary)]
            # From a sandboxed copy the repository is out of reach, so whatever changes there is the user's doing.
            if self.folder == self.project or self.sandbox.kind == "none":
                guard = guarding_git(self.project, self.sandbox, self.folders.displaced, warnings)
                after_kill.append(str(stack.enter_context(guard)))
            launch = stack.enter_context(self.sandbox.launch(access, argv, environment, cwd))
            process = stack.enter_context(
                closing(Process(launch, streams, after_kill, self.cancelled, self._view.lock))
            )
            self._running.add(process)
            stack.callback(self._running.discard, process)
            if self._is_closed:
                process.ask_to_stop()
            yield process
        if self.cancelled.is_set():
            raise Stopped

    def _reach(self) -> Access:
        project, view = self.project, self._view
        shared, poetrys = repository_and_record(project), list(filter(None, [self._poetrys()]))
        if view.folder == project:
            return self._access.plus(readable=shared, writable=poetrys)
        is_covered = view.root == project

        def opens_project(path: Path) -> bool:
            real = path.resolve()
            return real.is_relative_to(project) or (project.is_relative_to(real) and not is_covered)

        closed = [path for path in self._access.writable if opens_project(path)]
        writable = [path for path in self._access.writable if path not in closed]
        readable = [path for path in shared if path != project / RECORD_FOLDER]
        access = replace(self._access, writable=tuple(writable), mounts=view.mounts)
        return access.plus(readable=[*closed, *readable, *poetrys, *view.readable], writable=view.writable)


def _argv(command: str | Sequence[str]) -> list[str]:
    if isinstance(command, str):
        return ["/bin/sh", "-c", command]
    # The shell only looks the program up, inside the sandbox, and reports a missing one with status 127.
    return ["/bin/sh", "-c", 'exec "$@"', "sh", *command]


def _json_safe(text: str) -> str:
    return text.encode(errors="replace").decode()
