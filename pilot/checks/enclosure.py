"""With the network off, only the sandbox's own loopback is left. So the whole check moves in with the server."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

import pilot
from pilot.checking import Check, Result, Stack
from pilot.checks.chromium import find_browser
from pilot.checks.evidence import ending
from pilot.checks.rig import Finding, Rig, Unrunnable, collect
from pilot.checks.server import STARTUP_SECONDS
from pilot.data import Data
from pilot.examples import Step

_START = "import sys; sys.path += sys.argv[1:]; from pilot.checks.enclosed import main; main()"


class Job(Data):
    root: Path
    scratch: Path
    stack: Stack
    check: Check
    timeout: float
    browser: str | None
    sign_in: tuple[Step, ...]

    @property
    def screenshot(self) -> Path:
        return self.scratch / "screenshot.png"


def run_enclosed(rig: Rig, check: Check, browser: str | None, sign_in: Sequence[Step]) -> Finding:
    if rig.shell.sandbox.kind != "bubblewrap":
        raise Unrunnable(
            "With the network off, checks of a server need bubblewrap. Install it, or switch `network` on."
        )
    job = Job(
        root=rig.shell.root,
        scratch=rig.scratch,
        stack=rig.stack,
        check=check,
        timeout=rig.timeout,
        browser=find_browser(browser) if check.how.kind == "browser" else None,
        sign_in=tuple(sign_in),
    )
    package = Path(pilot.__file__).parent
    libraries = [Path(entry) for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    outcome = rig.shell.run(
        [sys.executable, "-I", "-B", "-c", _START, *map(os.fspath, [package.parent, *libraries])],
        timeout=rig.timeout + 2 * STARTUP_SECONDS,
        variables=rig.given_variables,
        stdin=job.model_dump_json().encode(),
        readable=[package, Path(sys.prefix), *libraries],
    )
    if outcome.timed_out:
        return Finding(False, ending(outcome))
    try:
        result = Result.model_validate_json(outcome.stdout)
    except ValueError as error:
        reason = outcome.stderr.strip().rpartition("\n")[2]
        raise Unrunnable(f"Pilot cannot run inside the sandbox ({reason}). Switch the `network` setting on.") from error
    if result.status == "not_run":
        raise Unrunnable(result.remedy)
    screenshot = collect(job.screenshot) if result.screenshots else b""
    return Finding(
        result.status == "passed", result.summary, {"": result.evidence}, remedy=result.remedy, screenshot=screenshot
    )
