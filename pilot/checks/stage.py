"""What the steps of one example share: its files, its variables, what it remembers, and the app's server."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack, suppress

from pilot.base.errors import Refused
from pilot.checks.environment import CheckEnv, FaultyExample, TimedOut, Unmet, collect
from pilot.checks.fakes.control import Fakes
from pilot.checks.fixtures import Fixtures
from pilot.checks.outputs import Memory, Output, header_mismatch, mismatch
from pilot.checks.results.evidence import error_lines
from pilot.checks.results.remedies import remedy_for
from pilot.checks.server import STARTUP_SECONDS, NotServing, Server, serving
from pilot.files.paths import locate
from pilot.schema.examples import Expectation, FailedStart
from pilot.schema.pages import Width


class Stage:
    def __init__(self, env: CheckEnv, put: Callable[[str, bytes], None]) -> None:
        self.env = env
        self.fixtures = Fixtures(put)
        self.memory = Memory()
        self.variables: dict[str, str | None] = {}
        self.answer = ""
        """All that the latest command or request gave, in words."""
        self.status = 0
        """That of the latest response."""
        self.fakes = Fakes(env.scratch)
        self.width: Width = "desktop"
        self.stand_in_urls: list[str] = []
        self.running: Server | None = None
        self.port = 0
        """The one to ask for at the next start; 0 for any."""
        self._serving = ExitStack()

    def with_variables(self, command: str) -> str:
        """The command's own shell sets them, so that none, such as LD_PRELOAD, reaches the sandbox's programs."""
        # With one time zone for the app and the browser, a clock line means the same on every machine.
        zone = {"TZ": "UTC"} if self.fakes.has_clock else {}
        lines = [
            f"unset {shlex.quote(name)}" if value is None else f"export {shlex.quote(f'{name}={value}')}"
            for name, value in (zone | self.variables).items()
        ]
        if any("\0" in line for line in lines):
            raise FaultyExample("a variable holds a NUL character")
        return "\n".join([*lines, self.fakes.around(command)])

    def server(self) -> Server:
        """It is started by the first step that needs it."""
        try:
            return self.running or self._start()
        except NotServing as failure:
            summary = " ".join([str(failure), *error_lines(failure.log)[-1:]])
            sections = {"Ran": f"$ {self.env.stack.run}", "Got": str(failure), "Server log": failure.log}
            unmet = TimedOut if failure.status is None else Unmet
            raise unmet(summary, sections, remedy_for(failure.log, self.env.stack)) from failure

    def stop_server(self) -> None:
        self.running = None
        self._serving.close()

    def expect_failed_start(self, step: FailedStart) -> None:
        try:
            server = self._start()
        except NotServing as failure:
            self.memory.latest = Output(failure.log)
            if not failure.status or step.exit_status not in (None, failure.status):
                fault = f"expected it to exit with {step.exit_status or 'an error'}. {failure}"
            else:
                fault = mismatch(step.match, step.output, self.memory.latest, self.fixtures)
            if fault:
                raise Unmet(fault, {"Server log": failure.log}) from failure
        else:
            raise Unmet("the server started, and it should have refused to", {"Server log": server.log_since()})

    def mismatch(self, expected: Expectation, output: Output, where: str = "") -> str:
        if expected.part == "header":
            return header_mismatch(expected.name, expected.match, expected.output, output, self.fixtures)
        if expected.part == "file":
            if (content := self._written(expected.name)) is None:
                return f"expected the file {expected.name}, and there is none"
            output, where = Output(content.decode(errors="replace"), content=content), f" in {expected.name}"
        return mismatch(expected.match, expected.output, output, self.fixtures, where)

    def _written(self, path: str) -> bytes | None:
        try:
            place = locate(self.env.shell.folder.resolve(), path.removeprefix("./"))
        except Refused as error:
            raise FaultyExample(f"{path!r} is not a file path inside the working folder") from error
        with suppress(OSError):
            return collect(place)
        return None

    def _start(self) -> Server:
        env = self.env
        stack = env.stack.but(run=self.with_variables(env.stack.run))
        patience = min(env.timeout, STARTUP_SECONDS)
        self.running = self._serving.enter_context(
            serving(env.shell, stack, variables=env.variables, timeout=patience, port=self.port)
        )
        return self.running
